"""Horizontal bars on one scale, plain or stacked."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from plylab.reports.plots import svg
from plylab.reports.plots.axes import Format, compact


@dataclass(frozen=True, slots=True)
class Bar:
    label: str
    values: Sequence[float]  # one for each part, none of them negative


def bar_chart(
    bars: Sequence[Bar], *, title: str, parts: Sequence[str] = (), write: Format = compact
) -> Markup:
    """`parts` names the segments of stacked bars. A segment bears its mark if it has room."""
    if not bars:
        return svg.nothing(title)
    longest = max(sum(bar.values) for bar in bars) or 1
    drawn, y = svg.legend(list(enumerate(parts)), -6)
    hints = []
    for bar in bars:
        heading, y = svg.row_heading(bar.label, " + ".join(map(write, bar.values)), y)
        named = zip(parts or [""], bar.values, strict=True)
        figures = [f"{part} {write(value)}".strip() for part, value in named]
        hints.append(f"{bar.label}: {', '.join(figures)}")
        drawn.append(svg.coloured(0, hints[-1], *heading))
        x = 0.0
        for index, value in enumerate(bar.values):
            share = value / longest
            size = svg.percent(share)
            segment = [
                svg.tag("rect", "plot-bar", x=svg.percent(x), y=y + 5, width=size, height=16)
            ]
            if parts and share * svg.NARROWEST >= 14:
                segment.append(svg.at(x + share / 2, y + 13, svg.mark(index)))
            drawn.append(svg.coloured(index, figures[index], *segment))
            x += share
        y += 24
    return svg.frame(title, f"{'; '.join(hints)}.", y, drawn)

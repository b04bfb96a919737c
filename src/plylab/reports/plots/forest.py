"""Estimates and their intervals, a row each, against zero."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from plylab.analysis.interval import is_open
from plylab.reports.plots import svg
from plylab.reports.plots.axes import elo_axis, place_end, signed, with_interval

_LEFT, _RIGHT = 0.06, 0.94


@dataclass(frozen=True, slots=True)
class Row:
    """An open end is drawn as an arrow. `series` picks the mark and the colour."""

    label: str
    value: float
    low: float
    high: float
    series: int = 0


def forest_plot(rows: Sequence[Row], *, title: str, x_label: str) -> Markup:
    if not rows:
        return svg.nothing(title)
    axis = elo_axis(rows)
    ticks = [(tick, axis.place(tick, _LEFT, _RIGHT)) for tick in axis.ticks]
    parts: list[Markup] = []
    hints = []
    y = 0.0
    for row in rows:
        figures = with_interval(row.value, row.low, row.high)
        hints.append(f"{row.label}: {figures}")
        heading, y = svg.row_heading(row.label, figures, y)
        y += 14
        parts.append(svg.tag("rect", "plot-lane", y=y - 9, width="100%", height=18, rx=3))
        parts += [svg.line("plot-grid" if t else "plot-zero", x, y - 9, x, y + 9) for t, x in ticks]
        low, high = (place_end(axis, end, _LEFT, _RIGHT) for end in (row.low, row.high))
        drawn = [svg.line("plot-interval", low, y, high, y)]
        for end, x, arrow in ((row.low, low, "M6-5 0 0 6 5"), (row.high, high, "M-6-5 0 0-6 5")):
            cap = arrow if is_open(end) else "M0-4v8"
            drawn.append(svg.at(x, y, svg.tag("path", "plot-interval", d=cap)))
        drawn.append(svg.at(axis.place(row.value, _LEFT, _RIGHT), y, svg.mark(row.series)))
        parts.append(svg.coloured(row.series, hints[-1], *heading, *drawn))
        y += 12
    parts += [svg.text("plot-quiet", signed(tick), x, y + 13, "middle") for tick, x in ticks]
    parts.append(svg.text("plot-quiet", svg.shorten(x_label, svg.NARROWEST), 0.5, y + 31, "middle"))
    return svg.frame(title, f"{x_label}. {'; '.join(hints)}.", y + 36, parts)

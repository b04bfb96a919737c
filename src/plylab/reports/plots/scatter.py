"""Estimates against an amount, such as cost, with error bars and labels kept apart."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from plylab.reports.plots import svg
from plylab.reports.plots.axes import (
    AXES_END,
    BOTTOM,
    LEFT,
    RIGHT,
    TOP,
    Format,
    amount_axis,
    compact,
    draw_axes,
    elo_axis,
    place_end,
    upright_arrows,
    with_interval,
)

_WIDTHS = (svg.NARROWEST, 480, 700, 1100)
_LABEL_ROOM = 180
_LABELLED_AT_MOST = 12
_OFFSETS = [(dx, dy) for dy in (0, -15, 15, -30, 30) for dx in (10, -10)]

_Box = tuple[float, float, float, float]  # share of the width, pixels left and right of it, y


@dataclass(frozen=True, slots=True)
class Point:
    label: str
    x: float
    value: float
    low: float
    high: float


def scatter_plot(
    points: Sequence[Point], *, title: str, x_label: str, y_label: str, write_x: Format = compact
) -> Markup:
    """Each point is named beside it, or in a legend when there is no room."""
    if not points:
        return svg.nothing(title)
    x_axis = amount_axis(point.x for point in points)
    y_axis = elo_axis(points)
    places = [(x_axis.place(p.x, LEFT, RIGHT), y_axis.place(p.value, BOTTOM, TOP)) for p in points]
    taken: list[_Box] = [(x, -6, 6, y) for x, y in places]
    whiskers, marks, unlabelled, hints = [], [], [], []
    for index, (point, (x, y)) in enumerate(zip(points, places, strict=True)):
        figures = with_interval(point.value, point.low, point.high)
        hints.append(f"{point.label} at {write_x(point.x)}: {figures}")
        low, high = (place_end(y_axis, end, BOTTOM, TOP) for end in (point.low, point.high))
        whisker = svg.line("plot-whisker", x, low, x, high)
        whiskers.append(svg.coloured(index, hints[-1], whisker, *upright_arrows(point, x)))
        label = _label(point.label, x, y, taken) if len(points) <= _LABELLED_AT_MOST else []
        if not label:
            unlabelled.append((index, point.label))
        marks.append(svg.coloured(index, hints[-1], *label, svg.at(x, y, svg.mark(index))))
    key, height = svg.legend(unlabelled, AXES_END)
    parts = [*draw_axes(x_axis, y_axis, x_label, y_label, write_x), *whiskers, *marks, *key]
    return svg.frame(title, f"{y_label}, by {x_label}. {'; '.join(hints)}.", height, parts)


def _label(words: str, x: float, y: float, taken: list[_Box]) -> list[Markup]:
    """The label in the nearest place that is free at every width, which it then takes."""
    length = svg.width(words)
    if length > _LABEL_ROOM:
        return []
    for dx, dy in _OFFSETS:
        left = dx if dx > 0 else dx - length
        box = (x, left, left + length, y + dy)
        inside = (LEFT - x) * svg.NARROWEST - 4 <= left <= (1 - x) * svg.NARROWEST - length
        if inside and TOP - 6 <= y + dy <= BOTTOM and not any(_meet(box, each) for each in taken):
            taken.append(box)
            leader = svg.at(x, y, svg.tag("path", "plot-whisker", d=f"M0 0L{0.8 * dx:g} {dy}"))
            anchor = "start" if dx > 0 else "end"
            return [leader] * bool(dy) + [svg.text("plot-label", words, x, y + dy + 4, anchor, dx)]
    return []


def _meet(a: _Box, b: _Box) -> bool:
    gaps = ((b[0] - a[0]) * width for width in _WIDTHS)
    return abs(a[3] - b[3]) < 15 and any(a[1] < gap + b[2] and gap + b[1] < a[2] for gap in gaps)

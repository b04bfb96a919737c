"""Estimates along a count, such as games of training, each series in its interval's band."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from plylab.reports.plots import svg
from plylab.reports.plots.axes import (
    AXES_END,
    BOTTOM,
    LEFT,
    RIGHT,
    TOP,
    compact,
    draw_axes,
    elo_axis,
    linear_axis,
    place_end,
    upright_arrows,
    with_interval,
)


@dataclass(frozen=True, slots=True)
class Reading:
    x: float
    value: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Series:
    label: str
    readings: Sequence[Reading]


def line_chart(series: Sequence[Series], *, title: str, x_label: str, y_label: str) -> Markup:
    series = [each for each in series if each.readings]
    if not series:
        return svg.nothing(title)
    readings = [reading for each in series for reading in each.readings]
    x_axis = linear_axis((reading.x for reading in readings), whole=True)
    y_axis = elo_axis(readings)
    bands, lines, marks, hints = [], [], [], []
    for index, each in enumerate(series):
        ordered = sorted(each.readings, key=lambda reading: reading.x)
        xs = [x_axis.place(reading.x, LEFT, RIGHT) for reading in ordered]
        lows = [place_end(y_axis, reading.low, BOTTOM, TOP) for reading in ordered]
        ys = [y_axis.place(reading.value, BOTTOM, TOP) for reading in ordered]
        highs = [place_end(y_axis, reading.high, BOTTOM, TOP) for reading in ordered]
        band = svg.tag("polygon", "plot-band", points=_points(xs + xs[::-1], lows + highs[::-1]))
        bands.append(svg.coloured(index, each.label, band))
        path = svg.tag("polyline", "plot-line", points=_points(xs, ys))
        lines.append(svg.coloured(index, each.label, path))
        for reading, x, low, y, high in zip(ordered, xs, lows, ys, highs, strict=True):
            figures = with_interval(reading.value, reading.low, reading.high)
            hints.append(f"{each.label} at {compact(reading.x)}: {figures}")
            # A lone reading has no band to show its interval.
            whisker = [svg.line("plot-whisker", x, low, x, high)] * (len(ordered) == 1)
            whisker += upright_arrows(reading, x)
            marks.append(svg.coloured(index, hints[-1], *whisker, svg.at(x, y, svg.mark(index))))
    # A path cannot be given in percentages, so these are drawn 1,000 wide and stretched.
    box = f"0 0 1000 {AXES_END}"
    stretched = svg.tag(
        "svg", "", *bands, *lines, viewBox=box, height=AXES_END, preserveAspectRatio="none"
    )
    key, height = svg.legend(list(enumerate(each.label for each in series)), AXES_END)
    parts = [*draw_axes(x_axis, y_axis, x_label, y_label, compact), stretched, *marks, *key]
    return svg.frame(title, f"{y_label}, by {x_label}. {'; '.join(hints)}.", height, parts)


def _points(xs: Iterable[float], ys: Iterable[float]) -> str:
    return " ".join(f"{1000 * x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))

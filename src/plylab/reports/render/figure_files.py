"""A figure as an SVG or PDF file for a paper: dark on white, and as wide as a column of text."""

import textwrap
import warnings
from collections.abc import Sequence
from io import BytesIO

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from plylab.analysis.interval import is_open
from plylab.reports import plots
from plylab.reports.document import Figure
from plylab.reports.plots.axes import (
    Axis,
    Estimate,
    amount_axis,
    elo_axis,
    linear_axis,
    place_end,
    signed,
    with_interval,
)
from plylab.results.text import printable

_WIDTH_IN = 6.5
_COLOURS = ("#136b62", "#c2570c", "#3f5fc4", "#a83a80", "#8a7400", "#5d6764")
_MARKS = "osDPXph"  # no triangles, which stand for open ends
_QUIET = "#5d6764"
_STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "text.parse_math": False,  # a name may hold dollar signs
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "plylab",
}


def draw_files(figure: Figure) -> dict[str, bytes]:
    """The file's contents, by suffix. The same figure always gives the same bytes."""
    files = {}
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type,unused-ignore]
        canvas = _draw(figure)
        for suffix, date in (("svg", "Date"), ("pdf", "CreationDate")):
            out = BytesIO()
            canvas.savefig(out, format=suffix, metadata={date: None})
            files[suffix] = out.getvalue()
    return files


def _draw(figure: Figure) -> Canvas:
    canvas = Canvas(layout="constrained")
    axes = canvas.add_subplot()
    match chart := figure.chart:
        case plots.Forest():
            height = _forest(axes, chart)
        case plots.Lines():
            height = _lines(axes, chart)
        case plots.Scatter():
            height = _scatter(axes, chart)
        case plots.Bars():
            height = _bars(axes, chart)
    canvas.set_size_inches(_WIDTH_IN, height)
    title = _wrapped(figure.title, 80) + " (simulated)" * figure.simulated
    canvas.suptitle(title, fontweight="bold", fontsize=9)
    return canvas


def _wrapped(text: str, width: int = 34) -> str:
    return textwrap.fill(printable(text), width, max_lines=3, placeholder="…")


def _rows(axes: Axes, labels: Sequence[str]) -> float:
    """Name the rows from the top down, and return the height in inches that they need."""
    wrapped = [_wrapped(label) for label in labels]
    axes.set_yticks(range(len(labels)), wrapped)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(left=False)
    return 0.9 + len(labels) * (0.24 + 0.11 * max(label.count("\n") for label in wrapped))


def _interval(axes: Axes, axis: Axis, at: float, elo: Estimate, series: int, *, flat: bool) -> None:
    """Draw a mark on its interval. An open end runs to the edge and ends in an arrow."""

    def plot(values: list[float], marker: str) -> None:
        across = [at] * len(values)
        xy = (values, across) if flat else (across, values)
        axes.plot(*xy, marker=marker, color=_COLOURS[series % len(_COLOURS)], clip_on=False)

    ends = elo.low, elo.high
    places = [place_end(axis, end, axis.ticks[0], axis.ticks[-1]) for end in ends]
    plot(places, "")
    for end, place, arrow in zip(ends, places, "<>" if flat else "v^", strict=True):
        plot([place], arrow if is_open(end) else "|" if flat else "_")
    plot([elo.value], _MARKS[series % len(_MARKS)])


def _forest(axes: Axes, chart: plots.Forest) -> float:
    axis = elo_axis(chart.rows)
    for place, row in enumerate(chart.rows):
        _interval(axes, axis, place, row, row.series, flat=True)
    axes.axvline(0, color=_QUIET, linewidth=0.6, zorder=0)
    axes.set_xticks(axis.ticks, map(signed, axis.ticks))
    axes.set_xlim(axis.ticks[0], axis.ticks[-1])
    axes.set_xlabel(f"{chart.x_label}, with 95% intervals")
    axes.spines["left"].set_visible(False)
    figures = axes.secondary_yaxis("right")
    figures.set_yticks(
        range(len(chart.rows)), [with_interval(r.value, r.low, r.high) for r in chart.rows]
    )
    figures.tick_params(right=False, labelcolor=_QUIET)
    figures.spines["right"].set_visible(False)
    return _rows(axes, [row.label for row in chart.rows])


def _elo_upright(axes: Axes, axis: Axis, chart: plots.Lines | plots.Scatter) -> None:
    axes.axhline(0, color=_QUIET, linewidth=0.6, zorder=0)
    axes.set_yticks(axis.ticks, map(signed, axis.ticks))
    axes.set_ylim(axis.ticks[0], axis.ticks[-1])
    axes.set_xlabel(chart.x_label)
    axes.set_ylabel(_wrapped(f"{chart.y_label}, with 95% intervals", 50))


def _legend(axes: Axes, labels: Sequence[str]) -> float:
    """Name each series beside the plot, and return the height in inches that the plot needs."""
    keys = [
        axes.plot([], [], marker=_MARKS[n % len(_MARKS)], color=_COLOURS[n % len(_COLOURS)])[0]
        for n in range(len(labels))
    ]
    names = [_wrapped(label) for label in labels]
    axes.legend(keys, names, loc="upper left", bbox_to_anchor=(1.01, 1))
    return max(3.4, 0.9 + 0.18 * sum(1 + name.count("\n") for name in names))


def _lines(axes: Axes, chart: plots.Lines) -> float:
    readings = [reading for each in chart.series for reading in each.readings]
    axis, across = elo_axis(readings), linear_axis((r.x for r in readings), whole=True)
    for index, each in enumerate(chart.series):
        # Side by side, or intervals at the same count would hide each other.
        shift = (index - (len(chart.series) - 1) / 2) * across.ticks[-1] / 70
        xs, values = [r.x + shift for r in each.readings], [r.value for r in each.readings]
        axes.plot(xs, values, color=_COLOURS[index % len(_COLOURS)], linewidth=0.8)
        for x, reading in zip(xs, each.readings, strict=True):
            _interval(axes, axis, x, reading, index, flat=False)
    axes.set_xticks(across.ticks)
    _elo_upright(axes, axis, chart)
    return _legend(axes, [each.label for each in chart.series])


def _scatter(axes: Axes, chart: plots.Scatter) -> float:
    axis, across = elo_axis(chart.points), amount_axis(point.x for point in chart.points)
    for index, point in enumerate(chart.points):
        _interval(axes, axis, point.x, point, index, flat=False)
    if across.log:
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(across.ticks, map(chart.write_x, across.ticks))
    axes.set_xlim(across.ticks[0], across.ticks[-1])
    _elo_upright(axes, axis, chart)
    axes.set_xlabel(chart.x_label + " (log scale)" * across.log)
    return _legend(axes, [point.label for point in chart.points])


def _bars(axes: Axes, chart: plots.Bars) -> float:
    for index, part in enumerate(chart.parts):
        axes.barh(
            range(len(chart.bars)),
            [bar.values[index] for bar in chart.bars],
            left=[sum(bar.values[:index]) for bar in chart.bars],
            color=_COLOURS[index],
            hatch="///" * index,
            edgecolor="white",
            label=part,
        )
    axes.set_xlabel(chart.x_label)
    axes.figure.legend(loc="outside lower center", ncols=len(chart.parts))
    return 0.3 + _rows(axes, [bar.label for bar in chart.bars])

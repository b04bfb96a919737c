"""Plots as inline SVG, from plain values. They hold no script, style or id.

Horizontal positions are percentages and the rest is in pixels, so a plot fills any width from
`svg.NARROWEST` up while its text keeps its size. `stylesheet()` gives it colour and type.
"""

from importlib.resources import files

from plylab.reports.plots.bars import Bar, bar_chart
from plylab.reports.plots.charts import Bars, Chart, Drawing, Forest, Lines, Scatter, draw
from plylab.reports.plots.forest import Row, forest_plot
from plylab.reports.plots.lines import Reading, Series, line_chart
from plylab.reports.plots.scatter import Point, scatter_plot

__all__ = [
    "Bar",
    "Bars",
    "Chart",
    "Drawing",
    "Forest",
    "Lines",
    "Point",
    "Reading",
    "Row",
    "Scatter",
    "Series",
    "bar_chart",
    "draw",
    "forest_plot",
    "line_chart",
    "scatter_plot",
    "stylesheet",
]


def stylesheet() -> str:
    return files(__name__).joinpath("plots.css").read_text(encoding="utf-8")

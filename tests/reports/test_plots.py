import math
import re
from itertools import combinations
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plylab.analysis.interval import NO_BOUND
from plylab.analysis.pairs import elo_of
from plylab.reports import plots
from plylab.reports.plots.axes import amount_axis, compact, linear_axis

HOSTILE = '</text><script>alert("&")</script>'
WORDS = {"title": HOSTILE, "x_label": HOSTILE}


def forest(rows):
    return plots.forest_plot([plots.Row(name, *elo) for name, _, *elo in rows], **WORDS)


def lines(rows):
    series = [plots.Series(name, [plots.Reading(*rest)]) for name, *rest in rows]
    return plots.line_chart(series, y_label=HOSTILE, **WORDS)


def scatter(rows):
    return plots.scatter_plot([plots.Point(*row) for row in rows], y_label=HOSTILE, **WORDS)


def bars(rows):
    stacks = [plots.Bar(name, [x, x]) for name, x, *_ in rows]
    return plots.bar_chart(stacks, title=HOSTILE, parts=[HOSTILE, "b"])


def find(svg, kind):
    return ElementTree.fromstring(svg).findall(f".//*[@class='{kind}']")


def across(element, name="x"):
    return float(element.get(name).removesuffix("%"))


@pytest.mark.parametrize("plot", [forest, lines, scatter, bars])
@pytest.mark.parametrize(
    "rows",
    [
        [],
        [("one", 0, 0, 0, 0)],
        [(HOSTILE, 1, 5, -math.inf, math.inf), ("\x00棋" * 200, 1e9, 0, -1e6, 1e6)],
        [(f"agent {n}", 1, 0, -10, 10) for n in range(30)],
    ],
    ids=["none", "one", "extreme", "crowd"],
)
def test_a_plot_is_inert_described_and_inside_its_frame(plot, rows):
    root = ElementTree.fromstring(plot(rows))

    assert root.findtext("title") == HOSTILE
    assert all(name[-1] in root.findtext("desc") for name, *_ in rows)
    for element in root.iter():
        assert element.tag not in ("script", "style")
        assert not {"style", "id"} & set(element.attrib)
        assert not re.search(r"\b(nan|inf)\b", " ".join(element.attrib.values()))
        assert 0 <= across(element) <= 100 if "x" in element.attrib else True
        assert 0 <= float(element.get("y", 0)) <= float(root.get("height"))
        assert not element.get("class") or f".{element.get('class')}" in plots.stylesheet()


def test_a_forest_plot_draws_an_interval_to_scale_and_writes_it_out():
    svg = forest([("memory", 0, 100, -100, 300)])

    (zero,), (interval, *_) = find(svg, "plot-zero"), find(svg, "plot-interval")
    low, high = across(interval, "x1"), across(interval, "x2")
    assert across(zero, "x1") == pytest.approx(low + (high - low) / 4)
    mark = ElementTree.fromstring(svg).find(".//*[@class='plot-mark']/..")
    assert across(mark) == pytest.approx((low + high) / 2)
    assert ">+100 (−100 to +300)<" in svg


@pytest.mark.parametrize("plot", [forest, lines, scatter])
@pytest.mark.parametrize("open_end", [NO_BOUND, elo_of(1.0)])
def test_an_open_end_is_an_arrow_and_words_and_does_not_stretch_the_axis(plot, open_end):
    svg = plot([("a", 1, 200, 50, open_end)])

    assert "+200 (+50 or more)" in svg
    assert len(re.findall(r'd="M-[56][- ][56] 0 0', svg)) == 1
    assert not re.search(r">\+[\d,]{4,}<", svg)


def test_crowded_points_keep_their_names_apart_and_their_marks_distinct():
    svg = scatter([(f"agent {n}", 1, 0, -10, 10) for n in range(12)])

    labels = find(svg, "plot-label")
    assert 1 < len(labels) < 12
    for a, b in combinations(labels, 2):
        assert a.get("dx") != b.get("dx") or abs(float(a.get("y")) - float(b.get("y"))) >= 14
    root = ElementTree.fromstring(svg)
    assert {f"agent {n}" for n in range(12)} <= {text.text for text in root.iter("text")}
    assert len({mark.get("d") for mark in find(svg, "plot-mark")}) == 7


def test_stacked_bars_share_one_scale():
    svg = bars([("a", 2), ("b", 1)])

    drawn = [(across(bar), across(bar, "width")) for bar in find(svg, "plot-bar")]
    assert drawn == [(0, 50), (50, 50), (0, 25), (25, 25)]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=3), st.sampled_from([1, 1e-6]))
def test_ticks_are_few_distinct_and_span_the_values(numbers, unit):
    values = [number * unit for number in numbers]

    ticks = linear_axis(values).ticks

    assert 2 <= len(set(map(compact, ticks))) == len(ticks) <= 7
    assert 0 in ticks
    assert ticks[0] - 1e-9 <= min(values) <= max(values) <= ticks[-1] + 1e-9


def test_amounts_far_apart_go_on_a_log_axis_unless_one_is_free():
    axis = amount_axis([0.02, 9])

    assert list(map(compact, axis.ticks)) == ["0.01", "0.1", "1", "10"]
    assert axis.place(1, 0, 3) == pytest.approx(2)
    assert not amount_axis([0, 0.02, 9]).log
    assert not amount_axis([1, 9]).log

import csv
import io
from html import escape
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from plylab.analysis.interval import NO_BOUND, Interval
from plylab.reports import cells, plots
from plylab.reports.document import Figure, Row, Table
from plylab.reports.render.figure_files import draw_files
from plylab.reports.render.table_files import as_csv, as_latex, as_markdown
from plylab.results.standings import Score

NAME = r"=a_b_ & 5% #1 {x} \input|<i> $y$ *z*"


def table(name=NAME):
    figures = {
        "Elo": cells.elo(Interval(-191.5, -NO_BOUND, 1049)),
        "W/D/L": cells.results(Score(1, 2, 3)),
    }
    return Table("standings", "Standings", "Agent", [Row(name, figures, simulated=True)])


def test_a_spreadsheet_gets_numbers_and_neither_formulas_nor_dates():
    assert list(csv.reader(io.StringIO(as_csv(table(), simulated=True)))) == [
        ["Agent", "Elo", "Elo low", "Elo high", "Wins", "Draws", "Losses", "Simulated"],
        [f"'{NAME}", "-191.5", "", "1049", "1", "2", "3", "true"],
    ]


def test_markdown_shows_a_name_as_it_is_written():
    html = MarkdownIt().enable("table").render(as_markdown(table(), simulated=True))

    assert f">{escape(NAME)} (sim)</td>" in html
    assert ">-192 (+1049 or less)</td>" in html
    assert "Simulated" in html


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("a_b & 5% #1 {x} $y$", r"a\_b \& 5\% \#1 \{x\} \$y\$"),
        (r"\input|<~^", r"\textbackslash{}input\textbar{}\textless{}\textasciitilde{}"),
        ("[1em]*a--b", "{[}1em{]}{*}a-{}-b"),
    ],
)
def test_latex_shows_a_name_as_it_is_written(name, written):
    latex = as_latex(table(name), simulated=False)

    assert f"\\midrule\n{written}" in latex
    assert r" & $-$192 (+1049 or less) & 1/2/3 \\" in latex
    assert "Simulated" not in latex


@pytest.mark.parametrize(
    "chart",
    [
        plots.Forest([plots.Row("_$a^$ <b>", 5, -NO_BOUND, 9)], "Elo"),
        plots.Lines([plots.Series("_$a^$ <b>", [plots.Reading(1, 5, 0, NO_BOUND)])], "x", "y"),
        plots.Scatter([plots.Point("_$a^$ <b>", 1, 5, 0, 9)], "x", "y", str),
        plots.Bars([plots.Bar("_$a^$ <b>", [1, 2])], ["one", "two"], "x"),
    ],
    ids=lambda chart: type(chart).__name__,
)
def test_a_figure_stands_alone_with_its_names_and_says_it_is_simulated(chart):
    files = draw_files(Figure("figure", "Title", chart, "", simulated=True))

    texts = set(ElementTree.fromstring(files["svg"]).itertext())
    assert {"Title (simulated)", "_$a^$ <b>"} <= texts
    assert b"var(" not in files["svg"]
    assert files["pdf"].startswith(b"%PDF") and b"/Type3" not in files["pdf"]

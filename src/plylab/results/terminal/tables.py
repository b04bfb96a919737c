"""The form that a report's tables share."""

from collections.abc import Iterator

from rich import box
from rich.table import Table
from rich.text import Text

from plylab.results.standings import Standing
from plylab.results.text import printable

MOST_ROWS = 50


def figure_table(subject: str, *headings: str) -> Table:
    return _with_columns(_table(), subject, headings)


def rest(rows: int) -> Iterator[Text]:
    """What a table of `MOST_ROWS` leaves out."""
    if rows > MOST_ROWS:
        yield Text(f"And {rows - MOST_ROWS:,} more; --json has them all.", "dim")


def agent_table(*headings: str) -> Table:
    """Figures keep their width, and a long name folds."""
    table = _table()
    table.add_column("#", justify="right", no_wrap=True)
    return _with_columns(table, "Agent", headings)


def _table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))


def _with_columns(table: Table, subject: str, headings: tuple[str, ...]) -> Table:
    table.add_column(subject, overflow="fold")
    for heading in headings:
        table.add_column(heading, justify="right", no_wrap=True)
    return table


def agent_name(standing: Standing) -> Text:
    name = Text(printable(standing.agent))
    if standing.simulated:
        name.append(" (sim)", style="yellow")
    return name

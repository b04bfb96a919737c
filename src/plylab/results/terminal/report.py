"""A report for an 80-column terminal. Stored text is wrapped in `Text`, so it is never markup."""

from collections.abc import Iterable, Iterator, Mapping

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from plylab.analysis.interval import Interval
from plylab.results.report import Report
from plylab.results.spend import spend_lines
from plylab.results.standings import Score, Standing
from plylab.results.terminal.tables import MOST_ROWS, agent_name, agent_table, rest
from plylab.results.text import counted, dollars, printable, prose
from plylab.results.wording import elo_range, signed

Sections = Mapping[str, Iterable[RenderableType]]

_WIDTH = 80
_CROSSTABLE_NAME_WIDTH = 24
_CROSSTABLE_MAX_AGENTS = 24
_SET_ASIDE_LISTED = 20


def standings_table(report: Report) -> Table:
    """The standings, with a caption that says how far to trust them."""
    table = agent_table("Games", "W/D/L", "Points", "Forfeits", "Elo", "Cost")
    for place, standing in enumerate(report.standings[:MOST_ROWS], 1):
        if place > 1 and standing.group != report.standings[place - 2].group:
            table.add_section()
        score = standing.score
        name = agent_name(standing)
        if report.groups > 1 and standing.group:
            name.append(f" (group {standing.group})", style="dim")
        table.add_row(
            str(place),
            name,
            str(score.games),
            f"{score.wins}/{score.draws}/{score.losses}",
            _points(score),
            str(standing.forfeits),
            "~" * standing.learning + _elo(standing.rating) if standing.rating else "-",
            dollars(standing.spend.cost_usd) + ("*" if standing.spend.notional_usd else ""),
        )
    table.caption = Text("\n".join(_caption(report)), style="dim")
    table.caption_justify = "left"
    return table


def render_report(
    report: Report,
    more: Sections | None = None,
    first: Sections | None = None,
    last: Sections | None = None,
) -> RenderableType:
    """The report, ready for `Console.print`. The other arguments are sections, by title."""
    parts: list[RenderableType] = [*_headline(report)]
    sections = {
        **(first or {}),
        "Standings": [standings_table(report)],
        "Crosstable: points/games of each row against each column": _crosstable(report),
        "How games ended": _endings(report),
        "Answers in finished games": _answers(report),
        **(more or {}),
        "Set aside, without a result": _set_aside(report),
        "Cost": map(Text, spend_lines(report.spend, report.total_usd)),
        **(last or {}),
    }
    for title, section in sections.items():
        if body := list(section):
            parts += ["", Text(title, style="bold"), *body]
    return Group(*parts)


def _points(score: Score) -> str:
    return f"{score.points:.1f}".removesuffix(".0")


def _elo(elo: Interval) -> str:
    return f"{signed(elo.value)} ({elo_range(elo)})"


def _headline(report: Report) -> Iterator[Text]:
    aside = f", {report.games_set_aside:,} set aside" if report.games_set_aside else ""
    games = f"{report.games_finished:,} of {counted(report.games_scheduled, 'game')}"
    yield Text.assemble(
        (printable(report.name), "bold"), f": {report.state}, {games} finished{aside}"
    )
    if report.pause_reason:
        yield Text(f"Paused: {prose(report.pause_reason)}", style="yellow")


def _caption(report: Report) -> Iterator[str]:
    yield from (line.plain for line in rest(len(report.standings)))
    if report.groups == 1:
        yield "Elo: difference from the field's mean, ± its 95% interval."
    elif report.groups:
        yield "Elo: difference from the group's mean, ± its 95% interval."
        yield "No games link the groups, so they cannot be compared."
    if report.groups and report.provisional:
        yield "Ratings are provisional until every game is finished."
    if any(standing.learning and standing.rating for standing in report.standings):
        yield "~: still learning while it was rated, so a moving target."
    if report.simulated:
        yield "(sim): simulated; says nothing about language models."
    if any(standing.spend.notional_usd for standing in report.standings):
        yield "*: includes notional cost, covered by a subscription."


def _crosstable(report: Report) -> Iterator[RenderableType]:
    rated = [standing for standing in report.standings if standing.score.games]
    if len(rated) > _CROSSTABLE_MAX_AGENTS:
        yield Text(f"Too large to show for {len(rated)} agents; --json has it.")
        return
    if not rated:
        return

    def cell(row: Standing, column: Standing) -> str:
        score = report.crosstable[row.agent].get(column.agent)
        return f"{_points(score)}/{score.games}" if score else "-"

    cells = [[cell(row, column) for column in rated] for row in rated]
    cell_width = 2 + max(len(text) for row in cells for text in row)
    name_width = min(_CROSSTABLE_NAME_WIDTH, max(agent_name(row).cell_len for row in rated))
    fitting = (_WIDTH - 4 - max(name_width, len("Agent"))) // cell_width
    for first in range(0, len(rated), fitting):
        places = range(first, min(first + fitting, len(rated)))
        table = agent_table(*(str(place + 1) for place in places))
        for place, standing in enumerate(rated):
            table.add_row(str(place + 1), agent_name(standing), *cells[place][first : places.stop])
        if first:
            yield ""
        yield table


def _endings(report: Report) -> Iterator[Text]:
    width = len(f"{max(report.terminations.values(), default=0):,}")
    for termination, games in report.terminations.items():
        yield Text(f"{games:>{width},}  {printable(termination).replace('_', ' ')}")
    if report.white_advantage:
        yield Text(f"Having White was worth {_elo(report.white_advantage)} Elo.")


def _answers(report: Report) -> Iterator[Table]:
    table = agent_table("Turns", "Rejected answers", "Fallback moves")
    for place, standing in enumerate(report.standings[:MOST_ROWS], 1):
        counts = (standing.turns, standing.rejected_answers, standing.fallback_moves)
        if any(counts):
            table.add_row(str(place), agent_name(standing), *map(str, counts))
    if table.row_count:
        yield table


def _set_aside(report: Report) -> Iterator[Text]:
    for game in report.set_aside[:_SET_ASIDE_LISTED]:
        players = printable(f"{game.white} vs {game.black}")
        reason = prose(game.reason or "no reason was recorded")
        yield Text(f"Game {game.number}, {players}, after ply {game.ply}: {reason}")
    if len(report.set_aside) > _SET_ASIDE_LISTED:
        yield Text(f"And {len(report.set_aside) - _SET_ASIDE_LISTED:,} more; --json has them all.")

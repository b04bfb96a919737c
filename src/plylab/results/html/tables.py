"""Findings as tables of text. Each function gives no table where there is no data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from plylab.analysis.interval import Interval
from plylab.results.figures import Mean, Usage
from plylab.results.findings import AgentFindings, Findings
from plylab.results.html.figures import agent_label
from plylab.results.plots.axes import Format, signed
from plylab.results.standings import Score, Standing
from plylab.results.text import counted, dollars

_CROSSTABLE_AGENTS = 24
_BRACKETS = "Brackets hold 95% intervals."
_MEANS = "Brackets hold 95% intervals that take each game as one observation."


@dataclass(frozen=True, slots=True)
class Cell:
    text: str = ""
    detail: str = ""  # in small type, such as an interval
    tone: str = ""  # ahead, behind or self, in a crosstable


@dataclass(frozen=True, slots=True)
class Table:
    """The first cell of a row is its heading."""

    title: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    of_agents: bool = True  # a heading that is an agent's name means that agent


def _table(
    title: str, caption: str, first: str, rows: list[tuple[str, dict[str, Cell]]]
) -> list[Table]:
    """Without the rows and columns that are empty."""
    filled = [(name, cells) for name, cells in rows if any(cell.text for cell in cells.values())]
    if not filled:
        return []
    columns = [key for key in filled[0][1] if any(cells[key].text for _, cells in filled)]
    body = [[Cell(name), *(cells[key] for key in columns)] for name, cells in filled]
    return [Table(title, caption, [first, *columns], body)]


def _noun(findings: Findings) -> str:
    return "player" if findings.kind == "imported" else "agent"


def _by_agent(
    findings: Findings, title: str, caption: str, cells: Callable[[AgentFindings], dict[str, Cell]]
) -> list[Table]:
    rows = [(agent_label(s), cells(findings.agents[s.agent])) for s in findings.report.standings]
    return _table(title, caption, _noun(findings).capitalize(), rows)


def _percent(share: float) -> str:
    return f"{signed(100 * share).removeprefix('+')}%"


def _tenths(share: float) -> str:
    return f"{100 * share:.1f}"


def _figure(figure: Interval | Mean | None, write: Format = signed) -> Cell:
    if figure is None:
        return Cell()
    if figure.low is None or figure.high is None:
        return Cell(write(figure.value))
    return Cell(write(figure.value), f"({write(figure.low)} to {write(figure.high)})")


def _points(score: Score) -> str:
    return f"{score.points:,.1f}".removesuffix(".0")


def effects(findings: Findings) -> list[Table]:
    rows = [
        (
            effect.label + " (sim)" * effect.simulated,
            {
                "Elo": _figure(effect.elo),
                "Across runs": _figure(effect.method_elo),
                "Share": _figure(effect.share, _percent),
                "Games": Cell(f"{effect.games:,}"),
                "More needed": Cell(f"{effect.more_games:,}" if effect.more_games else ""),
            },
        )
        for effect in findings.effects
    ]
    caption = _BRACKETS
    if any(effect.share for effect in findings.effects):
        caption += " Share: a layer's part of the total."
    elif findings.effect("total"):
        caption += " The layers' shares are withheld until the total is known to differ from zero."
    if any(effect.more_games for effect in findings.effects):
        caption += " More needed: roughly the further games to tell the effect from none."
    return [
        replace(each, of_agents=False) for each in _table("Effects", caption, "Comparison", rows)
    ]


def standings(findings: Findings) -> list[Table]:
    report = findings.report
    rows = []
    for place, standing in enumerate(report.standings, 1):
        score, rating = standing.score, standing.rating
        cells = {
            "Elo": _figure(rating),
            "Group": Cell(str(standing.group or "") if report.groups > 1 else ""),
            "Score": _figure(findings.agents[standing.agent].measures.score_rate, _percent),
            "Points": Cell(f"{_points(score)}/{score.games:,}"),
            "W/D/L": Cell(f"{score.wins}/{score.draws}/{score.losses}"),
        }
        mark = " †" * standing.learning
        rows.append((f"{place}. {agent_label(standing)}{mark}", cells))
    caption = f"{_BRACKETS} A draw scores half."
    if report.groups > 1:
        caption += " No games link the groups, so Elo compares only within a group."
    if any(standing.learning for standing in report.standings):
        caption += " †: still learning while it was rated."
    return _table("Standings", caption, _noun(findings).capitalize(), rows)


def crosstable(findings: Findings) -> list[Table]:
    report = findings.report
    played = [standing for standing in report.standings if standing.score.games]
    shown = list(enumerate(played[:_CROSSTABLE_AGENTS], 1))

    def cell(row: Standing, column: Standing) -> Cell:
        score = report.crosstable[row.agent].get(column.agent)
        if row is column or score is None:
            return Cell("·", tone="self" if row is column else "")
        tone = "ahead" if score.wins > score.losses else "behind" * (score.wins < score.losses)
        return Cell(f"{_points(score)}/{score.games}", tone=tone)

    rows = [
        (f"{place}. {agent_label(row)}", {str(n): cell(row, column) for n, column in shown})
        for place, row in shown
    ]
    caption = "Points/games of each row against each column; bold where the row is ahead."
    if len(shown) < len(played):
        caption += (
            f" Only the first {len(shown)} of {counted(len(played), _noun(findings))} are shown."
        )
    return _table("Crosstable", caption, _noun(findings).capitalize(), rows)


def usage(findings: Findings) -> list[Table]:
    def cells(used: Usage | None) -> dict[str, Cell]:
        if used is None or not (used.input_tokens_per_game or used.usd_per_game):
            return {}
        learning = Cell(dollars(used.learning_usd), f"{used.learning_tokens:,} tokens")
        return {
            "Cost": Cell(dollars(used.usd_per_game)),
            "Tokens in": Cell(f"{used.input_tokens_per_game:,.0f}"),
            "Tokens out": Cell(f"{used.output_tokens_per_game:,.0f}"),
            "Learning": learning if used.learning_tokens else Cell(),
        }

    caption = "Means for a rated game. Learning is the total for training, debriefs and evolution."
    return _by_agent(findings, "Usage", caption, lambda agent: cells(agent.measures.usage))


def quality(findings: Findings) -> list[Table]:
    def summary(agent: AgentFindings) -> dict[str, Cell]:
        if (graded := agent.quality) is None:
            return {}
        return {
            "Games": Cell(f"{graded.games:,}"),
            "Moves": Cell(f"{graded.moves:,}"),
            "Accuracy": Cell(f"{graded.accuracy:.1f}%"),
            "ACPL": Cell(f"{graded.average_loss_cp:.0f}"),
            "Blunders": Cell(f"{graded.blunders:,}"),
        }

    def losses(agent: AgentFindings) -> dict[str, Cell]:
        means: Mapping[str, Mean] = {
            **agent.measures.loss_by_phase,
            **agent.measures.loss_by_station,
        }
        keys = ("opening", "middlegame", "endgame", "candidates", "reflect")
        return {key.capitalize(): _figure(means.get(key), _tenths) for key in keys}

    graded = [agent.quality for agent in findings.agents.values() if agent.quality]
    engines = " and ".join(sorted({engine for each in graded for engine in each.engines}))
    depths = " and ".join(map(str, sorted({depth for each in graded for depth in each.depths})))
    grader = f"ACPL: average centipawn loss. Graded by {engines} at depth {depths}."
    unit = f"Percentage points of win probability, by phase and by station. {_MEANS}"
    return [
        *_by_agent(findings, "Loss per move", unit, losses),
        *_by_agent(findings, "Move quality", grader, summary),
    ]


def conduct(findings: Findings) -> list[Table]:
    def cells(agent: AgentFindings) -> dict[str, Cell]:
        measures = agent.measures
        return {
            "Forfeits": _figure(measures.forfeit_rate, _percent),
            "Illegal answers": _figure(measures.illegal_rate, lambda rate: f"{rate:.1%}"),
            "Position recall": _figure(measures.recall_hit_rate.get("position"), _percent),
            "Opponent recall": _figure(measures.recall_hit_rate.get("opponent"), _percent),
            "Book exit ply": _figure(measures.book_exit_ply, "{:.1f}".format),
        }

    if not any(standing.turns or standing.forfeits for standing in findings.report.standings):
        return []
    caption = (
        "Forfeits are a share of games, and illegal answers of turns. "
        f"Recall is how often a look-up found a lesson, not whether it helped. {_MEANS}"
    )
    return _by_agent(findings, "Rates", caption, cells)


def generations(findings: Findings) -> list[Table]:
    rows = [
        (
            f"{each.agent}{' (sim)' * each.simulated}, generation {each.number}",
            {
                "Verdict": Cell(each.state.replace("_", " ")),
                "Gate": Cell(f"{each.gate_points:g}/{each.gate_games}" if each.gate else ""),
                "Cost": Cell(dollars(each.cost_usd)),
            },
        )
        for each in findings.generations
        if each.state != "initial"
    ]
    caption = "Gate: points against the parent. Those games chose the winner, so they overstate it."
    return _table("Generations", caption, "Prompts", rows)


def endings(findings: Findings) -> list[Table]:
    rows = [
        (name.replace("_", " "), {"Games": Cell(f"{games:,}")})
        for name, games in findings.report.terminations.items()
    ]
    return _table("How games ended", "", "Ending", rows)

"""The report in full, for an 80-column terminal."""

import shlex
from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from plylab.results.findings import AgentFindings, Findings, Layers
from plylab.results.lineage import lineages
from plylab.results.measures import PHASES, RECALLS, STATIONS
from plylab.results.terminal import effects as shown
from plylab.results.terminal.lineage import render_lineage
from plylab.results.terminal.report import render_report
from plylab.results.terminal.tables import MOST_ROWS, agent_name, agent_table
from plylab.results.text import counted, printable

_DEBRIEFS = {
    "graded": "with engine grades",
    "result": "from the result alone",
    "no_engine": "from the result alone, for want of grades",
}


def render_findings(findings: Findings) -> RenderableType:
    """Ready for `Console.print`. A section with nothing to say is left out."""
    return render_report(
        findings.report,
        {
            "Rates in percent, with 95% intervals": shown.rates(findings),
            "Head to head": shown.pairings(findings),
            "Learning curves": shown.curves(findings),
            "Elo beside dollars and tokens": shown.usage(findings),
            "Layers": _layers(findings),
            "Move quality": _quality(findings),
            "Where the loss arose: percentage points of win probability a move": _split(findings),
            "Loss by phase: percentage points of win probability a move": shown.means(
                findings, lambda measures: measures.loss_by_phase, PHASES
            ),
            "Memory: percent of recalls that found a lesson": _memory(findings),
            "Leaving the opening book": shown.means(
                findings,
                lambda measures: {"mean ply": measures.book_exit_ply},
                ["mean ply"],
                scale=1,
            ),
            "Generations": _generations(findings),
        },
        first={
            "Answer": [Text(printable(findings.answer))],
            "What each part is worth": shown.effects(findings),
        },
        last={
            "Method": shown.sentences(findings.method),
            "Limits": shown.sentences(findings.limits),
            "Run with": shown.provenance(findings),
        },
    )


def _agents(findings: Findings) -> Iterator[tuple[str, Text, AgentFindings]]:
    for place, standing in enumerate(findings.report.standings[:MOST_ROWS], 1):
        yield str(place), agent_name(standing), findings.agents[standing.agent]


def _layer_names(layers: Layers) -> Iterator[str]:
    if layers.engine_advice and not layers.tools:
        yield "engine-assisted"
    if layers.tools:
        names = ["engine advice" if tool == "engine" else tool for tool in layers.tools]
        yield f"tools ({', '.join(names)})"
    if layers.memory:
        yield "frozen " * layers.memory_frozen + "placebo " * layers.memory_placebo + "memory"
    if layers.evolution:
        yield "placebo " * layers.evolution_placebo + "evolution"


def _layers(findings: Findings) -> Iterator[RenderableType]:
    if not any(any(_layer_names(agent.layers)) for agent in findings.agents.values()):
        return
    table = agent_table()
    table.add_column("Switched on")
    for place, name, agent in _agents(findings):
        table.add_row(place, name, Text(", ".join(_layer_names(agent.layers)) or "none"))
    yield table
    if any(agent.layers.engine_advice for agent in findings.agents.values()):
        yield Text("With engine advice, an agent's results are not its model's alone.", "dim")


def _quality(findings: Findings) -> Iterator[RenderableType]:
    summary = agent_table("Games", "Moves", "Accuracy", "ACPL")
    classes = agent_table("Best", "Good", "Inaccuracies", "Mistakes", "Blunders")
    engines: set[str] = set()
    depths: set[int] = set()
    for place, name, agent in _agents(findings):
        if q := agent.quality:
            means = f"{q.accuracy:.1f}%", f"{q.average_loss_cp:.0f}"
            summary.add_row(place, name, str(q.games), str(q.moves), *means)
            counts = q.best, q.good, q.inaccuracies, q.mistakes, q.blunders
            classes.add_row(place, name, *map(str, counts))
            engines.update(q.engines)
            depths.update(q.depths)
    if summary.row_count:
        yield from (summary, "", classes)
        by = printable(" and ".join(sorted(engines)))
        at = " and ".join(map(str, sorted(depths)))
        yield Text(f"ACPL: average centipawn loss. Graded by {by} at depth {at}.", "dim")
        if len(engines) > 1 or len(depths) > 1:
            yield Text("The games were not all graded alike, so compare with care.", "yellow")
    if findings.games_ungraded:
        games = counted(findings.games_ungraded, "finished game")
        yield Text(f"Not graded yet: {games}. `plylab grade {_typed(findings)}` catches up.")
    if findings.games_ungradable:
        yield Text(f"Could not be graded: {counted(findings.games_ungradable, 'game')}.")


def _split(findings: Findings) -> Iterator[RenderableType]:
    for table in shown.means(findings, lambda measures: measures.loss_by_station, STATIONS):
        yield table
        yield Text("Candidates never proposed the better move; reflect passed it over.", "dim")


def _memory(findings: Findings) -> Iterator[RenderableType]:
    yield from shown.means(findings, lambda measures: measures.recall_hit_rate, RECALLS, digits=0)
    for _, name, agent in _agents(findings):
        if rates := agent.recall:
            sources = "".join(
                f"; {counted(games, 'debrief')} {_DEBRIEFS[mode]}"
                for mode, games in sorted(rates.debriefs.items())
            )
            yield Text.assemble(name, f": {counted(rates.lessons_stored, 'lesson')}{sources}.")


def _generations(findings: Findings) -> Iterator[RenderableType]:
    if findings.generations:
        for lineage in lineages(findings.generations, None):
            yield from render_lineage(lineage, reasoning=False)
        yield Text(f"`plylab prompts show {_typed(findings)}` has the reasoning.", "dim")


def _typed(findings: Findings) -> str:
    return printable(shlex.quote(findings.report.name))

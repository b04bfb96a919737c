"""Effects, pairings, curves and rates in an 80-column terminal."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from plylab.results.figures import Mean, Measures
from plylab.results.findings import Findings
from plylab.results.terminal.tables import MOST_ROWS, agent_name, agent_table, figure_table, rest
from plylab.results.text import counted, dollars, printable
from plylab.results.wording import elo_range, share_phrase, signed

_MOST_PAIRINGS = 28


def sentences(said: Iterable[str]) -> Iterator[RenderableType]:
    for sentence in said:
        item = Table.grid(padding=(0, 1))
        item.add_column()
        item.add_column(overflow="fold")
        item.add_row("-", Text(printable(sentence)))
        yield item


def effects(findings: Findings) -> Iterator[RenderableType]:
    shown = findings.effects[:MOST_ROWS]
    table = figure_table("Effect", "Elo", "95% interval", "Games", "More needed")
    across = figure_table("The method, across repeats", "Elo", "95% interval", "Repeats")
    notes: dict[str, list[str]] = {}
    for effect in shown:
        label, elo = _name(effect.label, effect.simulated), effect.elo
        more = f"~{effect.more_games:,}" if effect.more_games else "-"
        table.add_row(label, signed(elo.value), elo_range(elo), f"{effect.games:,}", more)
        if method := effect.method_elo:
            across.add_row(label, signed(method.value), elo_range(method), str(len(effect.repeats)))
        if effect.note:
            notes.setdefault(effect.note, []).append(label.plain)
    if not shown:
        return
    yield table
    yield from rest(len(findings.effects))
    if any(effect.more_games for effect in shown):
        yield Text(
            "More needed: the games cannot tell it from zero; about so many more might.", "dim"
        )
    if across.row_count:
        yield from ("", across)
    for effect in shown:
        if effect.share:
            label = _name(effect.label, effect.simulated)
            yield Text.assemble("Share of ", label, f" in the total: {share_phrase(effect.share)}.")
    for note, labels in notes.items():
        yield Text(f"{'; '.join(labels)}: {note}.")
    yield from (Text(printable(gap.sentence)) for gap in findings.gaps_closed)


def pairings(findings: Findings) -> Iterator[RenderableType]:
    """In a larger field the ratings say more than any one pairing."""
    if len(findings.head_to_head) > _MOST_PAIRINGS:
        yield Text("Too many pairings to show; --json has their intervals.", "dim")
        return
    simulated = {standing.agent for standing in findings.report.standings if standing.simulated}
    table = figure_table("Pairing", "Games", "Score", "Elo", "95% interval")
    for met in findings.head_to_head:
        name = _name(f"{met.agent} vs {met.opponent}", bool({met.agent, met.opponent} & simulated))
        figures = f"{met.score.value:.0%}", signed(met.elo.value), elo_range(met.elo)
        table.add_row(name, f"{met.games:,}", *figures)
    if table.row_count:
        yield table


def curves(findings: Findings) -> Iterator[RenderableType]:
    table = figure_table("Agent", "Rounds trained", "Games", "Elo", "95% interval")
    for curve in findings.curves:
        name = _name(f"{curve.agent} vs {curve.opponent or 'the field'}", curve.simulated)
        for place, point in enumerate(curve.points):
            figures = f"{point.games:,}", signed(point.elo.value), elo_range(point.elo)
            table.add_row("" if place else name, str(point.rounds_trained), *figures)
    if table.row_count:
        yield table
    if not all(curve.frozen for curve in findings.curves):
        yield Text(
            "Each row is a block of rounds in which learning went on: a moving target.", "dim"
        )


def rates(findings: Findings) -> Iterator[RenderableType]:
    def columns(measures: Measures) -> Mapping[str, Mean | None]:
        found = measures.score_rate, measures.forfeit_rate, measures.illegal_rate
        return dict(zip(("score", "forfeits", "illegal turns"), found, strict=True))

    return means(findings, columns, ("score", "forfeits", "illegal turns"), digits=0)


def means(
    findings: Findings,
    of: Callable[[Measures], Mapping[str, Mean | None]],
    keys: Sequence[str],
    *,
    digits: int = 1,
    scale: int = 100,
) -> Iterator[RenderableType]:
    """A column for each key, with the interval in brackets."""

    def cell(mean: Mean | None) -> str:
        if mean is None:
            return "-"
        value, low, high = (
            f"{scale * (x or 0):.{digits}f}" for x in (mean.value, mean.low, mean.high)
        )
        return value if mean.low is None else f"{value} ({low}-{high})"

    table = agent_table(*map(str.capitalize, keys))
    for place, standing in enumerate(findings.report.standings[:MOST_ROWS], 1):
        found = of(findings.agents[standing.agent].measures)
        if any(found.values()):
            table.add_row(str(place), agent_name(standing), *(cell(found.get(key)) for key in keys))
    if table.row_count:
        yield table


def usage(findings: Findings) -> Iterator[RenderableType]:
    table = agent_table("Elo", "A game", "Tokens in", "Tokens out", "Learning")
    for place, standing in enumerate(findings.report.standings[:MOST_ROWS], 1):
        if (used := findings.agents[standing.agent].measures.usage) and standing.rating:
            table.add_row(
                str(place),
                agent_name(standing),
                signed(standing.rating.value),
                dollars(used.usd_per_game),
                f"{used.input_tokens_per_game:,.0f}",
                f"{used.output_tokens_per_game:,.0f}",
                dollars(used.learning_usd),
            )
    if table.row_count:
        yield table
        yield Text(
            "Tokens are for one game. Learning: all training, debriefs and evolution.", "dim"
        )


def provenance(findings: Findings) -> Iterator[RenderableType]:
    record = findings.provenance
    models = sorted({agent.model for agent in record.agents.values() if agent.model})
    used = {"Code": record.code_versions, "Engine": record.engines, "Models": models[:MOST_ROWS]}
    yield from (Text(printable(f"{what}: {', '.join(x)}")) for what, x in used.items() if x)
    if record.files:
        versions = counted(len(record.files), "version")
        yield Text(f"--json has the file ({versions}) and the prompt and memory hashes.", "dim")


def _name(label: str, simulated: bool) -> Text:
    return Text.assemble(printable(label), (" (sim)" * simulated, "yellow"))

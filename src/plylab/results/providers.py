"""What the providers did that a reader of the results should know."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from plylab.llm.identity import are_one_model
from plylab.results.report import Report
from plylab.results.text import counted
from plylab.store.play.faulted_games import FaultedGame, find_faulted_games
from plylab.store.play.model_facts import count_refusals, read_facts
from plylab.store.server.pool import Database


@dataclass(frozen=True, slots=True)
class ServedAs:
    """Every value that one model's calls have had, the first one first."""

    answered_by: Sequence[str]
    hosts: Sequence[str]
    reply_formats: Sequence[str]


@dataclass(frozen=True, slots=True)
class Providers:
    models: Mapping[str, ServedAs]
    refusals: Mapping[str, int]  # by agent
    faulted_games: Sequence[FaultedGame]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


async def load_providers(db: Database, experiment_id: int, report: Report) -> Providers:
    facts = await read_facts(db, experiment_id)
    refusals = await count_refusals(db, experiment_id)
    return Providers(
        {
            model: ServedAs(seen["answered_by"], seen["host"], seen["reply_format"])
            for model, seen in facts.items()
        },
        {s.agent: refusals[s.agent_id] for s in report.standings if s.agent_id in refusals},
        await find_faulted_games(db, experiment_id),
    )


def provider_doubts(providers: Providers, name: str, kind: str) -> Iterator[str]:
    """A sentence for each thing that the providers did to put the results in doubt."""
    if games := [game for game in providers.faulted_games if not game.in_gate]:
        losers = _tally(Counter(game.agent for game in games))
        fix = f" `plylab reopen {shlex.quote(name)}` takes them back, to be played on."
        yield (
            f"In {counted(len(games), 'game')}, a provider's fault was counted against an agent "
            f"({losers}), so these results are not chess alone."
            + (fix if kind not in ("imported", "arena") else "")
        )
    if gates := sum(game.in_gate for game in providers.faulted_games):
        yield (
            f"A provider's fault decided {counted(gates, 'game')} between two generations of "
            "prompts. Their verdicts stand, since later games were played under them."
        )
    if providers.refusals:
        calls = counted(sum(providers.refusals.values()), "call")
        yield f"Providers refused {calls} ({_tally(providers.refusals)})."
    for model, served in providers.models.items():
        if not are_one_model(served.answered_by):
            yield f"{model} changed during the experiment: {', then '.join(served.answered_by)}."
        if len(served.hosts) > 1:
            pin = " The agent's `hosts` pins one." * model.startswith("openrouter/")
            yield f"{model} was served by several hosts: {', '.join(served.hosts)}.{pin}"
        if len(served.reply_formats) > 1:
            formats = ", ".join(served.reply_formats)
            yield f"{model} was asked for its replies in several formats: {formats}."


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in Counter(counts).most_common())

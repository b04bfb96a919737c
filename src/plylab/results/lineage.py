"""How an agent's prompts came to be: each attempt to improve them, and its verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from plylab.core.errors import BadInput
from plylab.core.generations import GateRecord, Screen
from plylab.store.queries.lineage import read_generations
from plylab.store.server.pool import Database

_IN_PLAY = ("initial", "promoted")


@dataclass(frozen=True, slots=True)
class Generation:
    agent: str
    simulated: bool
    placebo: bool
    number: int
    parent: int | None
    after_round: int
    state: str
    prompts: Mapping[str, Mapping[str, Any]] | None  # by station; None without a challenger
    hash: str | None
    reasoning: str | None
    detail: str | None
    screen: Screen | None
    gate: GateRecord | None
    games_finished: int  # in its gate
    games_set_aside: int
    calls: int
    cost_usd: float | None

    @property
    def gate_games(self) -> int:
        """The games that the gate counted, which are those of whole pairs."""
        return 2 * sum(self.gate["counts"]) if self.gate else 0

    @property
    def gate_points(self) -> float:
        """What the challenger took from them."""
        counts = self.gate["counts"] if self.gate else []
        return sum(halves * pairs for halves, pairs in enumerate(counts)) / 2

    def to_json(self) -> dict[str, Any]:
        """Everything but the prompts."""
        score = {"games": self.gate_games, "points": self.gate_points}
        return {
            "agent": self.agent,
            "generation": self.number,
            "parent": self.parent,
            "after_round": self.after_round,
            "state": self.state,
            "detail": self.detail,
            "simulated": self.simulated,
            "placebo": self.placebo,
            "hash": self.hash,
            "reasoning": self.reasoning,
            "screen": self.screen,
            "gate": self.gate and {**self.gate, **score},
            "games_finished": self.games_finished,
            "games_set_aside": self.games_set_aside,
            "calls": self.calls,
            "cost_usd": self.cost_usd,
        }


async def load_generations(db: Database, experiment_id: int) -> tuple[Generation, ...]:
    """Agent by agent, oldest first."""
    generations = []
    for row in await read_generations(db, experiment_id):
        values = dict(row)
        values["cost_usd"] = None if values.pop("unpriced_calls") else float(row["cost_usd"])
        generations.append(Generation(**values))
    return tuple(generations)


def lineages(generations: Sequence[Generation], agent: str | None) -> list[list[Generation]]:
    """The named agent's generations. Without a name, those of every agent that has evolved.

    While none has, every agent that has prompts is meant.
    """
    by_agent: dict[str, list[Generation]] = {}
    for generation in generations:
        by_agent.setdefault(generation.agent, []).append(generation)
    if not by_agent:
        raise BadInput("This experiment has no stored prompts. Give an agent evolution = true.")
    if agent is None:
        return [line for line in by_agent.values() if len(line) > 1] or list(by_agent.values())
    if agent not in by_agent:
        names = ", ".join(map(repr, by_agent))
        raise BadInput(f"No agent named {agent!r} has stored prompts. Name one of {names}.")
    return [by_agent[agent]]


def only_lineage(generations: Sequence[Generation], agent: str | None) -> list[Generation]:
    found = lineages(generations, agent)
    if len(found) > 1:
        raise BadInput(f"Name the agent: {', '.join(repr(line[0].agent) for line in found)}.")
    return found[0]


def in_play(lineage: Sequence[Generation]) -> Generation:
    """The generation that the agent's next tournament game would use."""
    return next((each for each in reversed(lineage) if each.state in _IN_PLAY), lineage[0])


def numbered(lineage: Sequence[Generation], number: int) -> Generation:
    for generation in lineage:
        if generation.number == number:
            return generation
    raise BadInput(
        f"{lineage[0].agent!r} has no generation {number}. "
        f"Choose from {lineage[0].number} to {lineage[-1].number}."
    )


def prompts_of(generation: Generation) -> Mapping[str, Mapping[str, Any]]:
    if generation.prompts is None:
        raise BadInput(
            f"Generation {generation.number} of {generation.agent!r} has no prompts "
            f"({generation.state.replace('_', ' ')}). `plylab prompts show` lists the others."
        )
    return generation.prompts

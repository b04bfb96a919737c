"""What the operator's file offers to visitors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from plylab.agent.spec import AgentSpec
from plylab.core.arena import ArenaSpec
from plylab.llm.choice import ModelChoice


@dataclass(frozen=True, slots=True)
class ArenaSetup:
    """Visitors' games and spending belong to one experiment, of kind "arena".

    `model_of(agent, price)` checks an agent's settings against its model, and raises `BadInput`
    for one that it rejects. `elo_range` is None when Stockfish is missing or not on offer.
    """

    experiment_id: int
    arena: ArenaSpec
    agents: Mapping[str, AgentSpec]
    agent_ids: Mapping[str, int]
    model_of: Callable[[AgentSpec, Mapping[str, float] | None], ModelChoice | None]
    elo_range: tuple[int, int] | None

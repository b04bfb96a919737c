"""Which class plays for each kind of agent, in a game and in its replay alike."""

from collections.abc import Callable
from typing import assert_never

from plylab.core.player import Player, Turn
from plylab.pipeline.asking import Interview
from plylab.pipeline.state import Layers
from plylab.players.assisted import Assistance, AssistedPlayer
from plylab.players.guarded import GuardedPlayer
from plylab.players.random import RandomPlayer
from plylab.players.spec import AgentSpec


def new_player(
    spec: AgentSpec,
    interview_for: Callable[[Turn], Interview],
    layers: Layers | None,
    assistance: Assistance | None,
    first_candidate_at_cap: bool,
) -> Player:
    """`interview_for` is the way to the agent's model, if it has one.

    A pipeline needs its `layers`, and an assisted player its `assistance`.
    """
    match spec.player:
        case "random":
            return RandomPlayer()
        case "guarded":
            return GuardedPlayer(
                interview_for, spec.legal_moves, spec.constrain_moves, spec.captures
            )
        case "assisted":
            assert assistance is not None
            return AssistedPlayer(interview_for, assistance, spec.legal_moves, spec.constrain_moves)
        case "pipeline":
            # LangGraph takes seconds to import, and only this player needs it.
            from plylab.players.pipeline import PipelinePlayer

            assert layers is not None
            return PipelinePlayer(layers, interview_for, first_candidate_at_cap)
        case "engine":
            raise ValueError("an engine's processes outlive a game, so the roster keeps its player")
        case _:
            assert_never(spec.player)

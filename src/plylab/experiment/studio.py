"""The pipeline as LangGraph Studio opens it: give it a `fen`, and the simulated model moves."""

from itertools import count
from typing import Any

import chess
from langgraph.graph import StateGraph

# Before Python 3.12, Studio can draw a form only from this TypedDict.
from typing_extensions import TypedDict

from plylab.agent import Context, OutOfTries
from plylab.agent.spec import AgentSpec
from plylab.agent.steps import Step
from plylab.experiment.dry import DryRunner, turn_at
from plylab.pipeline.graph import in_a_line, run_station

_AGENT = AgentSpec.model_validate({"name": "studio", "model": "sim/club", "tools": ["book"]})


class Position(TypedDict, total=False):
    fen: str


class Thread(Position, total=False):
    """What the stations pass on, as JSON, since a thread keeps it between them."""

    notes: list[str]
    candidates: list[Any]
    scratch: dict[str, Any]
    verdict: dict[str, str] | None


def _node_at(place: int) -> Any:
    async def node(thread: Thread) -> Thread:
        turn = turn_at(thread.get("fen") or chess.STARTING_FEN)
        ctx = Context(DryRunner.of(_AGENT), turn, count(10 * place))
        # A thread outlives its run, and the last ply's verdict must not settle the next one.
        if place:
            ctx.notes, ctx.candidates = [*thread["notes"]], thread["candidates"]
            ctx.scratch = {**thread["scratch"]}
            if verdict := thread["verdict"]:
                uci = verdict.get("uci")
                ctx.decision = chess.Move.from_uci(uci) if uci else OutOfTries(ctx.tries, [])
        with ctx.recording(Step("studio", False, 0)):
            await run_station(ctx, _AGENT.uses, place)
        key = "uci" if isinstance(ctx.decision, chess.Move) else "forfeit"
        verdict = None if ctx.decision is None else {key: str(ctx.decision)}
        return Thread(
            notes=ctx.notes, candidates=ctx.candidates, scratch=ctx.scratch, verdict=verdict
        )

    return node


graph = in_a_line(
    StateGraph(Thread, input_schema=Position), tuple(use.name for use in _AGENT.uses), _node_at
)

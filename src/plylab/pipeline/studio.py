"""The graph as LangGraph Studio opens it: give it a `fen`, and the simulated model moves."""

from dataclasses import asdict
from typing import Any

import chess
from langchain_core.runnables import RunnableConfig
from langgraph.graph import StateGraph
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from plylab.core.calls import Answer
from plylab.core.player import StationRecord, Turn
from plylab.core.rejection import Rejection
from plylab.llm import sim
from plylab.llm.model import Request
from plylab.llm.voice import Question
from plylab.pipeline.asking import Interview
from plylab.pipeline.graph import build
from plylab.pipeline.prompts import shipped
from plylab.pipeline.state import Kit, Layers, PlyState
from plylab.pipeline.tools.book import Book
from plylab.pipeline.tools.spec import ToolsSpec
from plylab.pipeline.tools.toolbox import GameTools


class _SimulatedVoice:
    async def ask(self, question: Question) -> Answer:
        request = Request(question.system, question.user, 2000, question.schema, question.seed)
        return Answer(sim.answer("club", request).text)


class _EmptyHall:
    """Studio shows the stations itself."""

    def saw(self, ply: int, record: StationRecord) -> None:
        pass

    async def wait_on(self, ply: int, station: str) -> None:
        pass


_LAYERS = Layers(
    {name: shipped(name) for name in ("plan", "candidates", "reflect")},
    opponent="",
    tools=GameTools(Book(ToolsSpec().book_plies)),
)


def _kit(state: PlyState, _runtime: Runtime[Any]) -> Kit:
    board = chess.Board(state.get("fen") or chess.STARTING_FEN)
    if not board.is_valid() or not any(board.legal_moves):
        raise ValueError("Give the FEN of a legal position in which there is a move to play.")
    return Kit(_LAYERS, Interview(Turn(board, (), 0), _SimulatedVoice(), _EmptyHall(), tries=3))


# Before Python 3.12, Studio can draw a form only from the TypedDict of typing_extensions.
class Position(TypedDict, total=False):
    fen: str


class Thread(Position, total=False):
    """`PlyState` as a thread keeps it: JSON, in which None stands for a key that is not set."""

    legal: list[str]
    briefing: list[str]
    candidates: list[dict[str, Any]] | None
    rejections: list[dict[str, Any]] | None
    verdict: dict[str, Any] | None


def _on_thread(name: str, station: Any) -> Any:
    # A thread outlives its run, and the last ply's verdict must not settle the next one.
    stale = dict.fromkeys(("candidates", "rejections", "verdict") if name == "observe" else ())

    async def node(thread: Thread, config: RunnableConfig) -> dict[str, Any]:
        state = {key: value for key, value in {**thread, **stale}.items() if value is not None}
        if rows := thread.get("rejections"):
            state["rejections"] = [Rejection(**row) for row in rows]
        update = {**stale, **await station.ainvoke(state, config)}
        if update.get("rejections"):
            update["rejections"] = [asdict(rejection) for rejection in update["rejections"]]
        return update

    return node


def _for_threads() -> Any:
    """The graph that games are played with, fit to be run again and again on one thread."""
    played = build(_kit).builder
    shown = StateGraph(Thread, input_schema=Position)
    for name, spec in played.nodes.items():
        shown.add_node(name, _on_thread(name, spec.runnable))
    for edge in played.edges:
        shown.add_edge(*edge)
    return shown.compile(name="ply")


graph = _for_threads()

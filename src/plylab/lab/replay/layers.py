"""Memory and tools that give what they gave in one recorded turn."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import chess

from plylab.core.lessons import Lesson
from plylab.lab.replay.differences import Differs
from plylab.memory.slice import Recall, Slice
from plylab.pipeline.tools import tablebase, theory
from plylab.pipeline.tools.book import Advice, Book
from plylab.pipeline.tools.engine import in_words
from plylab.pipeline.tools.toolbox import GameTools
from plylab.players.assisted import Assistance
from plylab.store.lookups import ToolUse

Outputs = Mapping[str, Mapping[str, Any]]  # by station


class RecordedMemory(Slice):
    """The recorded choice of lessons, in the words that those lessons have now."""

    def __init__(
        self,
        outputs: Outputs,
        lessons: Mapping[tuple[int, int], Lesson],
        agent_id: int,
        placebo: bool,
    ) -> None:
        self._outputs = outputs
        self._lessons = lessons
        self._agent_id = agent_id
        self._placebo = placebo

    def about_opponent(self, opponent: str) -> list[Recall]:
        return self._recorded("recall_opponent")

    def about_position(self, board: chess.Board, opponent: str) -> list[Recall]:
        return self._recorded("recall_position")

    def _recorded(self, station: str) -> list[Recall]:
        output, recalls = self._outputs.get(station, {}), []
        columns = (output.get(key, []) for key in ("lessons", "matches", "times"))
        for lesson_id, match, times in zip(*columns, strict=True):
            lesson = self._lessons.get((self._agent_id, lesson_id))
            if lesson is None:
                raise Differs(
                    f"{station} recalled lesson {lesson_id!r}, which the agent did not have"
                )
            recalls.append(Recall(lesson, match, times, self._placebo))
        return recalls


_SILENCE = Advice("", [], {"moves": []})


@dataclass(frozen=True, slots=True)
class _Book(Book):
    advice: Advice = _SILENCE

    async def look_up(self, board: chess.Board, *, left: bool) -> Advice:
        return self.advice


@dataclass(frozen=True, slots=True)
class _Tablebase(tablebase.Tablebase):
    advice: Advice | None = None

    async def look_up(self, board: chess.Board) -> Advice | None:
        return self.advice


@dataclass(frozen=True, slots=True)
class _Theory:
    advice: Advice | None

    async def look_up(self, board: chess.Board) -> Advice | None:
        return self.advice


@dataclass(frozen=True, slots=True)
class _Tools(GameTools):
    engine_advice: Advice | None = None

    async def check(self, board: chess.Board, moves: Sequence[chess.Move]) -> Advice | None:
        return self.engine_advice


@dataclass(slots=True)
class RecordedAssistance(Assistance):
    """`given` is the station's recorded input, which has the engine's lines."""

    given: Mapping[str, Any] = field(default_factory=dict)

    async def analyse(self, board: chess.Board) -> tuple[Sequence[str], Mapping[str, Any]]:
        return [in_words(row) for row in self.given.get("lines", [])], {}


def recorded_tools(names: Collection[str], book_plies: int, outputs: Outputs) -> GameTools | None:
    """Advice from a tool that the agent does not have is withheld, and so shows as a mismatch."""
    if not names:
        return None
    research, verify = outputs.get("research", {}), outputs.get("verify", {})
    # The lines of the book, the tablebase and theory are stored as one list, in that order.
    stored = research.get("notes", [])
    theory_at = len(stored) - theory.line_count(research.get("theory", {}))
    ending_at = theory_at - tablebase.line_count(research.get("tablebase", {}))

    def advice(tool: str, output: Mapping[str, Any], lines: Sequence[str]) -> Advice | None:
        return Advice("", lines, output[tool]) if tool in names and tool in output else None

    book = _Book(book_plies, advice=advice("book", research, stored[:ending_at]) or _SILENCE)
    return _Tools(
        book=book if "book" in names else None,
        tablebase=_Tablebase(
            None, None, advice("tablebase", research, stored[ending_at:theory_at])
        ),
        use=ToolUse(left_book="left_book" not in research, engine_checks=0),
        theory=_Theory(advice("theory", research, stored[theory_at:])),
        engine_advice=advice("engine", verify, verify.get("notes", [])),
    )

"""The replay form of an agent: its own components, fed from the record and held to it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import chess
from asyncpg import Record

from plylab.agent.runner import Runner
from plylab.agent.steps import Step
from plylab.core.calls import Answer
from plylab.core.errors import SetAside
from plylab.core.lessons import Lesson
from plylab.core.player import Decision, Forfeit, Turn
from plylab.core.replies.placeholders import is_placeholder, placeholders_kept
from plylab.lab.replay.answers import RecordedAnswers
from plylab.lab.replay.differences import Differs, require_same
from plylab.llm.client import Question
from plylab.store.play.transcripts import Row
from plylab.store.queries.replay import GameRecord

# Far more combinations of duplicate answers than any run leaves for one ply.
MOST_WAYS = 256


class RecordEnds(Exception):
    """No turn is recorded for this ply."""


@dataclass(kw_only=True)
class ReplayRunner(Runner):
    """Raises `Differs` rather than decide anything but what was recorded."""

    record: GameRecord
    agent_id: int
    requests: int = 0  # rebuilt, and found in the record
    _steps: Mapping[str, Row] = field(default_factory=dict)
    _answers: RecordedAnswers = field(default_factory=lambda: RecordedAnswers([], False))

    async def ask(self, question: Question, model: str | None, step: Step) -> Answer:
        return self._answers.to(question)

    async def engine_move(self, turn: Turn) -> chess.Move:
        recorded = self.record.moves.get(turn.ply)
        if recorded is None:
            raise Differs("the engine's move is not recorded")
        move = chess.Move.from_uci(recorded["uci"])
        if not turn.board.is_legal(move):
            raise Differs(f"the engine's recorded move {move.uci()} is illegal")
        return move

    def replayed(self, step: str) -> Mapping[str, Any]:
        return self._steps.get(step, {"input": {}, "output": {}})

    def step_at(self, place: str) -> str | None:
        found = (name for name, step in self._steps.items() if step["input"].get("place") == place)
        return next(found, None)

    async def read_recorded(self, stored: Mapping[str, Any], key: str) -> str:
        if key not in stored["output"].get("recorded", {}):
            raise Differs(f"no result of {key!r} is recorded")
        return str(stored["output"]["recorded"][key])

    def lesson(self, step: str, number: int) -> Lesson:
        if (self.agent_id, number) not in self.record.lessons:
            raise Differs(f"{step} recalled lesson {number!r}, which the agent did not have")
        return self.record.lessons[self.agent_id, number]

    async def decide(self, turn: Turn) -> Decision | Forfeit:
        recorded, move = self.record.turns.get(turn.ply), self.record.moves.get(turn.ply)
        if recorded is None:
            raise RecordEnds
        require_same("the agent to move", recorded["agent_id"], self.agent_id)
        self._steps = {step["station"]: step for step in recorded["stations"]}
        calls = [c for c in self.record.calls.get(turn.ply, []) if c["agent_id"] == self.agent_id]
        self._answers = RecordedAnswers(calls, move is not None and move["source"] == "capped")
        outputs = {name: step["output"] for name, step in self._steps.items()}
        copied = not self.agent.code and _holds_placeholder(
            [{"reason": recorded["rationale"]}, *outputs.values()]
        )
        problems, state = [], self.state
        for _ in range(MOST_WAYS):
            try:
                self.state = state
                with placeholders_kept(copied):
                    outcome = await super().decide(turn)
                _hold_to(recorded, move, outputs, outcome)
            except (Differs, SetAside) as problem:
                problems.append(str(problem))
                if not self._answers.another_way():
                    break
            else:
                self.requests += self._answers.asked
                return outcome
        raise Differs(problems[0])


def _holds_placeholder(stored: Any, key: str = "") -> bool:
    """True if the stored turn took a placeholder for a plan or a reason."""
    if isinstance(stored, Mapping):
        return any(_holds_placeholder(value, name) for name, value in stored.items())
    if isinstance(stored, list):
        return any(_holds_placeholder(item) for item in stored)
    return (
        key in ("plan", "strategy", "reason") and isinstance(stored, str) and is_placeholder(stored)
    )


def _hold_to(
    turn: Row, move: Record | None, outputs: Mapping[str, Any], outcome: Decision | Forfeit
) -> None:
    played = outcome.move.uci() if isinstance(outcome, Decision) else "a forfeit"
    require_same("the move", move["uci"] if move else "a forfeit", played)
    require_same("the number of rejected answers", turn["rejected"], outcome.rejected)
    # Steps that ran side by side may have ended in any order.
    steps = sorted(step.station for step in outcome.stations)
    require_same("the list of stations", sorted(outputs), steps)
    for step in outcome.stations:
        as_stored = json.loads(json.dumps(step.output))
        require_same(f"the output of {step.station}", outputs[step.station], as_stored)
    if isinstance(outcome, Decision):
        require_same("the rationale", turn["rationale"], outcome.rationale)
        require_same("whether the move was loosely written", turn["loose"], outcome.loose)

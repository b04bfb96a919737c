"""An agent's own player, fed from the record and held to it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import chess
from asyncpg import Record

from plylab.core.errors import SetAside
from plylab.core.player import Decision, Forfeit, NoAudience, Player, Turn
from plylab.core.replies.placeholders import is_placeholder, placeholders_kept
from plylab.lab.replay.differences import Differs, require_same
from plylab.lab.replay.layers import Outputs, RecordedAssistance, RecordedMemory, recorded_tools
from plylab.lab.replay.voice import RecordedVoice
from plylab.lab.spec import ExperimentSpec
from plylab.pipeline.asking import Interview
from plylab.pipeline.prompts import from_stored
from plylab.pipeline.state import Layers
from plylab.pipeline.talk import TableTalk
from plylab.pipeline.tools.engine import Engine
from plylab.players.fallback import WithRandomFallback
from plylab.players.kinds import new_player
from plylab.players.spec import AgentSpec
from plylab.store.replay import GameRecord
from plylab.store.transcripts import Row

# Far more combinations of duplicate answers than any run leaves for one ply.
MOST_WAYS = 256


class RecordEnds(Exception):
    """No turn is recorded for this ply."""


@dataclass(slots=True)
class Understudy:
    """Raises `Differs` rather than decide anything but what was recorded."""

    spec: ExperimentSpec
    record: GameRecord
    agent_id: int
    agent: AgentSpec
    opponent: AgentSpec
    prompts: Mapping[str, Any] | None
    requests: int = 0  # rebuilt, and found in the record
    _strategy: str | None = None  # the last that an assisted player stated

    async def decide(self, turn: Turn) -> Decision | Forfeit:
        recorded, move = self.record.turns.get(turn.ply), self.record.moves.get(turn.ply)
        if recorded is None:
            raise RecordEnds
        require_same("the agent to move", recorded["agent_id"], self.agent_id)
        if self.agent.player == "engine":
            return _engines_move(turn, move)
        outputs = {station["station"]: station["output"] for station in recorded["stations"]}
        calls = [c for c in self.record.calls.get(turn.ply, []) if c["agent_id"] == self.agent_id]
        voice = RecordedVoice(calls, capped=move is not None and move["source"] == "capped")
        problems = []
        copied = _holds_placeholder([{"reason": recorded["rationale"]}, *outputs.values()])
        for _ in range(MOST_WAYS):
            try:
                with placeholders_kept(copied):
                    outcome = await self._player(voice, recorded["stations"], outputs).decide(turn)
                _hold_to(recorded, move, outputs, outcome)
            except (Differs, SetAside) as problem:
                problems.append(str(problem))
                if not voice.another_way():
                    break
            else:
                self.requests += voice.asked
                self._strategy = outputs.get("assisted", {}).get("strategy") or self._strategy
                return outcome
        raise Differs(problems[0])

    def _player(self, voice: RecordedVoice, stations: Sequence[Any], outputs: Outputs) -> Player:
        def interview_for(turn: Turn) -> Interview:
            talk = TableTalk(self.spec.talk_chars, False) if self.spec.table_talk else None
            return Interview(turn, voice, NoAudience(), self.spec.tries, talk)

        layers = self._layers(outputs) if self.agent.player == "pipeline" else None
        given = stations[0]["input"] if stations else {}
        aid = RecordedAssistance(Engine(self.spec.tools, None, None), self._strategy, given)
        # `at_cap` may have changed since. The voice reaches a cap only where one is recorded.
        player = new_player(self.agent, interview_for, layers, aid, first_candidate_at_cap=True)
        return WithRandomFallback(player) if self.spec.out_of_tries == "random" else player

    def _layers(self, outputs: Outputs) -> Layers:
        if self.prompts is None:
            raise Differs("the game's prompts are not recorded")
        agent = self.agent
        memory = RecordedMemory(outputs, self.record.lessons, self.agent_id, agent.memory_placebo)
        return Layers(
            prompts=from_stored(self.prompts),
            opponent=self.spec.known_as(self.opponent),
            memory=memory if agent.memory else None,
            tools=recorded_tools(agent.tools, self.spec.tools.book_plies, outputs),
            constrain_moves=agent.constrain_moves,
        )


def _holds_placeholder(stored: Any, key: str = "") -> bool:
    """True if the stored turn took a placeholder for a plan or a reason."""
    if isinstance(stored, Mapping):
        return any(_holds_placeholder(value, name) for name, value in stored.items())
    if isinstance(stored, list):
        return any(_holds_placeholder(item) for item in stored)
    return (
        key in ("plan", "strategy", "reason") and isinstance(stored, str) and is_placeholder(stored)
    )


def _engines_move(turn: Turn, recorded: Record | None) -> Decision:
    if recorded is None:
        raise Differs("the engine's move is not recorded")
    move = chess.Move.from_uci(recorded["uci"])
    if not turn.board.is_legal(move):
        raise Differs(f"the engine's recorded move {move.uci()} is illegal")
    return Decision(move)


def _hold_to(turn: Row, move: Record | None, outputs: Outputs, outcome: Decision | Forfeit) -> None:
    played = outcome.move.uci() if isinstance(outcome, Decision) else "a forfeit"
    require_same("the move", move["uci"] if move else "a forfeit", played)
    require_same("the number of rejected answers", turn["rejected"], outcome.rejected)
    require_same("the list of stations", list(outputs), [s.station for s in outcome.stations])
    for station in outcome.stations:
        as_stored = json.loads(json.dumps(station.output))
        require_same(f"the output of {station.station}", outputs[station.station], as_stored)
    if isinstance(outcome, Decision):
        require_same("the rationale", turn["rationale"], outcome.rationale)
        require_same("whether the move was loosely written", turn["loose"], outcome.loose)

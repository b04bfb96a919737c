"""Telling viewers what the players of one game are thinking."""

from dataclasses import dataclass, field
from typing import Any

from plylab.core.events import Event
from plylab.core.player import StationRecord
from plylab.store.play.games import Game
from plylab.store.play.journal import Entry, Journal


@dataclass(slots=True)
class Commentary:
    """The `Audience` of one agent in one game. A `discreet` one says nothing of its thoughts."""

    journal: Journal
    game: Game
    agent_id: int
    agent: str
    discreet: bool = False
    _unannounced: list[dict[str, Any]] = field(default_factory=list)

    def saw(self, ply: int, record: StationRecord) -> None:
        summary = "" if self.discreet else record.summary
        self._unannounced.append(
            {"station": record.station, "summary": summary, "elapsed_ms": record.elapsed_ms}
        )

    async def wait_on(self, ply: int, station: str) -> None:
        await self.journal.write(Entry(self.game, [self._event(ply, station)]))

    def closing_remarks(self, ply: int) -> list[Event]:
        """What is still unannounced, to be stored with the move."""
        return [self._event(ply, None)] if self._unannounced else []

    def _event(self, ply: int, running: str | None) -> Event:
        done, self._unannounced = self._unannounced, []
        who = {"agent_id": self.agent_id, "agent": self.agent}
        return Event("chess_reasoning", {"ply": ply, **who, "done": done, "station": running})

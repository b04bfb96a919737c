"""An agent's model, as a player or a debrief asks it things."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from plylab.core.calls import Answer, Ledger
from plylab.llm.metering import Meter, Purpose
from plylab.llm.model import Request


@dataclass(frozen=True, slots=True)
class Question:
    station: str
    ply: int | None
    system: str
    user: str
    schema: Mapping[str, Any] | None
    seed: int
    tools: Mapping[str, str] = field(default_factory=dict)


class Voice(Protocol):
    async def ask(self, question: Question) -> Answer:
        """The model's answer, which is cut off only if the most room on offer was too little."""


@dataclass(frozen=True, slots=True)
class MeteredVoice:
    meter: Meter
    ledger: Ledger
    agent_id: int

    async def ask(self, question: Question) -> Answer:
        room = self.meter.choice.max_tokens
        request = Request(
            question.system, question.user, room, question.schema, question.seed, question.tools
        )
        purpose = Purpose(self.agent_id, question.station, question.ply)
        return await self.meter.ask(request, purpose, self.ledger)

"""An agent's model, as a player or a debrief asks it things."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from plylab.core.calls import Answer, Ledger
from plylab.llm.conversation import Message
from plylab.llm.metering import Meter, Purpose
from plylab.llm.model import Request
from plylab.llm.tool_calls import Tool


@dataclass(frozen=True, slots=True)
class Question:
    station: str
    ply: int | None
    system: str
    user: str
    schema: Mapping[str, Any] | None
    seed: int
    tools: Mapping[str, Tool] = field(default_factory=dict)
    messages: Sequence[Message] = ()
    image: bytes | None = None

    def request(self, max_tokens: int) -> Request:
        return Request(
            self.system,
            self.user,
            max_tokens,
            self.schema,
            self.seed,
            self.tools,
            messages=self.messages,
            image=self.image,
        )


class ModelClient(Protocol):
    async def ask(self, question: Question) -> Answer:
        """The model's answer, which is cut off only if the most room on offer was too little."""


@dataclass(frozen=True, slots=True)
class MeteredClient:
    meter: Meter
    ledger: Ledger
    agent_id: int

    async def ask(self, question: Question) -> Answer:
        request = question.request(self.meter.choice.max_tokens)
        purpose = Purpose(self.agent_id, question.station, question.ply)
        return await self.meter.ask(request, purpose, self.ledger)

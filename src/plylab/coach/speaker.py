"""The coach's model, for one question."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from plylab.agent.prompts import shipped
from plylab.core.calls import Answer
from plylab.core.errors import Paused
from plylab.llm.client import MeteredClient, Question
from plylab.llm.tool_calls import Tool

NO_MODEL = "The coach has no model. Give it a file that names one, with --config."

_ABOUT_TOOLS = re.compile(r"\btools?\b|tool.(use|call|choice)|function.call", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Speaker:
    """`toolless` names the models that cannot call tools, and is shared by all questions."""

    model_client: MeteredClient
    toolless: set[str]

    @property
    def calls_tools(self) -> bool:
        model = self.model_client.meter.choice
        return model.calls_tools and model.name not in self.toolless

    async def ask(self, request: str, tools: Mapping[str, Tool]) -> Answer | None:
        """The reply, or None if the server turned out to refuse tools. Answers are never reused."""
        question = Question(
            "coach", None, shipped("coach").text, request, None, secrets.randbits(63), tools
        )
        try:
            return await self.model_client.ask(question)
        except Paused as error:
            if not tools or error.passing or not _ABOUT_TOOLS.search(str(error)):
                raise
            self.toolless.add(self.model_client.meter.choice.name)
            return None

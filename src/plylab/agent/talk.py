"""Table talk: a remark and a line of narration, asked for in the same call as the move.

It is for spectators. No player is ever sent another's.
"""

from dataclasses import dataclass, replace

from plylab.agent.prompts import Prompt, shipped
from plylab.agent.schemas import Schema
from plylab.core.player import Talk
from plylab.core.quoting import one_line
from plylab.core.read_notes import read_texts

_KEYS = ("remark", "narration")


@dataclass(frozen=True, slots=True)
class TableTalk:
    """One player's voice at the table. `engine_informed` if it is shown evaluations."""

    chars: int
    engine_informed: bool

    def invite(self, prompt: Prompt, schema: Schema) -> tuple[Prompt, Schema]:
        invitation = shipped("talk").text.replace("{chars}", str(self.chars))
        return replace(prompt, reply=f"{prompt.reply}\n\n{invitation}"), schema | {
            "properties": schema["properties"] | {key: {"type": "string"} for key in _KEYS},
            "required": [*schema["required"], *_KEYS],
        }

    def heard_in(self, reply: str) -> Talk | None:
        texts = read_texts(reply, _KEYS)
        remark, narration = (one_line(texts.get(key, ""), self.chars) for key in _KEYS)
        return Talk(remark, narration, self.engine_informed) if remark or narration else None

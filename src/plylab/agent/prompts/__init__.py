"""The prompts: named, versioned data, in the TOML files beside this one.

A prompt is the stable part of a request, so it goes first and holds nothing about the game.
"""

import hashlib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any


@dataclass(frozen=True, slots=True)
class Prompt:
    """`instructions` say how to think. `reply` fixes the form of the answer, or `free` in prose."""

    name: str
    version: int
    instructions: str
    reply: str
    free: str = ""

    @property
    def text(self) -> str:
        return f"{self.instructions}\n\n{self.reply}" if self.reply else self.instructions

    def __str__(self) -> str:
        return self.text

    @property
    def used(self) -> dict[str, Any]:
        """Its name and version, for a step's input."""
        return {"prompt": self.name, "version": self.version}

    def in_prose(self) -> "Prompt":
        return replace(self, reply=self.free or self.reply)

    @staticmethod
    def for_a_move(system: "str | Prompt | None") -> "Prompt":
        """These instructions, with the usual form of a reply that names one move."""
        usual = shipped("guarded")
        words = system.instructions if isinstance(system, Prompt) else system
        return replace(usual, instructions=words or usual.instructions)


@cache
def shipped(name: str) -> Prompt:
    data = tomllib.loads(files(__name__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))
    texts = (data.get(key, "").strip() for key in ("instructions", "reply", "free"))
    return Prompt(name, data["version"], *texts)


PromptSet = Mapping[str, Prompt]


def to_stored(prompts: PromptSet) -> dict[str, dict[str, Any]]:
    return {
        name: {"instructions": p.instructions, "reply": p.reply, "version": p.version}
        for name, p in prompts.items()
    }


def with_stored(prompts: PromptSet, stored: Mapping[str, Mapping[str, Any]] | None) -> PromptSet:
    """The prompts, each in its stored words if it has any."""
    return {name: replace(p, **(stored or {}).get(name, {})) for name, p in prompts.items()}


def hash_of(prompts: PromptSet) -> str:
    """Equal exactly when the model is sent the same words."""
    texts = "\0".join(prompt.text for prompt in prompts.values())
    return hashlib.sha256(texts.encode()).hexdigest()[:16]

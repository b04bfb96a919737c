"""What passes from station to station, and what the stations work with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict

from plylab.core.player import StationRecord
from plylab.core.rejection import Rejection
from plylab.memory.slice import Slice
from plylab.pipeline.asking import Interview
from plylab.pipeline.prompts import Prompt
from plylab.pipeline.tools.toolbox import GameTools


class Proposed(TypedDict):
    uci: str
    san: str
    reason: str


class Verdict(TypedDict, total=False):
    """Either a move, in `uci`, or the reason for a `forfeit`."""

    uci: str
    reason: str
    loose: bool
    forced: bool
    forfeit: str


class PlyState(TypedDict, total=False):
    """Plain data only, so that Studio can show and checkpoint it."""

    fen: str
    legal: list[str]
    briefing: list[str]  # the sections of the next request; each station may add its own
    advised: bool  # the book or the tablebase has moves for this position
    candidates: list[Proposed]
    rejections: list[Rejection]
    verdict: Verdict  # once it is set, the stations up to `commit` have nothing to do


@dataclass(frozen=True, slots=True)
class Layers:
    """What one agent brings to one game. A layer that is off is None or False."""

    prompts: Mapping[str, Prompt]
    opponent: str
    memory: Slice | None = None
    tools: GameTools | None = None
    constrain_moves: bool = False


@dataclass(slots=True)
class Kit:
    """The graph's context for one ply."""

    layers: Layers
    interview: Interview
    records: list[StationRecord] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Work:
    """What a station did: its addition to the state, and the account of it that is stored."""

    summary: str
    update: PlyState = field(default_factory=lambda: PlyState())
    input: Mapping[str, Any] = field(default_factory=dict)
    output: Mapping[str, Any] = field(default_factory=dict)
    hits: int | None = None


OFF = Work("off")


def request_text(state: PlyState) -> str:
    return "\n\n".join(state["briefing"])


def briefed(state: PlyState, *lines: str) -> PlyState:
    """An update that adds a section to the requests of the later stations."""
    return {"briefing": [*state["briefing"], "\n".join(lines)]}


def prompt_used(prompt: Prompt) -> dict[str, Any]:
    return {"prompt": prompt.name, "version": prompt.version}

"""Plylab measures, in chess, what a prompt, a station or a whole agent adds to a language model.

The names in `__all__` are the public Python interface. They load on first use, which keeps
`plylab --help` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plylab import agent, analysis
    from plylab.agent import (
        Context,
        FinishedGame,
        Lesson,
        Memory,
        OutOfTries,
        player,
        station,
        tool,
    )
    from plylab.api import connect, plan, run
    from plylab.core.read_move import read_move
    from plylab.core.rejection import Rejection

__all__ = [
    "Context",
    "FinishedGame",
    "Lesson",
    "Memory",
    "OutOfTries",
    "Rejection",
    "agent",
    "analysis",
    "connect",
    "plan",
    "player",
    "read_move",
    "run",
    "station",
    "tool",
]

_HOMES = {
    **dict.fromkeys(("connect", "plan", "run"), "plylab.api"),
    "Rejection": "plylab.core.rejection",
    "read_move": "plylab.core.read_move",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("agent", "analysis"):
            return import_module(f"plylab.{name}")
        if name in __all__:
            return getattr(import_module(_HOMES.get(name, "plylab.agent")), name)
        raise AttributeError(f"module 'plylab' has no attribute {name!r}")

"""A game as statistics see it."""

from collections.abc import Hashable
from typing import NamedTuple


class Result(NamedTuple):
    """`points` are White's, or None for a game that was set aside and could have gone either way.

    The two games of a `pair` are one observation. Games with one `opening` may rise and fall
    together. None means that the game shares neither with any other.
    """

    white: str
    black: str
    points: float | None
    pair: Hashable = None
    opening: Hashable = None

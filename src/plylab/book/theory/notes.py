"""Notes on opening positions, and the ones that ship in the package."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import chess

from plylab.book.shipped import data_file, position_key

SHIPPED_SOURCE = "Plylab (model-written)"
SHIPPED_LICENCE = "GPL-3.0-or-later"


@dataclass(frozen=True, slots=True)
class Note:
    """Plain text about the position that `line`, in SAN from the start position, reaches."""

    title: str
    line: tuple[str, ...]
    text: str
    source: str
    licence: str

    def board(self) -> chess.Board:
        """The note's position, with its line on the move stack."""
        board = chess.Board()
        for san in self.line:
            board.push_san(san)
        return board


@cache
def shipped_notes() -> Sequence[Note]:
    return tuple(
        Note(
            note["title"],
            tuple(note["line"].split()),
            " ".join(note["text"].split()),
            SHIPPED_SOURCE,
            SHIPPED_LICENCE,
        )
        for note in tomllib.loads(data_file("theory.toml").decode())["notes"]
    )


@cache
def shipped_by_position() -> Mapping[int, Note]:
    """By `position_key`. No position has two shipped notes."""
    return {position_key(note.board()): note for note in shipped_notes()}

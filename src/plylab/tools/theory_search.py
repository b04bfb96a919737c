"""Find the theory of a position, among the shipped notes and the imported ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import chess

from plylab.book.shipped import position_key
from plylab.book.theory.notes import Note, shipped_by_position
from plylab.store.learning.theory import notes_at_first
from plylab.store.server.pool import Database

MOST_IMPORTED = 5
_START = position_key(chess.Board())


@dataclass(frozen=True, slots=True)
class Theory:
    """The notes of one position, `plies_back` plies before the one that was asked about."""

    notes: Sequence[Note]
    plies_back: int


async def find_theory(db: Database, board: chess.Board, earlier: bool = True) -> Theory | None:
    """The notes of this position, by any move order: the shipped one, then the first imported.

    Failing that, with `earlier`, those of the nearest position on the board's move stack, but
    never of the start position. The board is left untouched.
    """
    plies_back = {position_key(board): 0}
    if earlier:
        walk = board.copy()
        for back in range(1, len(board.move_stack) + 1):
            walk.pop()
            if (key := position_key(walk)) != _START:
                plies_back.setdefault(key, back)
    shipped = shipped_by_position()
    imported = await notes_at_first(db, list(plies_back), MOST_IMPORTED)
    for key, back in plies_back.items():
        notes = [shipped[key]] if key in shipped else []
        notes += [Note(*row[1:]) for row in imported if row.position == key]
        if notes:
            return Theory(tuple(notes), back)
    return None

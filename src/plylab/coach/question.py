"""What the coach is asked, and what it says back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import chess

from plylab.core.errors import BadInput
from plylab.core.quoting import one_line
from plylab.core.read_move import read_move
from plylab.core.rejection import Rejection

MOST_PLIES = 200
LONGEST_QUESTION = 2000


@dataclass(frozen=True, slots=True)
class Exchange:
    """An earlier question of the conversation, asked after `plies` moves of its line."""

    plies: int
    question: str
    answer: str


@dataclass(frozen=True, slots=True)
class Question:
    board: chess.Board
    text: str
    history: Sequence[Exchange] = ()

    def __post_init__(self) -> None:
        if not self.text.strip() or len(self.text) > LONGEST_QUESTION:
            raise BadInput(f"A question needs from 1 to {LONGEST_QUESTION:,} characters.")


@dataclass(frozen=True, slots=True)
class Switches:
    """Each part can be turned off, to measure what it adds."""

    retrieval: bool = True
    earlier: bool = True
    check: bool = True


@dataclass(frozen=True, slots=True)
class Said:
    """One event of an answer. The text of its `piece`s, joined, is the answer.

    status: {"text"}, what the coach is doing. piece: {"text", "lines"}, each line with "start",
    "end", "fens", "ucis" and "sans". notice: {"text"}, something that the reader should know.
    done, always last: {"refused", "tools", "attempts", "dropped", "sources", "simulated"}.
    """

    kind: Literal["status", "piece", "notice", "done"]
    data: Mapping[str, Any]


def board_after(moves: Sequence[str]) -> chess.Board:
    """The position after these moves from the start, in SAN or UCI. Raises `BadInput`."""
    if len(moves) > MOST_PLIES:
        raise BadInput(f"A line can have at most {MOST_PLIES} half-moves.")
    board = chess.Board()
    for written in moves:
        move = read_move(board, written[:20])
        if isinstance(move, Rejection):
            number = f"{board.fullmove_number}{'.' if board.turn else '...'}"
            # The other reasons tell a model how to answer.
            known = move.kind in ("illegal", "ambiguous")
            why = move.reason if known else "write a move like Nf3 or g1f3"
            raise BadInput(f"{number} {one_line(written, 20)} cannot be played: {why}.")
        board.push(move)
    return board

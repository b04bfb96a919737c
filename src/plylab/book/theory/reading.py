"""What the readers of theory files share: limits, and the making of a clean note."""

from dataclasses import dataclass

import chess

from plylab.book.names import opening_name
from plylab.book.theory.notes import Note
from plylab.core.pgn.reader import PgnError
from plylab.core.pgn.replay import written_move
from plylab.core.pgn.words import LONGEST_WORD, meaning
from plylab.core.quoting import one_line, readable

MAX_PLIES = 60
MAX_TEXT = 20_000
MAX_LABEL = 300
TOO_DEEP = f"it lies more than {MAX_PLIES} plies from the start"


@dataclass(frozen=True, slots=True)
class Skipped:
    where: str
    why: str


def moves_in(word: str) -> list[str]:
    """The move in a word of movetext, without its number or marks; none in a bare annotation."""
    return [value for kind, value in meaning(word[:LONGEST_WORD]) if kind == "move"]


def make_note(
    where: str, title: str, movetext: str, text: str, source: str, licence: str
) -> Note | Skipped:
    """Without a title, the note takes the opening's name. Paragraphs become single lines."""
    words = [move for word in movetext.split() for move in moves_in(word)]
    if len(words) > MAX_PLIES:
        return Skipped(where, TOO_DEEP)
    board = chess.Board()
    try:
        line = tuple(board.san_and_push(written_move(board, word, 0)) for word in words)
    except PgnError as error:
        return Skipped(where, error.reason)
    paragraphs = (" ".join(readable(part).split()) for part in text.split("\n\n"))
    text = "\n\n".join(filter(None, paragraphs))
    if not text:
        return Skipped(where, "it has no text")
    if len(text) > MAX_TEXT:
        return Skipped(where, f"its text is over {MAX_TEXT:,} characters. Shorten or split it.")
    if not title.strip():
        name = opening_name(board)
        title = name.name if name else "Opening note"
    title, source, licence = (one_line(label, MAX_LABEL) for label in (title, source, licence))
    return Note(title, line, text, source, licence)

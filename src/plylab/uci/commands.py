"""Reading the commands of the Universal Chess Interface. No line makes it raise."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

import chess

from plylab.core.quoting import one_line

# Room for a game of 20,000 plies.
LONGEST_LINE = 100_000

_SIGNALS = ("uci", "isready", "ucinewgame", "stop", "ponderhit", "quit")
_WORDS = {*_SIGNALS, "position", "go", "setoption", "debug", "register"}
_WHOLE = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]*)?")
_MOVE = re.compile(r"[a-h][1-8][a-h][1-8][qrbn]?")


@dataclass(frozen=True, slots=True)
class Position:
    board: chess.Board = field(default_factory=chess.Board)
    sans: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class BadPosition:
    why: str


@dataclass(frozen=True, slots=True)
class Go:
    """Times are in milliseconds."""

    wtime: int | None = None
    btime: int | None = None
    movetime: int | None = None
    infinite: bool = False
    ponder: bool = False
    searchmoves: tuple[str, ...] = ()

    def allowance_s(self, color: chess.Color, overhead_ms: int) -> float | None:
        """How long this side may think; None for no limit. A tenth of its clock is kept back."""
        clock = self.wtime if color == chess.WHITE else self.btime
        limits = [ms for ms in (self.movetime, clock and 0.9 * clock) if ms is not None]
        return None if self.infinite or not limits else max(0, min(limits) - overhead_ms) / 1000


@dataclass(frozen=True, slots=True)
class SetOption:
    name: str  # in lower case
    value: str


# A command without arguments is its own word.
Command = str | Position | BadPosition | Go | SetOption


def parse(line: str) -> Command | None:
    """None for a line with nothing to do. Unknown words before a command are skipped."""
    words = line[:LONGEST_LINE].replace("\ufeff", " ").split()
    at = next((at for at, word in enumerate(words) if word.lower() in _WORDS), None)
    if at is None:
        return None
    word, rest = words[at].lower(), words[at + 1 :]
    if word == "position":
        if len(line) > LONGEST_LINE:
            return BadPosition(f"the position is over {LONGEST_LINE:,} characters long")
        return _position(rest)
    if word == "go":
        return _go([word.lower() for word in rest])
    if word == "setoption":
        name, value = _split(rest, "value")
        return SetOption(" ".join(name[1:]).lower(), " ".join(value))
    return word if word in _SIGNALS else None


def whole_number(word: str) -> int | None:
    return int(word.partition(".")[0]) if _WHOLE.fullmatch(word) else None


def _split(words: list[str], keyword: str) -> tuple[list[str], list[str]]:
    at = next((at for at, word in enumerate(words) if word.lower() == keyword), len(words))
    return words[:at], words[at + 1 :]


def _position(words: list[str]) -> Position | BadPosition:
    start, moves = _split(words, "moves")
    kind = start[0].lower() if start else ""
    if kind not in ("startpos", "fen"):
        return BadPosition("position needs startpos or fen")
    try:
        board = chess.Board(" ".join(start[1:]) if kind == "fen" else chess.STARTING_FEN)
    except ValueError as error:
        return BadPosition(f"the FEN cannot be read: {one_line(str(error), 200)}")
    # Written out again, it loses castling rights and en passant squares that cannot be used.
    if not (board.is_valid() or (board := chess.Board(board.fen())).is_valid()):
        return BadPosition("the FEN is not a position of standard chess")
    sans = []
    for ply, word in enumerate(moves, 1):
        try:
            move = board.parse_uci(word.lower())
        except ValueError:
            move = chess.Move.null()
        if not move:
            return BadPosition(f"move {ply} of the position, {one_line(word, 20)}, is not legal")
        sans.append(board.san_and_push(move))
    return Position(board, tuple(sans))


def _go(words: list[str]) -> Go:
    after = dict(pairwise(words))
    wtime, btime, movetime = (
        whole_number(after.get(key, "")) for key in ("wtime", "btime", "movetime")
    )
    moves = tuple(filter(_MOVE.fullmatch, _split(words, "searchmoves")[1]))
    return Go(wtime, btime, movetime, "infinite" in words, "ponder" in words, moves)

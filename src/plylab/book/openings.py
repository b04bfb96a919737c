"""The lines that games start from: the shipped set, or a user's book."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from pathlib import Path

import chess

from plylab.book.files import text_files
from plylab.book.shipped import data_file
from plylab.core.errors import BadInput
from plylab.core.pgn.position import read_position
from plylab.core.pgn.reader import PgnError, PgnGame, quoted, read_games
from plylab.core.pgn.replay import start_board, variant, written_move
from plylab.core.rules import ending

MAX_BOOK_BYTES = 32_000_000
MAX_OPENINGS = 250_000

# Lines are checked a batch at a time, which bounds memory and finds a mistake early.
_BATCH = 10_000
_LIKE_A_POSITION = re.compile(r'\s*"?(?:\w+/){3}')
_EVENT = re.compile(r'\[Event "')
_HEAD = 1000  # lines, by which a list of positions is told from PGN
_COLUMN_TITLES = {"fen", "epd"}


@dataclass(frozen=True, slots=True)
class Opening:
    """A valid position and legal UCI moves from it, after which the game is not over."""

    start_fen: str
    moves: tuple[str, ...]


@cache
def balanced_openings() -> Sequence[Opening]:
    """The shipped lines, most played first. No two end in the same position."""
    rows = data_file("balanced.tsv").decode().splitlines()[1:]
    return tuple(Opening(chess.STARTING_FEN, tuple(row.split("\t")[0].split())) for row in rows)


def read_book(path: Path) -> Sequence[Opening]:
    """Every opening of a PGN, EPD or FEN book (plain, gzip or zip), in order, repeats included.

    One bad opening refuses the whole book with a BadInput that names the file and the line.
    """
    with closing(text_files(path, max_bytes=MAX_BOOK_BYTES)) as files:
        _check_count(path, sum(_at_a_glance(file.lines) for file in files))
    openings: list[Opening] = []
    with closing(text_files(path, max_bytes=MAX_BOOK_BYTES)) as files:
        for file in files:
            try:
                openings += islice(_openings(file.lines), MAX_OPENINGS + 1 - len(openings))
            except PgnError as error:
                raise BadInput(f"{file.name}, {error}") from None
            _check_count(path, len(openings))
    if not openings:
        raise BadInput(f"{path} holds no openings. Add PGN games, or one FEN or EPD to a line.")
    return tuple(openings)


def _check_count(path: Path, openings: int) -> None:
    if openings > MAX_OPENINGS:
        raise BadInput(f"{path} has more than {MAX_OPENINGS:,} openings. Use a part of it.")


def _at_a_glance(lines: Iterator[str]) -> int:
    """At least so many openings, counted before any time goes into their positions."""
    head = list(islice(lines, _HEAD))
    begins = _LIKE_A_POSITION if _lists_positions(head) else _EVENT
    return sum(1 for line in chain(head, lines) if begins.match(line))


def _openings(lines: Iterator[str]) -> Iterator[Opening]:
    head = list(islice(lines, _HEAD))
    read = _from_positions if _lists_positions(head) else _from_games
    return read(chain(head, lines))


def _lists_positions(head: Iterable[str]) -> bool:
    for line in filter(_has_content, head):
        if _LIKE_A_POSITION.match(line):
            return True
        if "[" in line or "{" in line:
            break
    return False


def _has_content(line: str) -> bool:
    text = line.strip()
    return bool(text) and not text.startswith(("#", "%", ";", "//"))


def _from_positions(lines: Iterable[str]) -> Iterator[Opening]:
    for number, line in enumerate(lines, 1):
        text = line.strip()
        # A spreadsheet may quote its cells and put a title above the column.
        if text.startswith('"') and text.endswith('"'):
            text = text[1:-1].replace('""', '"')
        if _has_content(text) and text.lower() not in _COLUMN_TITLES:
            board = read_position(text, number)
            _check_playable(board, number)
            yield Opening(board.fen(), ())


def _from_games(lines: Iterable[str]) -> Iterator[Opening]:
    games = read_games(lines)
    while batch := list(islice(games, _BATCH)):
        yield from _replayed(batch)


def _replayed(games: Sequence[PgnGame]) -> list[Opening]:
    """The openings in file order, or the file's first mistake.

    They are played in sorted order, so that moves which lines share are checked only once.
    """
    walk = _Walk()
    openings: dict[int, Opening] = {}
    errors: dict[int, PgnError] = {}
    for at in sorted(range(len(games)), key=lambda at: (_fen_tag(games[at]), games[at].moves)):
        try:
            openings[at] = walk.to(games[at])
        except PgnError as error:
            errors[at] = error
    if errors:
        raise errors[min(errors)]
    return [openings[at] for at in range(len(games))]


class _Walk:
    """One board that goes from line to line, taking back only the moves that differ."""

    def __init__(self) -> None:
        self._fen_tag = ""
        self._start_fen = chess.STARTING_FEN
        self._board = chess.Board()
        self._words: list[str] = []
        self._moves: list[str] = []

    def to(self, game: PgnGame) -> Opening:
        _check_is_opening(game)
        if _fen_tag(game) != self._fen_tag:
            self._board = start_board(game)
            self._fen_tag, self._start_fen = _fen_tag(game), self._board.fen()
            self._words, self._moves = [], []
        board, words, moves = self._board, self._words, self._moves
        shared = 0
        for played, wanted in zip(words, game.moves, strict=False):
            if played != wanted:
                break
            shared += 1
        for _ in range(len(words) - shared):
            board.pop()
        del words[shared:], moves[shared:]
        for word, line in zip(game.moves[shared:], game.move_lines[shared:], strict=True):
            move = written_move(board, word, line)
            board.push(move)
            words.append(word)
            moves.append(_uci(move))
        _check_playable(board, game.move_lines[-1] if words else game.line, after=words[-1:])
        return Opening(self._start_fen, tuple(moves))


@cache
def _uci(move: chess.Move) -> str:
    """One string for each move, however many lines hold it."""
    return move.uci()


def _fen_tag(game: PgnGame) -> str:
    return game.tags.get("FEN", "").strip()


def _check_is_opening(game: PgnGame) -> None:
    if game.error:
        raise game.error
    if name := variant(game):
        raise PgnError(
            game.line, f"the variant {quoted(name)} is not standard chess. Remove the game."
        )
    if not game.moves and not _fen_tag(game):
        raise PgnError(game.line, "the game has no moves and no FEN tag. Add either, or remove it.")


def _check_playable(board: chess.Board, line: int, after: Sequence[str] = ()) -> None:
    if over := ending(board, plies_left=1):
        where = f"after {quoted(after[0])}" if after else "in this position"
        how = over.termination.replace("_", " ")
        raise PgnError(line, f"the game is already over {where} ({how}). Remove this opening.")

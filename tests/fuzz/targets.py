"""Our parsers as fuzz targets: each takes any bytes, and asserts what must hold of the result."""

import json
import tempfile
from collections.abc import Callable, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import chess

from plylab.book.openings import read_book
from plylab.book.theory.files import read_notes
from plylab.book.theory.notes import Note
from plylab.coach.check import MAX_CHARS, check_answer
from plylab.core.errors import BadInput
from plylab.core.quoting import storable
from plylab.core.read_candidates import read_candidates
from plylab.core.read_move import read_choice
from plylab.core.read_notes import read_lessons, read_plan
from plylab.core.rejection import Rejection
from plylab.exchange.pgn_import.games import Skipped, importable_games
from plylab.uci.commands import BadPosition, Go, Position, parse
from tests.support.chess_files import played

TESTS = Path(__file__).parents[1]
SAMPLES = Path(__file__).with_name("samples")

# Between them: castling, en passant, promotion, two knights for one square, and a check.
BOARDS = (
    played(""),
    played("e4 e5 Nf3 Nc6"),
    played("e4 d5 Bb5+"),
    chess.Board("r3k2r/1P6/8/3pP3/8/2N3N1/8/R3K2R w KQkq d6 0 30"),
)


@dataclass(frozen=True)
class Target:
    """`words` are the pieces of its syntax, for a fuzzer to put in and to repeat."""

    check: Callable[[bytes], None]
    seeds: Sequence[bytes]
    words: Sequence[str]
    longest: int = 80_000  # the size at which its time is measured


def _text(data):
    return data.decode(errors="replace")


@contextmanager
def _file(data):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        yield Path(file.name)


def _replayed(board, ucis):
    """Each position in turn, by python-chess's rules alone."""
    for uci in ucis:
        move = chess.Move.from_uci(uci)
        assert move in board.legal_moves or (not move and not board.is_check()), (board, uci)
        yield board.san_and_push(move), board.fen()


def reply(data):
    board, text = BOARDS[sum(data[:1]) % len(BOARDS)].copy(), _text(data[1:])
    before = board.fen()
    choice = read_choice(board, text)
    candidates, rejections = read_candidates(board, text)
    moves = [candidate.move for candidate in candidates]
    assert len(set(moves)) == len(moves)
    assert moves or rejections
    if isinstance(choice, Rejection):
        rejections.append(choice)
    else:
        moves.append(choice.move)
    assert set(moves) <= set(board.legal_moves)
    assert all(each.reason and each.reason.isprintable() for each in rejections)
    assert board.fen() == before
    assert isinstance(read_plan(text), str)
    assert all(lesson.text for lesson in read_lessons(text))
    # Whatever the reason says, a tidy answer means no other move, and coordinates their own.
    move = min(board.legal_moves, key=chess.Move.uci)
    tidy = json.dumps({"reason": text[:2000], "move": board.san(move)})
    assert getattr(read_choice(board, tidy), "move", move) == move
    exact = json.dumps({"reason": text[:2000], "move": move.uci()})
    assert getattr(read_choice(board, exact), "move", None) == move


def book(data):
    with _file(data) as path, suppress(BadInput):
        for opening in read_book(path):
            board = chess.Board(opening.start_fen)
            assert board.is_valid()
            assert "--" not in [san for san, _ in _replayed(board, opening.moves)]
            assert not board.is_game_over()


def pgn_import(data):
    # A file with a zero byte is refused before this reader sees it.
    for game in importable_games(_text(data).replace("\0", "").split("\n")):
        if isinstance(game, Skipped):
            assert game.line > 0
            continue
        board = chess.Board(game.start_fen, chess960=game.chess960)
        assert board.is_valid()
        replayed = _replayed(board, [move.uci for move in game.moves])
        assert list(replayed) == [(move.san, move.fen) for move in game.moves]
        assert game.result in ("1-0", "0-1", "1/2-1/2", None)
        if not game.unrated:
            assert game.result and game.white.name != game.black.name
            assert not board.is_checkmate() or game.result == board.result()
        # What Postgres's columns can hold.
        assert all(0 <= (number or 0) < 2**31 for number in (game.round, game.pair, game.repeat))
        assert all(text == storable(text) for text in (game.white.name, *game.tags.values()))


def theory(data):
    with _file(data) as path, suppress(BadInput):
        for note in read_notes(path):
            if isinstance(note, Note):
                assert all(played(" ".join(note.line)).move_stack)
                texts = (note.title, note.text, note.source, note.licence)
                assert all(text and text == storable(text) for text in texts), texts


def uci(data):
    match parse(_text(data)):
        case Position(board, sans):
            assert board.root().is_valid()
            ucis = [move.uci() for move in board.move_stack]
            assert tuple(san for san, _ in _replayed(board.root(), ucis)) == sans
            assert all(board.move_stack)
        case BadPosition(why):
            assert "\n" not in why
        case Go() as go:
            assert all((go.allowance_s(color, 50) or 0) >= 0 for color in chess.COLORS)


def coach_check(data):
    board, text = BOARDS[sum(data[:1]) % 3].copy(), _text(data[1:])
    before = board.fen()
    pieces = check_answer(text, board)
    assert "".join(piece.text for piece in pieces) == text
    assert board.fen() == before
    for piece in pieces:
        for line in piece.lines:
            assert 0 <= line.start < line.end <= len(piece.text)
            assert len(line.fens) == len(line.ucis) == len(line.sans) > 0
            replayed = _replayed(chess.Board(line.fens[0]), line.ucis[1:])
            assert list(replayed) == list(zip(line.sans[1:], line.fens[1:], strict=True))
    # A piece that has been shown must not change when more text arrives.
    final = check_answer(text[: len(text) * 2 // 3], board)[:-2]
    assert len(text) > MAX_CHARS or pieces[: len(final)] == final


def _samples(*names):
    return [(SAMPLES / name).read_bytes() for name in names]


def _replies():
    for path in sorted((TESTS / "core" / "data").glob("*.jsonl")):
        for number, line in enumerate(path.read_bytes().splitlines()):
            yield bytes([number % 4]) + json.loads(line)["reply"][:600].encode(errors="replace")


def _answers():
    answers = (TESTS / "coach" / "check" / "answers.txt").read_bytes().split(b"\n===")[1:]
    return [b"\1" + answer.partition(b"\n")[2] for answer in answers]


def _words(text):
    """Split at spaces. A middle dot stands for a space, and a pilcrow for a line's end."""
    return [word.replace("·", " ").replace("¶", "\n") for word in text.split()]


_CHESS = (
    "· ¶ e4 e5 Nf3 Nc6 Bb5 O-O 0-0-0 e1g1 e1h1 exd6 b8=Q Ne4 ♘f3 1. 2... 1 . x + # - -- ! ? , a ² ٣"
)
_PGN = f"""{_CHESS} [ ] " \\ {{ }} ( ) ; % * 1-0 1/2-1/2 $1 0000 [% [a·"b"] [a·" "] [FEN·"
    99999999999 [Variant·"Chess960"] [Result·"0-0"] [PlyCount·"9"] [Date·" [Round·"
    8/ w KQkq HAha hmvc"""

TARGETS = {
    "reply": Target(
        reply,
        list(_replies()),
        _words(
            f"""{_CHESS} {{ }} [ ] " ' : \\ \\u0000 \\ud800 "move": "candidates": "lessons": "ply":
            "rejected": "plan": null 1e999 ``` ** < > <think> </think> <move> <plan> /* // ( _
            Move: I·play· not· knight· to· takes· castle· rejected:¶ -· ="""
        ),
    ),
    "book": Target(book, _samples("book.pgn", "book.epd"), _words(_PGN)),
    "pgn_import": Target(pgn_import, _samples("games.pgn", "book.pgn"), _words(_PGN)),
    "theory": Target(
        theory,
        _samples("theory.pgn", "theory.md", "theory.xml"),
        _words(f"{_PGN} ##· Moves:· Source:· ` _ > < &#0; &amp;#0; &lt; &lt;a· {{{{ [[ | == ''"),
    ),
    "uci": Target(
        uci,
        [
            b"position startpos moves e2e4 e7e5 g1f3 b8c6 f1b5 g8f6 e1g1",
            f"position fen {BOARDS[3].fen()} moves e5d6 e8g8 b7a8q".encode(),
            b"go wtime 1000 btime -5 movetime 20.5 ponder searchmoves e2e4",
            b"setoption name Move Overhead value 100",
        ],
        _words(f"{_CHESS} position fen startpos moves go wtime infinite 0000 Q@e4 ~ / 8 9e99 HAha"),
    ),
    "coach_check": Target(
        coach_check,
        _answers(),
        _words(
            f"""{_CHESS} ( ) ** ` 3. d4 or· After· then· instead· the·knight·on· pins· attacks·
            White· Black's· is·mate .· ##· -· e.g. / ... {{ <"""
        ),
        longest=MAX_CHARS - 2000,
    ),
}

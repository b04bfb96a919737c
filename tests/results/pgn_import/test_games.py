import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plylab.core.pgn.fens import FenWriter
from plylab.results.pgn_import.games import Skipped, importable_games

MATE = "1. f3 e5 2. g4 Qh4#"
SHUFFLED = "nbbrknrq/pppppppp/8/8/8/8/PPPPPPPP/NBBRKNRQ w KQkq - 0 1"


def pgn(moves="1. e4 e5 1-0", **tags):
    tags = {"White": "A", "Black": "B", "Result": "1-0"} | tags
    return "".join(f'[{name} "{value}"]\n' for name, value in tags.items()) + f"\n{moves}\n\n"


def read(text):
    return list(importable_games(text.splitlines()))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (pgn(), None),
        (pgn("1. e4 e5", Result="½-½"), None),
        (pgn(Result="*"), None),
        (pgn(Variant="From Position", FEN=chess.STARTING_FEN), None),
        (pgn("1. Ke2 1-0", FEN="4k3/7p/8/8/8/8/7P/4K3 w KQkq e6 0 1"), None),
        (pgn(White="Zoe\u0308 ", Black="Zoë"), "a player against itself"),
        (pgn("1-0"), "no moves"),
        (pgn("1. e4 *", Result="*"), "no result"),
        (pgn("0-0", Result="0-0"), "no result"),
        (pgn(Variant="Chess960", FEN=SHUFFLED), "Chess960"),
        (pgn(FEN=SHUFFLED), "Chess960"),
        (pgn(White="?"), "an unknown player"),
        (pgn(Black=""), "an unknown player"),
        (pgn(Black="N.N."), "an unknown player"),
        (pgn("1. e4 -- 2. d4 1-0"), "a null move"),
        (pgn(FEN=chess.STARTING_FEN.replace("RNBQ", "R1BQ")), "played at odds"),
        (pgn("1. e4 0-1"), "two different results"),
        (pgn(f"{MATE} 1-0"), "a result that contradicts the board"),
    ],
)
def test_a_game_is_rated_only_if_its_result_shows_strength(text, reason):
    [game] = read(text)

    assert game.unrated == reason


@pytest.mark.parametrize(
    ("text", "termination"),
    [
        (pgn(f"{MATE} 0-1", Result="0-1", Termination="Normal"), "checkmate"),
        (pgn(Termination="Time forfeit"), "time_forfeit"),
        (pgn(Termination="timelord won by resignation"), "resignation"),
        (pgn(Termination="adjudication"), "adjudication"),
        (pgn(), None),
    ],
)
def test_the_termination_comes_from_the_board_or_else_the_tag(text, termination):
    assert read(text)[0].termination == termination


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (pgn("1. e4 e5 2. Ka1 Nc6 1-0"), "broken"),
        (pgn(White="x" * 201), "broken"),
        (pgn(Variant="Atomic"), "a variant that cannot be replayed"),
        (pgn("1. e4 e5 2. Nf3"), "cut off"),
        ("Downloaded from the club's site", "not a game"),
    ],
)
def test_what_cannot_be_replayed_whole_is_skipped(text, reason):
    good, bad = read(pgn() + text)

    assert (good.eco, [move.san for move in good.moves]) == ("C20", ["e4", "e5"])
    assert isinstance(bad, Skipped)
    assert bad.reason == reason


@pytest.mark.parametrize("counters", ["4 61", "4 61;", "hmvc 4; fmvn 61;"])
def test_a_position_keeps_its_counters(counters):
    [game] = read(pgn("1-0", FEN=f"4k3/7p/8/8/8/8/7P/4K3 w - - {counters}"))

    assert game.start_fen.endswith(" 4 61")


@settings(max_examples=15)
@given(
    st.sampled_from(
        [
            ("r3k2r/1P1p2p1/8/2P2P2/1p3p2/8/P3P1p1/R3K2R w KQkq - 0 1", False),
            ("r4kr1/p6p/8/8/8/8/P6P/R4KR1 w KQkq - 0 1", True),
        ]
    ),
    st.randoms(use_true_random=False),
)
def test_the_fast_fens_are_those_of_the_board(start, random):
    board = chess.Board(start[0], chess960=start[1])
    fens = FenWriter(board)
    while board.ply() < 40 and (moves := list(board.legal_moves)):
        special = [m for m in moves if board.is_castling(m) or board.is_zeroing(m)]
        board.push(random.choice(special * 5 + moves))
        assert fens.fen() == board.fen()

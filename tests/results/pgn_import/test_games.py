import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plylab.core.pgn.fens import FenWriter
from plylab.core.rules import FORFEITS
from plylab.exchange.pgn_import.games import Skipped, importable_games

MATE = "1. f3 e5 2. g4 Qh4#"
SHUFFLED = "nbbrknrq/pppppppp/8/8/8/8/PPPPPPPP/NBBRKNRQ w KQkq - 0 1"
BLACK, NO_F_PAWN = "rnbqkbnr/pppppppp", "rnbqkbnr/ppppp1pp"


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
        (
            pgn("1. d4 1-0", FEN=f"{NO_F_PAWN}/8/8/4P3/8/PPPP1PPP/RNBQKBNR w KQkq -"),
            "played at odds",
        ),
        (pgn("1. d4 1-0", FEN=f"{BLACK}/8/8/4P3/8/PPPP1PPP/RNBQKBNR w KQkq -"), "played at odds"),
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
        (pgn(Termination="3 illegal moves, 3 times"), "rules_infraction"),
        (pgn(Termination="Too many wrong actions"), "rules_infraction"),
        (pgn(Termination="stalled connection"), "abandoned"),
        (pgn(Termination="normal", TerminationDetails="MAX_RETRIES"), "rules_infraction"),
        (pgn("1. e4 {+0.3/9 0.1s, Black loses on time} 1-0"), "time_forfeit"),
        (pgn("1. e4 1-0 {Black forfeits by disconnection}"), "abandoned"),
        (pgn("1. e4 { Black resigns. } 1-0", Termination="Normal"), "resignation"),
        (pgn("1. e4 {Ke2 would be an illegal move, and forfeits castling} 1-0"), None),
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


def sans(game):
    return " ".join(move.san for move in game.moves)


@pytest.mark.parametrize(
    ("movetext", "tags", "played"),
    [
        ("{A answered 0000} 0-1", {"Termination": "illegal move"}, ""),
        ("0-1", {"Termination": "time forfeit"}, ""),
        ("1. {White's connection stalls} 0-1", {}, ""),
        ("1. e5 0-1", {"Termination": "rules infraction"}, ""),
        ("1. d4 d5 2. d1d5 0-1", {"Termination": "illegal move", "PlyCount": "3"}, "d4 d5"),
        ("1. d4 d5 2. 0000 0-1", {"Termination": "illegal move"}, "d4 d5"),
        ("1. d4 d5 2. I pass 0-1", {"Termination": "forfeit"}, "d4 d5"),
        ("1. d4 d5 2. Qd5 {White makes an illegal move: d1d5} 0-1", {}, "d4 d5"),
        ("1. d4 d5 2. Qd5 0-1 {invalid move}", {"Termination": "normal"}, "d4 d5"),
        ("1. d4 d5 2. Nf3 Nf6 3. Nd2 {forfeit} 0-1", {}, "d4 d5 Nf3 Nf6"),
    ],
)
def test_a_forfeit_is_rated_as_its_tournament_scored_it(movetext, tags, played):
    [game] = read(pgn(movetext, Result="0-1", **tags))

    assert (sans(game), game.result, game.unrated) == (played, "0-1", None)
    assert game.termination in FORFEITS


@pytest.mark.parametrize(
    "text",
    [
        pgn("1. d4 d5 2. Qd5 0-1", Result="0-1"),
        pgn("1. d4 d5 2. Qd5 1-0", Termination="illegal move"),
        pgn("1. d4 d5 2. Qd5 e6 3. e4 0-1", Result="0-1", Termination="illegal move"),
        pgn("1. d4 {not illegal} d5 2. Qd5 0-1", Result="0-1"),
    ],
)
def test_an_illegal_move_that_nothing_explains_is_a_broken_game(text):
    assert [game.reason for game in read(text)] == ["broken"]


@pytest.mark.parametrize(
    "movetext",
    [
        "1. e4 {opens}\n1. c5 {replies}\n2. Nf3\n2. d6 1-0",
        "1.e4\n\n1.c7c5\n\n2.g1f3\n\n2.d7d6\n\n1-0",
        "1 e4\n1 c5\n1 Nf3\n1 d6 1-0",
        "1. e4\n2. c5\n3. Nf3\n4. d6 1-0",
    ],
)
def test_a_game_is_whole_however_its_moves_are_numbered(movetext):
    assert [sans(game) for game in read(pgn(movetext) * 2)] == ["e4 c5 Nf3 d6"] * 2


@pytest.mark.parametrize(
    "movetext",
    [
        "1. e4 c5\n1. Nf3 d6 1-0",
        "1. e4 c5 *\n2. Nf3 d6 1-0",
        '1. e4 c5\n[Annotator "x"]\n2. Nf3 d6 1-0',
        "1. e4 c5\n[Diagram]\n2. Nf3 d6 1-0",
    ],
)
def test_a_part_of_a_game_is_never_rated(movetext):
    *parts, whole = read(pgn(movetext) + pgn())

    assert isinstance(parts[0], Skipped)
    assert all(isinstance(part, Skipped) or part.unrated for part in parts)
    assert whole.unrated is None


@pytest.mark.parametrize(
    ("last", "result"),
    [
        (pgn(f"{MATE} {{0-1}}", Result="0-1"), "0-1"),
        (pgn(MATE, Result="0-1", PlyCount="5"), "0-1"),
        (pgn(MATE, Result="?"), "0-1"),
        (pgn("1. Qf7", Result="1/2-1/2", FEN="7k/8/8/8/8/8/5Q2/K7 w - -"), "1/2-1/2"),
        (pgn("1. e4 {Black resigns}"), "1-0"),
        (pgn("1. e4 e5", PlyCount="2"), "1-0"),
    ],
)
def test_a_last_game_that_is_plainly_over_needs_no_result_marker(last, result):
    _, game = read(pgn() + last)

    assert (game.result, game.unrated) == (result, None)


@pytest.mark.parametrize("counters", [True, False])
@pytest.mark.parametrize(
    "line",
    [
        *("d4 e5 dxe5", "e4 d5 exd5", "Nf3 e5 Nxe5", "e4 d5 Nf3 dxe4 Ng1"),
        *("e4 Nf6 e5 Ng8", "e4 d5 exd5 Qxd5 Nc3 Qd8", "e4 Nf6 Nf3 Nxe4 Ng1", "e4"),
    ],
)
def test_a_position_from_an_opening_is_not_odds(line, counters):
    board = chess.Board()
    for san in line.split():
        board.push_san(san)
    move = next(iter(board.legal_moves))

    [game] = read(pgn(f"{move} 1-0", FEN=board.fen() if counters else board.epd()))

    assert game.unrated is None


@pytest.mark.parametrize("tags", [{}, {"Variant": "Standard"}, {"Variant": "From Position"}])
@pytest.mark.parametrize(
    ("fen", "rights"),
    [
        ("rnbq1rk1/ppppbppp/5n2/4p3/2B1P3/2NP4/PPP2PPP/R1BQK1NR w KQq - 0 5", "KQ"),
        ("rnbq1rk1/ppppbppp/5n2/4p3/2B1P3/3P1N2/PPP2PPP/RNBQ1RK1 w Qq - 0 5", "-"),
        ("rnbqkbnr/pppp1ppp/8/4p3/2B1P3/8/PPPP1PPP/RNBQ1KNR w KQkq - 0 4", "kq"),
    ],
)
def test_a_stale_castling_right_is_dropped_and_does_not_make_chess960(fen, rights, tags):
    [game] = read(pgn("5. a3 a6 1-0", FEN=fen, **tags))

    assert (game.unrated, game.start_fen.split()[2]) == (None, rights)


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

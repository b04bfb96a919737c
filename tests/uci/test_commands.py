import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plylab.uci.commands import LONGEST_LINE, BadPosition, Go, Position, SetOption, parse

WORDS = "position startpos fen moves go wtime movetime searchmoves setoption name value e2e4 e7e5"
TOKENS = st.sampled_from(
    [*WORDS.split(), *chess.STARTING_FEN.split(), "0000", "-5", "²", "9" * 5000, "Q@e4", "e1e1"]
) | st.text(max_size=4)
STARTS = ["", "go", "position fen", "position startpos moves", "position fen 4k3/8/8/8/8/8/8/4K3"]


@given(st.sampled_from(STARTS), st.lists(TOKENS, max_size=10))
def test_no_line_raises_or_gives_an_impossible_position(start, tokens):
    command = parse(" ".join([start, *tokens]))

    if isinstance(command, Position):
        assert command.board.is_valid()
        assert len(command.sans) == len(command.board.move_stack)
    if start == "go":
        assert (command.allowance_s(chess.WHITE, 50) or 0) >= 0


@settings(max_examples=30)
@given(st.lists(st.integers(0, 99), max_size=20), st.sampled_from([" ", "\t", "  "]))
def test_any_game_is_read_back_however_it_is_spaced(picks, gap):
    board = chess.Board()
    for pick in picks:
        if moves := list(board.legal_moves):
            board.push(moves[pick % len(moves)])
    words = ["\ufeffjunk", "position", "startpos", "moves", *map(str, board.move_stack)]

    assert parse(gap.join(words) + "\r\n").board.move_stack == board.move_stack


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("", None),
        ("debug stop", None),
        ("setoption name Move Overhead value 30", SetOption("move overhead", "30")),
        ("go ponder wtime -3 btime x winc 5", Go(wtime=-3, ponder=True)),
        ("go searchmoves e2e4 a7a8q movetime 7", Go(movetime=7, searchmoves=("e2e4", "a7a8q"))),
    ],
)
def test_commands(line, command):
    assert parse(line) == command


@pytest.mark.parametrize(
    "rest",
    ["", "fen", "fen 8/8/8/8/8/8/8/8 w", "startpos moves e2e5", "startpos moves 0000", None],
)
def test_a_bad_position_is_never_a_shortened_one(rest):
    rest = "startpos" + " " * LONGEST_LINE + "moves e2e4" if rest is None else rest

    assert isinstance(parse(f"position {rest}"), BadPosition)


def test_the_tighter_of_its_own_clock_and_the_move_time_holds():
    go = Go(wtime=1000, btime=60_000, movetime=5000)

    assert [go.allowance_s(color, 100) for color in chess.COLORS] == [0.8, 4.9]

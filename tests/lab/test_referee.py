import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plylab.core.errors import ClaimLost
from plylab.core.events import Event
from plylab.core.rules import ending
from plylab.store.play.games import claim_game
from plylab.store.play.journal import Entry, Journal, MoveRow
from tests.support.lab import agent, board_of, experiment, station_of
from tests.support.provider_server import Status

SHUFFLE = ["Nf3", "Nf6", "Ng1", "Ng8"] * 2


def playing(line, stop_at=None):
    def script(seen):
        if station_of(seen) == "probe":
            return "{}"
        ply = board_of(seen).ply()
        return Status(402) if ply == stop_at else line[ply]

    return script


async def test_a_repetition_draws_once_it_has_happened_and_survives_a_resume(lab, server):
    pilot = experiment(server, agent("a"), agent("b"), max_plies=50)
    server.script = playing(SHUFFLE, stop_at=6)
    await lab.run(pilot)

    server.script = playing(SHUFFLE)
    await lab.run(pilot)

    for game in await lab.games():
        assert game["sans"] == SHUFFLE
        assert (game["result"], game["termination"]) == ("1/2-1/2", "threefold_repetition")


async def test_mate_on_the_last_allowed_ply_is_a_win(lab, server):
    server.script = playing(["f3", "e5", "g4", "Qh4#"])

    await lab.run(experiment(server, agent("a"), agent("b"), max_plies=4))

    assert {(g["result"], g["termination"]) for g in await lab.games()} == {("0-1", "checkmate")}


async def test_a_game_from_the_start_keeps_the_last_opening_name_that_it_reached(lab, server):
    server.script = playing(["e4", "e5", "Nf3", "Nc6", "Bb5", "h5", "h4"])

    await lab.run(experiment(server, agent("a"), agent("b"), max_plies=7))

    rows = await lab.pool.fetch("SELECT eco, opening_name FROM chess.games")
    assert [tuple(row) for row in rows] == [("C60", "Ruy Lopez")] * 2


async def test_the_ply_limit_counts_from_the_end_of_the_opening(lab):
    movers = agent("a", "random"), agent("b", "random")

    await lab.run(experiment(None, *movers, openings="balanced", max_plies=2))

    sources = await lab.pool.fetch("SELECT source FROM chess.moves WHERE game_id = 1 ORDER BY ply")
    assert [source for (source,) in sources] == ["opening"] * 6 + ["player"] * 2
    announced = "SELECT count(*) FROM chess.events WHERE game_id = 1 AND kind = 'chess_move'"
    assert await lab.pool.fetchval(announced) == 8


async def test_a_worker_that_lost_its_game_stores_and_announces_nothing(lab):
    await lab.submit(experiment(None, agent("a", "random"), agent("b", "random")))
    frozen = await claim_game(lab.pool, 1)
    await claim_game(lab.pool, 1)
    move = MoveRow(1, "e2e4", "e4", "fen", "player")

    with pytest.raises(ClaimLost):
        await Journal(lab.pool).write(Entry(frozen, [Event("chess_move", {})], [move]))

    assert await lab.pool.fetchval("SELECT count(*) FROM chess.moves") == 0
    assert await lab.pool.fetchval("SELECT count(*) FROM chess.events") == 0


@pytest.mark.parametrize(
    ("fen", "termination"),
    [
        ("7k/5Q2/6K1/8/8/8/8/8 b - - 0 1", "stalemate"),
        ("7k/8/6K1/8/8/8/8/N7 b - - 0 1", "insufficient_material"),
        ("7k/8/6K1/8/8/8/8/R7 b - - 100 90", "fifty_moves"),
        ("R6k/8/6K1/8/8/8/8/8 b - - 100 90", "checkmate"),
        ("7k/8/6K1/8/8/8/8/R7 b - - 99 90", None),
    ],
)
def test_each_ending_has_its_name(fen, termination):
    end = ending(chess.Board(fen), plies_left=9)

    assert (end and end.termination) == termination


@settings(max_examples=15)
@given(st.randoms(use_true_random=True))
def test_a_game_never_goes_on_past_an_automatic_ending(rng):
    board = chess.Board()
    while not (end := ending(board, plies_left=1)):
        assert board.outcome() is None
        board.push(rng.choice(list(board.legal_moves)))

    assert end.result == board.result(claim_draw=True)

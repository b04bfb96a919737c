import os
from contextlib import aclosing

import pytest

from plylab.grading.grader import open_grader
from plylab.grading.spec import GradingSpec
from plylab.store.learning.grades import agent_quality
from tests.support import rows

SCHOLAR = "e4:opening e5:opening Bc4 Nc6 Qh5 Nf6 Qxf7#"


@pytest.fixture
async def grader(pool, stockfish):
    async with aclosing(open_grader(pool, GradingSpec(depth=4, processes=1), os.environ)) as grader:
        yield grader


async def propose(pool, game, ply, agent, *ucis):
    verify = {"station": "verify", "output": {"candidates": [{"uci": uci} for uci in ucis]}}
    await rows.add_turn(
        pool, game, ply, agent, stations=[{"station": "plan", "output": {}}, verify]
    )


async def test_a_game_is_graded_stored_and_summed_up(pool, players, grader):
    experiment, white, black = players
    game = await rows.add_game(pool, *players, "1-0", moves=SCHOLAR)
    await propose(pool, game, 6, black, "g8f6", "g7g6")

    plies = await grader.graded_game(game)

    *_, blunder, mate = plies
    assert [ply.ply for ply in plies] == [1, 2, 3, 4, 5, 6, 7]
    assert (blunder.move_class, blunder.mate, blunder.refutation) == ("blunder", 1, ("h5f7",))
    assert (mate.move_class, mate.mate, mate.cp, mate.loss) == ("best", 0, 1000, 0)
    assert 6 in await pool.fetchval("SELECT critical_plies FROM chess.graded_games")
    quality = await agent_quality(pool, experiment)
    assert (quality[white].moves, quality[black].moves, quality[black].blunders) == (3, 2, 1)
    assert quality[black].accuracy < 50 < quality[white].accuracy
    assert quality[black].average_loss_cp == (plies[3].loss_cp + blunder.loss_cp) / 2
    assert (quality[black].reflect_loss, quality[white].reflect_loss) == (
        blunder.reflect_loss,
        None,
    )
    await pool.execute("TRUNCATE chess.evaluations")
    assert await grader.graded_game(game) == plies
    assert await pool.fetchval("SELECT count(*) FROM chess.evaluations") == 0


async def test_loss_is_split_between_candidates_and_reflect(pool, players, grader):
    # Black can take the queen, and every other move loses.
    fen = "6k1/5ppp/2b5/3Q4/N7/8/5PPP/6K1 b - - 0 30"
    shares = []
    for candidates in (["h7h6", "c6d5"], ["h7h6"], ["h7h6", "c6e8"], ["h7h6", "c6a4"]):
        game = await rows.add_game(pool, *players, "1/2-1/2", start_fen=fen, moves="h6")
        await propose(pool, game, 1, players[2], *candidates)
        [ply] = await grader.graded_game(game)
        assert min(ply.candidates_loss, ply.reflect_loss) >= 0
        assert ply.candidates_loss + ply.reflect_loss == pytest.approx(ply.loss)
        shares.append(ply.reflect_loss / ply.loss)

    assert shares[:2] == [1, 0]
    assert max(shares[2:]) < 0.5
    assert list(await agent_quality(pool, players[0])) == [players[2]]


async def test_a_good_candidate_short_of_the_best_shares_the_loss(pool, players, grader):
    # Taking the queen wins, taking the bishop holds on, and the move played loses everything.
    fen = "6k1/5ppp/8/2q1b3/3P4/8/5PPP/3RR1K1 w - - 0 30"
    game = await rows.add_game(pool, *players, "0-1", start_fen=fen, moves="h3")
    await propose(pool, game, 1, players[1], "h2h3", "d4e5")

    [ply] = await grader.graded_game(game)

    assert ply.candidates_loss > 0.05
    assert ply.reflect_loss > 0.05


async def test_repeating_a_won_position_throws_the_win_away(pool, players, grader):
    game = await rows.add_game(
        pool,
        *players,
        "1/2-1/2",
        start_fen="6k1/5pp1/8/8/8/8/Q4PPP/6K1 w - - 0 1",
        moves="Qb2 Kh7 Qa2 Kg8 Qb2 Kh7 Qa2 Kg8 Qb2",
        termination="threefold_repetition",
    )

    *_, last = await grader.graded_game(game)

    assert (last.cp, last.win_after, last.move_class) == (0, 0.5, "blunder")
    assert last.best_line[0] != last.uci


async def test_deeper_grades_are_kept_and_never_given_to_a_learner(pool, players, grader):
    game = await rows.add_game(pool, *players, "1-0", moves=SCHOLAR)
    first = await grader.graded_game(game)
    async with aclosing(open_grader(pool, GradingSpec(depth=6, processes=1), os.environ)) as deeper:
        second = await deeper.graded_game(game)
        await pool.execute("TRUNCATE chess.evaluations")

        assert await grader.graded_game(game) == first != second
        assert await deeper.graded_game(game) == second
    assert (await agent_quality(pool, players[0]))[players[1]].depths == [6]


async def test_games_with_nothing_to_grade(pool, players, grader):
    no_moves = await rows.add_game(pool, *players, "0-1", termination="forfeit")
    only_book = await rows.add_game(pool, *players, "1-0", moves="e4:opening")
    nine_pawns = "4k3/8/8/8/8/P7/PPPPPPPP/4K3 w - - 0 1"
    impossible = await rows.add_game(pool, *players, "1-0", start_fen=nine_pawns, moves="e4")

    for _ in range(2):
        games = [await grader.graded_game(game) for game in (no_moves, only_book, impossible)]
        assert list(map(len, games)) == [0, 1, 0]
    assert await agent_quality(pool, players[0]) == {}
    with pytest.raises(ValueError, match="not finished"):
        await grader.graded_game(await rows.add_game(pool, *players, moves="e4"))


def test_there_is_no_grader_without_stockfish(monkeypatch, tmp_path):
    monkeypatch.setattr("plylab.engine.find.GAMES_FOLDER", str(tmp_path))

    assert open_grader(None, GradingSpec(), {"PATH": str(tmp_path)}) is None

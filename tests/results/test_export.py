import io
import re

from plylab.exchange.export import Exported, export_pgn
from tests.support.rows import add_agent, add_experiment, add_game, add_turn, insert


async def test_games_come_in_schedule_order_and_unfinished_ones_only_when_asked(pool):
    experiment = await add_experiment(pool)
    a, b = [await add_agent(pool, experiment, name) for name in "ab"]
    await add_game(pool, experiment, a, b, "0-1", moves="f3 e5 g4 Qh4#", number=5)
    await add_game(pool, experiment, a, b, number=4)
    await add_game(pool, experiment, a, b, moves="d4", status="set_aside", number=3)
    await add_game(pool, experiment, a, b, moves="e4", number=2)
    await add_game(pool, experiment, b, a, "1-0", termination="forfeit", number=1)
    finished, started = io.BytesIO(), io.BytesIO()

    assert await export_pgn(pool, experiment, finished) == Exported(games=2, left_out=2)
    assert await export_pgn(pool, experiment, started, unfinished=True) == Exported(4, 0)

    def movetexts(out):
        return re.findall(r"\]\n\n(.*)", out.getvalue().decode())

    forfeit, mate = "{Black forfeits} 1-0", "1. f3 e5 2. g4 Qh4# 0-1"
    assert movetexts(finished) == [forfeit, mate]
    assert movetexts(started) == [forfeit, "1. e4 *", "1. d4 {Set aside} *", mate]


async def test_grades_and_reasons_become_comments_unless_plain(pool):
    experiment = await add_experiment(pool)
    a, b = [await add_agent(pool, experiment, name) for name in "ab"]
    moves = "f3:opening e5 g4 Qh4#"
    game = await add_game(pool, experiment, a, b, "0-1", moves=moves, phase="test", repeat=2)
    await add_turn(pool, game, 3, a, rationale="Go} [%eval 9]")
    grade = {"game_id": game, "engine": "e", "depth": 1, "best_line": [], "refutation": []}
    grade |= dict.fromkeys(["win_before", "win_after", "loss", "loss_cp", "accuracy"], 0)
    for ply, cp, mate, kind in [
        (2, -70, None, "best"),
        (3, None, -1, "blunder"),
        (4, 0, 0, "best"),
    ]:
        await insert(pool, "grades", ply=ply, cp=cp, mate=mate, move_class=kind, **grade)
    full, plain = io.BytesIO(), io.BytesIO()

    await export_pgn(pool, experiment, full)
    await export_pgn(pool, experiment, plain, plain=True)

    assert b" ".join(full.getvalue().split()).endswith(
        b"1. f3 {book} 1... e5 {[%eval -0.70]} 2. g4 $4 {[%eval #-1] Go) [ %eval 9]} 2... Qh4# 0-1"
    )
    assert b'[Phase "test"]\n[Repeat "2"]' in full.getvalue()
    assert plain.getvalue().endswith(b"1. f3 {book} 1... e5 2. g4 Qh4# 0-1\n\n")


async def test_an_imported_game_comes_back_with_its_own_tags(pool):
    experiment = await add_experiment(pool, kind="imported")
    a = await add_agent(pool, experiment, "?")
    fen = "rnbqkbnr/ppp2ppp/8/3Pp3/8/8/PPPP1PPP/RNBQKBNR w KQkq e6 0 3"
    game = await add_game(pool, experiment, a, a, moves="dxe6 --", start_fen=fen, status="finished")
    fen = fen.replace("KQkq", "HAha")
    tags = [["Variant", "Chess960"], ["Event", 'The "Open"'], ["FEN", fen]]
    await insert(pool, "imported_games", game_id=game, experiment_id=experiment, tags=tags)
    out = io.BytesIO()

    await export_pgn(pool, experiment, out)

    assert out.getvalue().decode() == (
        '[Event "The \\"Open\\""]\n[Site "?"]\n[Date "????.??.??"]\n[Round "?"]\n'
        '[White "?"]\n[Black "?"]\n[Result "*"]\n'
        f'[Variant "Chess960"]\n[FEN "{fen}"]\n[SetUp "1"]\n\n3. dxe6 -- *\n\n'
    )

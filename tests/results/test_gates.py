import io

import chess.pgn
import pytest

from plylab.exchange.export import Exported, export_pgn
from plylab.results.report import load_report
from tests.support import rows


@pytest.fixture
async def experiment(pool):
    """One tournament game, then a gate with a forfeit and a game that was set aside."""
    experiment = await rows.add_experiment(pool)
    a, b = [await rows.add_agent(pool, experiment, name) for name in "ab"]
    parent = await rows.add_generation(pool, a, 0)
    challenger = await rows.add_generation(pool, a, 1, parent_id=parent)
    gate = (pool, experiment, a, challenger, parent)
    game = await rows.add_gate_game(*gate, "1-0", termination="forfeit", moves="e4:fallback")
    await rows.add_turn(pool, game, 1, a, rejected=3)
    await rows.add_gate_game(*gate, status="set_aside")
    await rows.add_game(pool, experiment, a, b, "0-1", white_generation_id=parent)
    await rows.add_call(pool, experiment, a, cost_usd=1)
    await rows.add_call(pool, experiment, a, cost_usd=0.25, generation_id=challenger)
    return experiment


async def test_gate_games_count_towards_cost_and_nothing_else(pool, experiment):
    report = (await load_report(pool, experiment)).to_json()

    assert (report["games_finished"], report["games_scheduled"], report["set_aside"]) == (1, 1, [])
    assert report["terminations"] == {"checkmate": 1}
    assert [row["games"] for row in report["crosstable"]] == [1, 1]
    costs = {"cost_usd": 1.25, "evolution_usd": 0.25, "evolution_calls": 1}
    counts = {"games": 1, "forfeits": 0, "turns": 0, "rejected_answers": 0, "fallback_moves": 0}
    assert report.items() >= costs.items()
    assert report["standings"][1].items() >= (costs | counts).items()


async def test_gate_games_are_exported_on_request_with_a_player_for_each_side(pool, experiment):
    usual, everything = io.BytesIO(), io.BytesIO()

    assert await export_pgn(pool, experiment, usual) == Exported(1, left_out=0)
    assert await export_pgn(pool, experiment, everything, gates=True) == Exported(2, left_out=1)

    text = io.StringIO(everything.getvalue().decode())
    games = [chess.pgn.read_game(text).headers for _ in range(2)]
    assert [(tags["White"], tags["Black"], tags.get("Gate")) for tags in games] == [
        ("a", "b", None),
        ("a (generation 1)", "a (generation 0)", "1"),
    ]

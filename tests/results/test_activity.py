"""How often tools and memory acted."""

from plylab.results.activity import Activity, load_activity
from plylab.store.queries.sums import sum_up
from tests.support.rows import add_agent, add_experiment, add_game, add_turn, insert


def said(station, *notes):
    return {"station": station, "output": {"notes": list(notes)}}


async def test_a_turn_counts_once_and_only_in_a_counted_game(pool):
    experiment = await add_experiment(pool)
    a = await add_agent(pool, experiment, "a", spec={"tools": ["book", "engine"], "memory": True})
    b = await add_agent(pool, experiment, "b", spec={"tools": [], "memory": False})
    await add_agent(pool, experiment, "idle", spec={"tools": ["tablebase"]})
    counted = await add_game(pool, experiment, a, b, "1-0")
    for game in (counted, await add_game(pool, experiment, a, b)):
        await add_turn(pool, game, 1, a, stations=[said("research", "x"), said("verify", "y")])
        await add_turn(pool, game, 2, b)
        await add_turn(pool, game, 3, a, stations=[said("research")])
        await add_turn(pool, game, 5, a, stations=[said("research"), said("verify", "y")])
        for ply, station, hits in [
            (1, "recall_position", 2),
            (1, "recall_opponent", 1),
            (3, "recall_position", 0),
            (None, "debrief", 4),
        ]:
            event = {"ply": ply, "station": station, "hits": hits, "elapsed_ms": 1.0}
            await insert(pool, "memory_events", game_id=game, agent_id=a, **event)

    for _ in ("not yet summed", "summed"):
        assert await load_activity(pool, experiment) == {
            "a": {"tools": Activity(2, 3), "memory": Activity(1, 3)},
            "idle": {"tools": Activity(0, 0)},
        }
        await sum_up(pool)

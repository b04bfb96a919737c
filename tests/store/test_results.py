import pytest

from plylab.core.errors import BadInput
from plylab.store.queries.results import find_experiment, snapshot
from tests.support.rows import add_experiment


async def test_an_unknown_name_is_answered_with_the_names_that_exist(pool):
    with pytest.raises(BadInput, match="none yet"):
        await find_experiment(pool, "pilot")
    pilot = await add_experiment(pool, "pilot")
    for number in range(11):
        await add_experiment(pool, f"run-{number}")

    assert await find_experiment(pool, "pilot") == pilot
    for slip in ("pilto", "PILOT", "experiments/pilot.toml"):
        with pytest.raises(BadInput, match="Did you mean 'pilot'"):
            await find_experiment(pool, slip)
    with pytest.raises(BadInput, match=r"has 'run-10', .*'run-1' and 2 older"):
        await find_experiment(pool, "\udcff\0")


async def test_a_snapshot_does_not_see_later_writes_and_can_be_nested(pool):
    count = "SELECT count(*) FROM chess.experiments"
    async with snapshot(pool) as conn:
        before = await conn.fetchval(count)
        await add_experiment(pool)

        async with snapshot(conn) as inner:
            assert await inner.fetchval(count) == before
    assert await pool.fetchval(count) == before + 1

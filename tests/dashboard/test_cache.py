import asyncio
from types import SimpleNamespace

import pytest

from plylab.dashboard import cache
from plylab.dashboard.warm import kept_warm
from plylab.store.queries.feed import Feed
from plylab.store.queries.sums import sum_up
from tests.support.rows import add_agent, add_experiment, add_game, insert


class Counter:
    """A cached value that is the number of its load."""

    def __init__(self, pool, experiment):
        self.site = SimpleNamespace(pool=pool, feed=Feed(pool, 0))
        self.experiment = experiment
        self.loads = 0
        self.broken = False

    async def load(self):
        self.loads += 1
        await asyncio.sleep(0)
        if self.broken:
            raise ConnectionError
        return self.loads

    async def read(self):
        return await cache.cached(self.site, "count", self.experiment, self.load)


@pytest.fixture
async def counter(pool):
    experiment = await add_experiment(pool)
    agents = [await add_agent(pool, experiment, name) for name in "ab"]
    await add_game(pool, experiment, *agents, "1-0")
    await add_game(pool, experiment, *agents, status="active")
    return Counter(pool, experiment)


async def test_readers_share_one_load_until_the_data_changes(counter, pool):
    assert await asyncio.gather(*(counter.read() for _ in range(3))) == [1, 1, 1]
    await add_experiment(pool, "unrelated")
    assert await counter.read() == 1
    await pool.execute("UPDATE chess.games SET ply = 1")
    assert await counter.read() == 2


async def test_a_large_experiment_lags_only_while_it_runs(counter, pool, monkeypatch):
    monkeypatch.setattr(cache, "LARGE_GAMES", 1)
    monkeypatch.setattr(cache, "REST", 0)
    monkeypatch.setattr(cache, "LEAST_REST_S", 0)
    await counter.read()
    await pool.execute("UPDATE chess.games SET ply = 1")
    assert [await counter.read(), await counter.read()] == [1, 2]
    await pool.execute("UPDATE chess.games SET status = 'finished', result = '1-0'")
    assert await counter.read() == 3


async def test_a_grade_shows_even_when_it_was_summed_between_two_readings(counter, pool):
    await sum_up(pool)
    await counter.read()
    game = await pool.fetchval("SELECT id FROM chess.games WHERE counted")
    grading = {"engine": "fish", "depth": 8, "search": "", "critical_plies": []}
    await insert(pool, "graded_games", game_id=game, **grading)
    await sum_up(pool)
    assert await counter.read() == 2


async def test_only_a_large_experiment_is_loaded_ahead_of_its_first_visitor(counter, monkeypatch):
    async def loaded_ahead():
        site = SimpleNamespace(pool=counter.site.pool, feed=Feed(counter.site.pool, 0))
        async with kept_warm(site):
            return await cache.cached(site, "findings", counter.experiment, counter.load) != 1

    assert not await loaded_ahead()
    monkeypatch.setattr(cache, "LARGE_GAMES", 1)
    counter.loads = 0
    assert await loaded_ahead()
    assert counter.loads == 0


async def test_a_failure_is_raised_and_not_kept(counter):
    counter.broken = True
    with pytest.raises(ConnectionError):
        await counter.read()
    counter.broken = False
    assert await counter.read() == 2

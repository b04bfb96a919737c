import asyncio

import asyncpg

from plylab.store.server.batch import Batcher


async def test_writes_share_a_statement_and_a_bad_one_fails_alone(pool):
    sizes = []

    async def write(numbers):
        sizes.append(len(numbers))
        return [q for (q,) in await pool.fetch("SELECT 12 / unnest($1::int[])", numbers)]

    batcher = Batcher(write)
    assert await asyncio.gather(*map(batcher.submit, (1, 2, 3))) == [12, 6, 4]
    assert sizes == [3]

    good, bad = await asyncio.gather(*map(batcher.submit, (4, 0)), return_exceptions=True)
    assert (good, type(bad)) == (3, asyncpg.DivisionByZeroError)

"""A finished game's texts are packed, and every reader still finds them."""

import asyncio

import pytest

from plylab.exchange.table_reading import table_batches
from plylab.store.exchange.table_rows import Selection
from plylab.store.exchange.tables import CALLS, STATIONS
from plylab.store.play import transcripts
from plylab.store.queries import game_detail
from plylab.store.server import pruning
from tests.support.lab import agent, experiment
from tests.support.provider_server import default_script
from tests.support.transcripts import unpack

LOOSE = """
SELECT (SELECT count(*) FROM chess.calls WHERE ply IS NOT NULL AND request IS NOT NULL),
       (SELECT count(*) FROM chess.turns WHERE stations IS NOT NULL)
"""
ODD = "\\\\ \\\" ♞ 😀 \\n '; \\u2028"


@pytest.fixture
async def unpacked(lab, server):
    """Two finished games of four plies, as they were just before their packing."""
    server.script = lambda seen: default_script(seen).replace("Develop", ODD)
    await lab.run(experiment(server, agent("a", "pipeline"), agent("b")))
    assert tuple(await lab.pool.fetchrow(LOOSE)) == (0, 0)
    await unpack(lab.pool)
    await lab.pool.execute("UPDATE chess.games SET unpacked = true")
    assert tuple(await lab.pool.fetchrow(LOOSE)) == (16, 8)


async def everything(pool, url):
    plies = await pool.fetch("SELECT game_id, ply FROM chess.turns ORDER BY 1, 2")
    return (
        [await game_detail.turn(pool, *ply) for ply in plies],
        [await game_detail.calls(pool, *ply) for ply in plies],
        [list(table_batches(url, table, 1, Selection())) for table in (CALLS, STATIONS)],
    )


async def test_the_texts_are_those_that_the_server_saw(unpacked, pool, server):
    stored = await pool.fetch("SELECT request, reply FROM chess.calls")

    assert sorted(row["request"] for row in stored) == sorted(seen.user for seen in server.seen)
    assert any(ODD in row["reply"] for row in stored)


async def test_workers_packing_at_once_change_nothing_that_is_read(unpacked, pool, database_url):
    await pool.execute("UPDATE chess.calls SET thinking = 'Hmm ' || id WHERE id % 2 = 0")
    before = await everything(pool, database_url)

    await asyncio.gather(*(transcripts.pack_finished_games(pool) for _ in range(4)))

    assert tuple(await pool.fetchrow(LOOSE)) == (0, 0)
    assert await everything(pool, database_url) == before


async def test_a_game_in_play_and_a_call_in_flight_keep_their_texts(unpacked, pool):
    await pool.execute(
        """
        UPDATE chess.games SET status = 'active', result = NULL WHERE id = 1;
        UPDATE chess.calls SET elapsed_ms = NULL, reply = NULL, state = 'unknown'
        WHERE game_id = 2 AND station = 'guarded' AND ply = 1
        """
    )

    await transcripts.pack_finished_games(pool)
    await pool.execute("UPDATE chess.calls SET reply = 'Late.' WHERE state = 'unknown'")

    assert tuple(await pool.fetchrow(LOOSE)) == (9, 4)
    assert [call["reply"] for call in await game_detail.calls(pool, 2, 1)] == ["Late."]


async def test_rows_that_are_locked_or_past_the_limit_stay_whole(
    unpacked, pool, database_url, monkeypatch
):
    before = await everything(pool, database_url)
    monkeypatch.setattr(transcripts, "MOST_PACKED_BYTES", 2000)

    async with pool.acquire() as conn, conn.transaction():
        await conn.execute("SELECT FROM chess.turns WHERE ply = 2 FOR UPDATE")
        await transcripts.pack_finished_games(pool)

    calls, turns = await pool.fetchrow(LOOSE)
    assert 0 < calls < 16 and turns == 2
    assert await everything(pool, database_url) == before


async def test_the_log_keeps_a_week_and_at_most_so_many_events(unpacked, pool, monkeypatch):
    async def kept():
        await pruning.prune(pool)
        return await pool.fetchval("SELECT array_agg(id ORDER BY id) FROM chess.events")

    ids = await kept()
    assert ids[0] == 1
    monkeypatch.setattr(pruning, "MOST_EVENTS", 10)
    assert await kept() == ids[-10:]
    await pool.execute("UPDATE chess.events SET at = at - interval '8 days' WHERE id < $1", ids[-3])
    assert await kept() == ids[-3:]
    await pool.execute("UPDATE chess.events SET at = at - interval '8 days'")
    assert await kept() == ids[-1:]

import asyncio
import random
import socket
from contextlib import AsyncExitStack, aclosing
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest

from plylab.core.events import KINDS
from plylab.dashboard import stream
from plylab.dashboard.server import serving
from plylab.store.queries import feed
from plylab.store.server.embedded import EmbeddedServer
from plylab.store.server.migrate import migrate
from plylab.store.server.pool import open_pool
from tests.support.live import Match, read_events


async def take(response, count):
    async with aclosing(read_events(response)) as events:
        return [await anext(events) for _ in range(count)]


async def fetch_ids(client, count, headers=None, **query):
    async with client.stream("GET", "api/stream", params=query, headers=headers) as response:
        return [event[0] for event in await take(response, count)]


async def flood(match, count, size):
    await match.pool.execute(
        "INSERT INTO chess.events (kind, experiment_id, data) SELECT 'chess_move', $1,"
        " jsonb_build_object('pad', repeat('x', $3)) FROM generate_series(1, $2)",
        *(match.id, count, size),
    )


async def test_every_kind_arrives_by_notification_with_its_id_and_data(client, match, monkeypatch):
    monkeypatch.setattr(feed, "PROBE_S", 1000)
    await match.announce("chess_move", 1)
    text = "two\nlines\r\n\r\nevent: forged ♞"
    async with client.stream("GET", "api/stream") as response:
        events = read_events(response)
        for kind in KINDS:
            sent = await match.announce(kind, 7, detail=text)
            data = {"game_id": 7, "experiment_id": match.id, "detail": text}
            assert await anext(events) == (sent, kind, data)
        await events.aclose()


async def test_a_client_that_keeps_reconnecting_gets_the_moves_of_8_writers_once(
    client, match, monkeypatch
):
    # A short tail, so that the client keeps crossing between the table and memory.
    monkeypatch.setattr(feed, "TAIL_EVENTS", 20)
    monkeypatch.setattr(feed, "PAGE_EVENTS", 15)
    chance = random.Random(1)

    async def write(game_id):
        sent = []
        for ply in range(50):
            async with match.pool.acquire() as conn, conn.transaction():
                sent.append(await match.announce("chess_move", game_id, conn, ply=ply))
                await asyncio.sleep(chance.random() / 500)
        return sent

    writers = asyncio.gather(*map(write, range(8)))
    seen = [0]
    while missing := 401 - len(seen):
        count = min(missing, chance.randint(1, 25))
        seen += await fetch_ids(client, count, {"Last-Event-ID": str(seen[-1])}, after=0)

    assert seen[1:] == sorted(sent for writer in await writers for sent in writer)


async def test_a_stream_can_be_limited_to_a_game_or_an_experiment(client, match, pool):
    other = await Match.create(pool, "other")
    games = [(match, await match.game()), (other, await other.game()), (match, await match.game())]
    ids = [await owner.announce("chess_move", game) for owner, game in games * 2]

    assert await fetch_ids(client, 2, after=0, game=games[2][1]) == ids[2::3]
    assert await fetch_ids(client, 2, after=0, experiment="other") == ids[1::3]


async def test_a_new_stream_first_says_where_it_starts(client, match):
    newest = await match.announce("chess_move", 1)
    for query in ({}, {"after": 999}):
        async with client.stream("GET", "api/stream", params=query) as response:
            assert f"id: {newest}\n" in await anext(response.aiter_text())


async def test_a_stream_resumes_across_a_restart_of_the_server(database_url, match):
    async with httpx.AsyncClient(verify=False) as client:
        async with serving(database_url, "127.0.0.1", 0) as address:
            request = client.build_request("GET", f"{address}api/stream")
            events = read_events(await client.send(request, stream=True))
            await match.announce("chess_move", 1)
            last, *_ = await anext(events)
        assert [event async for event in events] == []
        missed = [await match.announce("chess_move", 1) for _ in range(3)]

        async with serving(database_url, "127.0.0.1", urlsplit(address).port):
            client.base_url = address
            missed.append(await match.announce("chess_move", 1))
            assert await fetch_ids(client, 4, after=last) == missed


async def test_an_open_stream_loses_nothing_while_postgres_is_away(client, match, database_url):
    async with match.pool.acquire() as conn, client.stream("GET", "api/stream") as response:
        events = read_events(response)
        assert await match.announce("chess_move", 1, conn) == (await anext(events))[0]
        name = await conn.fetchval("SELECT current_database()")
        with psycopg.connect(database_url, dbname="postgres", autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            await conn.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
            missed = [await match.announce("chess_move", 1, conn) for _ in range(3)]
            health = await client.get("health")
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")

        assert health.status_code == 503
        assert [(await anext(events))[0] for _ in missed] == missed
        assert (await client.get("health")).json() == {"status": "ok"}
        await events.aclose()


async def test_a_viewer_who_stops_reading_holds_up_neither_others_nor_shutdown(
    database_url, match, caplog
):
    with socket.socket() as stalled:
        async with (
            serving(database_url, "127.0.0.1", 0) as address,
            httpx.AsyncClient(base_url=address, timeout=60, verify=False) as client,
        ):
            stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            stalled.connect(("127.0.0.1", urlsplit(address).port))
            stalled.sendall(b"GET /api/stream?after=0 HTTP/1.1\r\nHost: localhost\r\n\r\n")
            await flood(match, 1000, 10_000)  # more than the socket's buffers hold

            assert await fetch_ids(client, 1000, after=0) == list(range(1, 1001))
    assert caplog.text == ""


async def test_a_follower_far_behind_is_served_in_pages_and_not_from_memory(
    database_url, match, monkeypatch
):
    monkeypatch.setattr(feed, "TAIL_EVENTS", 10)
    monkeypatch.setattr(feed, "PAGE_EVENTS", 10)
    async with feed.open_feed(database_url, match.pool) as live:
        await flood(match, 100, 1)
        await anext(live.follow(99))
        behind = live.follow(0)

        batches = [[event.id for event in await anext(behind)] for _ in range(10)]

    assert batches == [list(range(first, first + 10)) for first in range(1, 101, 10)]


async def test_a_database_put_back_in_time_ends_streams_and_starts_afresh(client, match):
    async with client.stream("GET", "api/stream") as response:
        events = read_events(response)
        await flood(match, 3, 1)
        assert [(await anext(events))[0] for _ in range(3)] == [1, 2, 3]
        await match.pool.execute("TRUNCATE chess.events; ALTER SEQUENCE chess.event_ids RESTART")
        await match.pool.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE datname = current_database() AND application_name = $1",
            feed.LISTENER_NAME,
        )
        assert [event async for event in events] == []

    async with client.stream("GET", "api/stream", params={"after": 3}) as response:
        await match.announce("chess_memory", 1)
        assert (await take(response, 1))[0][:2] == (1, "chess_memory")


async def test_nothing_is_lost_or_repeated_across_a_restart_of_postgres(tmp_path, request):
    postgres = EmbeddedServer(tmp_path)
    request.addfinalizer(postgres.stop)
    url = postgres.start({"fsync": "off"})
    with psycopg.connect(url, autocommit=True) as conn:
        migrate(conn)
    async with (
        open_pool(url) as pool,
        serving(url, "127.0.0.1", 0) as address,
        httpx.AsyncClient(base_url=address, timeout=60, verify=False) as client,
        client.stream("GET", "api/stream") as response,
        aclosing(read_events(response)) as events,
    ):
        match = await Match.create(pool)
        first = await match.announce("chess_move", 1)
        assert (await anext(events))[0] == first
        sent = [await match.announce("chess_move", 1)]

        await asyncio.to_thread(postgres.stop)
        assert (await client.get("api/stream", params={"after": first})).status_code == 503
        await asyncio.to_thread(postgres.start, {"fsync": "off"})
        sent += [await match.announce("chess_move", 1) for _ in range(3)]

        assert [(await anext(events))[0] for _ in sent] == sent
        assert await fetch_ids(client, 4, {"Last-Event-ID": str(first)}) == sent


@pytest.mark.parametrize("tail", [3, 100])
async def test_a_topic_is_followed_across_the_table_and_memory(
    database_url, match, monkeypatch, tail
):
    monkeypatch.setattr(feed, "TAIL_EVENTS", tail)
    monkeypatch.setattr(feed, "PAGE_EVENTS", 4)
    async with feed.open_feed(database_url, match.pool) as live:
        ids = [await match.announce("chess_move", n % 3) for n in range(30)]
        await anext(live.follow(ids[-2]))
        batches, seen = live.follow(0, feed.Topic(game_id=1)), []
        while len(seen) < 10:
            batch = await anext(batches)
            assert len(batch) <= 4
            seen += [event.id for event in batch]
        last = await match.announce("chess_move", 1)

        assert seen == ids[1::3]
        assert [event.id for event in await anext(batches)] == [last]


async def test_a_cursor_older_than_the_log_is_told_so_and_gets_the_rest(database_url, match):
    await flood(match, 5, 1)
    await match.pool.execute("DELETE FROM chess.events WHERE id < 4")
    async with (
        serving(database_url, "127.0.0.1", 0) as address,
        httpx.AsyncClient(base_url=address, verify=False) as client,
    ):
        for after, missed_before in [(2, "4"), (3, None)]:
            async with client.stream("GET", "api/stream", params={"after": after}) as response:
                assert response.headers.get(stream.GAP_HEADER) == missed_before
                assert [event[0] for event in await take(response, 2)] == [4, 5]


async def test_a_log_pruned_empty_is_not_replayed_from_memory(database_url, match, monkeypatch):
    monkeypatch.setattr(feed, "PROBE_S", 0.5)
    async with feed.open_feed(database_url, match.pool) as live:
        await match.announce("chess_move", 1)
        follower = live.follow(0)
        await anext(follower)
        await match.pool.execute("DELETE FROM chess.events")
        assert [batch async for batch in follower] == []
        new = await match.announce("chess_move", 1)

        assert [event.id for event in await anext(live.follow(0))] == [new]


async def test_spectators_are_counted_and_share_one_encoding(client, match, monkeypatch):
    monkeypatch.setattr(stream, "MOST_VIEWERS", 3)
    game = await match.game()
    stream._frame.cache_clear()
    async with AsyncExitStack() as stack:
        viewers = [
            await stack.enter_async_context(client.stream("GET", "api/stream", params=query))
            for query in ({}, {"game": game}, {"game": game, "experiment": "pilot"})
        ]
        counts = (await client.get("api/spectators")).json()
        assert counts == {"total": 3, "games": [{"id": game, "spectators": 2}]}
        assert (await client.get("api/stream")).status_code == 503
        assert (await client.head("api/stream")).status_code == 200

        sent = await match.announce("chess_move", game)
        assert [(await take(viewer, 1))[0][0] for viewer in viewers] == [sent] * 3
        assert stream._frame.cache_info()[:2] == (2, 1)  # hits, misses

    async with asyncio.timeout(60):
        while (await client.get("api/spectators")).json() != {"total": 0, "games": []}:
            await asyncio.sleep(0.01)

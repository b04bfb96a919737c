"""How long a move takes to reach 200 viewers, and what they do to the pace of play.

Each viewer follows every event of every game, as the home page does.
"""

import asyncio
import re
import time
from collections.abc import Iterator
from statistics import median, quantiles

import aiohttp
import psycopg

from benchmarks.performance.bench import Bench
from benchmarks.performance.figure import Figure
from benchmarks.performance.load import Load, play
from benchmarks.performance.playing import running

VIEWERS, MOST_MS, MOST_SLOWING = 200, 250, 0.1

_MOVE = re.compile(rb"^id: (\d+)\nevent: chess_move$", re.MULTILINE)
# `at` is when the move's transaction began, so the commit itself counts against us.
_STORED = "SELECT id, extract(epoch FROM at)::float8 FROM chess.events WHERE kind = 'chess_move'"


async def watch(response: aiohttp.ClientResponse, heard: dict[int, float]) -> None:
    """Note when each move has arrived whole."""
    pending = b""
    async for chunk in response.content.iter_any():
        now = time.time()
        whole, _, pending = (pending + chunk).rpartition(b"\n\n")
        heard.update(dict.fromkeys(map(int, _MOVE.findall(whole)), now))


async def _watched(
    bench: Bench, url: str, address: str, viewers: int, sizes: tuple
) -> tuple[Load, list[dict[int, float]]]:
    heard: list[dict[int, float]] = [{} for _ in range(viewers)]
    connector, forever = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout()
    async with aiohttp.ClientSession(connector=connector, timeout=forever) as session:
        streams = [await session.get(f"{address}/api/stream") for _ in heard]
        watching = list(map(asyncio.create_task, map(watch, streams, heard)))
        load = await asyncio.to_thread(play, bench, url, *sizes)
        await asyncio.sleep(2)
        for viewer in watching:
            viewer.cancel()
        await asyncio.wait(watching)
    return load, heard


def measure(bench: Bench) -> Iterator[Figure]:
    viewers, sizes = (3, (8, 0.1, 2)) if bench.quick else (VIEWERS, (240, 4, 5))
    with bench.database() as url:
        alone = play(bench, url, *sizes)
    with bench.database() as url, running(bench, url, "serve", "--port", "0") as site:
        watched, heard = asyncio.run(_watched(bench, url, site.address(), viewers, sizes))
        with psycopg.connect(url) as conn:
            stored = conn.execute(_STORED).fetchall()
    missed = sum(event not in viewer for viewer in heard for event, _ in stored)
    delays_ms = [(v[event] - at) * 1000 for v in heard for event, at in stored if event in v]
    nearly_all_ms = quantiles(delays_ms, n=100)[-1]
    yield Figure(
        f"From a move's commit to {viewers} viewers, {sizes[0]} games at {sizes[1]} s a call",
        f"99% within {nearly_all_ms:.0f} ms, half within {median(delays_ms):.0f} ms, {missed} lost",
        target=f"99% within {MOST_MS} ms",
        met=nearly_all_ms <= MOST_MS and not missed,
    )
    slowing = watched.elapsed_s / alone.elapsed_s - 1
    yield Figure(
        "Play with those viewers",
        f"{watched.elapsed_s:.1f} s, {slowing:+.1%}",
        f"{alone.elapsed_s:.1f} s with none",
        f"under +{MOST_SLOWING:.0%}",
        slowing < MOST_SLOWING,
    )

"""Twenty minutes of everything at once, to see whether anything grows.

A worker plays learning agents with every tool, Stockfish grades, one call in fifty fails, and a
dashboard serves pages and streams to visitors who come and go. The first quarter is warm-up; the
second is compared with the last.
"""

import time
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from statistics import median

import psutil
import psycopg

from benchmarks.performance.bench import Bench, note
from benchmarks.performance.figure import Figure
from benchmarks.performance.playing import PLIES, Running, connections, running, scalar, submit
from benchmarks.performance.provider import provider

MINUTES, SAMPLE_S = 20, 2
# A pool opens and closes connections as it needs them, and an allocator keeps what it has freed.
_NOISE = {"MB": 0.03, "connections": 0.15, "processes": 0, "open files": 0.15}
_PAGES = ("/", "/api/dashboard", "/games", "/experiments/1", "/agents/1", "/games/{game}")
_NEWEST_GAME = "SELECT coalesce(max(id), 1) FROM chess.games WHERE status = 'finished'"

_browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def _visit(address: str, game: int) -> None:
    for page in _PAGES:
        with _browser.open(address + page.format(game=game)) as response:
            response.read()
    with _browser.open(f"{address}/api/stream") as stream:
        stream.readline()


def _sample(conn: psycopg.Connection, worker: Running, site: Running) -> dict[str, float]:
    own = [worker.process, site.process]
    return {
        "MB in the worker": worker.process.memory_info().rss / 1e6,
        "MB in the dashboard": site.process.memory_info().rss / 1e6,
        "connections": connections(conn),
        "processes": sum(1 + len(process.children(recursive=True)) for process in own),
        "open files": sum(process.num_fds() for process in own),
    }


def measure(bench: Bench) -> Iterator[Figure]:
    seconds = 10 if bench.quick else MINUTES * 60
    samples = []
    with (
        bench.database() as url,
        provider(latency_s=0.25, overloaded_share=0.02) as provider_url,
        psycopg.connect(url, autocommit=True) as conn,
    ):
        submit(bench, url, provider_url, "learner", games=4000, plies=30, at_once=16)
        with (
            running(bench, url, "worker") as worker,
            running(bench, url, "serve", "--port", "0") as site,
        ):
            address, end = site.address(), time.monotonic() + seconds
            note(f"soak: {seconds} s")
            while time.monotonic() < end or len(samples) < 4:
                if not (worker.alive() and site.alive()):
                    raise SystemExit("The worker or the dashboard ended during the soak.")
                _visit(address, scalar(conn, _NEWEST_GAME))
                time.sleep(SAMPLE_S)
                with suppress(psutil.NoSuchProcess):
                    samples.append(_sample(conn, worker, site) | {"plies": scalar(conn, PLIES)})
    quarter = len(samples) // 4
    early, late = samples[quarter : 2 * quarter], samples[-quarter:]
    still_playing = late[-1]["plies"] > late[0]["plies"]
    for name in list(samples[0])[:-1]:
        before, after = (median(sample[name] for sample in part) for part in (early, late))
        noise = _NOISE["MB" if name.startswith("MB") else name]
        yield Figure(
            f"Soak of {seconds / 60:.0f} minutes and {late[-1]['plies']:,} plies: {name}",
            f"{after:.0f} in the last quarter",
            f"{before:.0f} in the second",
            f"no growth past {noise:.0%}" if noise else "no growth",
            after <= before * (1 + noise) and still_playing,
        )

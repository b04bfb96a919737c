"""One worker with hundreds of games at once and a slow model: its rate, memory and connections."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

import psutil
import psycopg

from benchmarks.performance.bench import Bench
from benchmarks.performance.figure import Figure
from benchmarks.performance.playing import (
    PLIES,
    connections,
    finished,
    running,
    scalar,
    submit,
)
from benchmarks.performance.provider import provider

LEAST_RATE, MOST_MB, MOST_CONNECTIONS = 0.9, 500, 20

# From the claim of the first game, so setting up all the others counts too.
_ELAPSED = """
SELECT extract(epoch FROM max(finished_at) - min(started_at))::float8 FROM chess.games
"""
_MOST_CALLS = """
SELECT max(calls) FROM (SELECT count(*) AS calls FROM chess.calls GROUP BY game_id) game
"""


@dataclass(frozen=True, slots=True)
class Load:
    plies: int
    elapsed_s: float
    ideal_s: float  # if the model were the only thing to take time
    worker_cpu_s: float
    postgres_cpu_s: float
    wal_bytes: int
    commits: int
    peak_mb: float
    connections: int

    @property
    def rate(self) -> float:
        return self.ideal_s / self.elapsed_s


def _postgres_cpu_s(conn: psycopg.Connection) -> float:
    server = psutil.Process(conn.info.backend_pid).parent()
    return sum(server.cpu_times()[:4]) + sum(sum(p.cpu_times()[:2]) for p in server.children())


def _written(conn: psycopg.Connection) -> tuple[int, int]:
    """Bytes of log, and transactions that wrote."""
    query = "SELECT pg_current_wal_lsn() - '0/0', pg_current_xact_id()::text"
    wal_bytes, commits = conn.execute(query).fetchone()
    return int(wal_bytes), int(commits)


def play(bench: Bench, url: str, games: int, latency_s: float, plies: int) -> Load:
    with provider(latency_s) as provider_url, psycopg.connect(url, autocommit=True) as conn:
        submit(bench, url, provider_url, "pipeline", games=games, plies=plies)
        with running(bench, url, "worker") as worker:
            while worker.alive() and not scalar(conn, "SELECT count(*) FROM chess.calls"):
                time.sleep(0.2)
            before = worker.cpu_s(), _postgres_cpu_s(conn), *_written(conn)
            peak_bytes = most_connections = 0
            while worker.alive() and not finished(conn):
                peak_bytes = max(peak_bytes, worker.process.memory_info().rss)
                most_connections = max(most_connections, connections(conn))
                time.sleep(0.5)
            after = worker.cpu_s(), _postgres_cpu_s(conn), *_written(conn)
        return Load(
            scalar(conn, PLIES),
            scalar(conn, _ELAPSED),
            scalar(conn, _MOST_CALLS) * latency_s,
            *(end - start for start, end in zip(before, after, strict=True)),
            peak_bytes / 1e6,
            most_connections,
        )


def _commit_ms(url: str) -> float:
    """The least time for which a write holds a lock."""
    times_ms = []
    with psycopg.connect(url, autocommit=True) as conn:
        conn.execute("CREATE TABLE bare (number integer)")
        for _ in range(200):
            started = time.perf_counter()
            conn.execute("INSERT INTO bare VALUES (1)")
            times_ms.append((time.perf_counter() - started) * 1000)
    return median(times_ms)


def measure(bench: Bench) -> Iterator[Figure]:
    with bench.database() as url:
        yield Figure("A bare durable commit on this disk", f"{_commit_ms(url):.2f} ms")
    for games, latency_s, plies in [(8, 0.1, 2)] if bench.quick else [(500, 10, 3), (240, 4, 5)]:
        with bench.database() as url:
            load = play(bench, url, games, latency_s, plies)
        yield Figure(
            f"One worker, {games} games at {latency_s} s a call",
            f"{load.rate:.1%} of the rate, {load.peak_mb:.0f} MB, {load.connections} connections",
            f"{load.plies / load.ideal_s:.1f} plies a second",
            f"{LEAST_RATE:.0%}, under {MOST_MB} MB, at most {MOST_CONNECTIONS}",
            load.rate >= LEAST_RATE
            and load.peak_mb < MOST_MB
            and load.connections <= MOST_CONNECTIONS,
        )
        yield Figure(
            "In that run, for each ply",
            f"{load.postgres_cpu_s * 1000 / load.plies:.1f} ms of Postgres CPU, "
            f"{load.commits / load.plies:.1f} commits, "
            f"{load.wal_bytes / 1000 / load.plies:.0f} kB of log",
            f"{load.worker_cpu_s * 1000 / load.plies:.1f} ms of worker CPU",
        )

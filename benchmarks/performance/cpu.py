"""A worker's CPU for one ply, beside the floor. The three take turns, and the medians count."""

import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

import psycopg

from benchmarks.performance.bench import Bench, note
from benchmarks.performance.figure import Figure
from benchmarks.performance.playing import PLIES, running, scalar, submit
from benchmarks.performance.provider import provider

GAMES = 64
TARGETS = {"pipeline": ("nine-station", 1.5), "guarded": ("`guarded`", 0.5)}
_PUT_AWAY = "SELECT bool_and(status = 'finished' AND NOT unpacked) FROM chess.games"


def floor_ms(bench: Bench, provider_url: str, games: int, plies: int) -> float:
    with bench.database() as url:
        arguments = [
            "-m",
            "benchmarks.performance.floor",
            url,
            provider_url,
            str(games),
            str(plies),
        ]
        return float(subprocess.check_output([sys.executable, *arguments], env=bench.env(url)))


def worker_ms(bench: Bench, provider_url: str, kind: str, games: int, plies: int) -> float:
    """From the first moves until the last game has been packed."""
    with bench.database() as url, psycopg.connect(url, autocommit=True) as conn:
        submit(bench, url, provider_url, kind, games=games, plies=plies)
        with running(bench, url, "worker") as worker:
            while worker.alive() and scalar(conn, PLIES) < games:
                time.sleep(0.05)
            cpu_before_s, plies_before = worker.cpu_s(), scalar(conn, PLIES)
            while worker.alive() and not scalar(conn, _PUT_AWAY):
                time.sleep(0.1)
            return (worker.cpu_s() - cpu_before_s) * 1000 / (scalar(conn, PLIES) - plies_before)


def measure(bench: Bench) -> Iterator[Figure]:
    turns, games, plies = (1, 8, 20) if bench.quick else (3, GAMES, 40)
    floors, took = [], {kind: [] for kind in TARGETS}
    with provider(latency_s=0) as provider_url:
        for _ in range(turns):
            floors.append(floor_ms(bench, provider_url, games, plies // 2))
            for kind, times in took.items():
                times.append(worker_ms(bench, provider_url, kind, games, plies))
            note(
                f"cpu: floor {floors[-1]:.2f} ms, "
                + ", ".join(f"{kind} {times[-1]:.2f} ms" for kind, times in took.items())
            )
    for kind, (name, most) in TARGETS.items():
        ratio = median(took[kind]) / median(floors)
        yield Figure(
            f"Worker CPU per {name} ply",
            f"{median(took[kind]):.1f} ms, {ratio:.2f}x",
            f"the floor, {median(floors):.1f} ms",
            f"at most {most}x",
            ratio <= most,
        )

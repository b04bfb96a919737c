"""Import, export and report through the real commands, at some size and at ten times that.

Start-up would hide the growth, so a command's runs share one process, and the time of a run on a
single round is taken off. The sizes are so many games more than that round. Memory is that
process's peak, without Postgres.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.performance.bench import Bench, note
from benchmarks.performance.figure import Figure
from benchmarks.performance.grown import NAME, ROUND, grown, tenth_and_full

MOST_RATIO = 12
FLAT = 1.25  # times the memory


class Job(NamedTuple):
    """`games` is the smaller size. An import reads the files of the export before it.

    `texts` says that it reads every request and reply.
    """

    name: str
    games: int
    command: str
    texts: bool = False


JOBS = (
    Job("Export of PGN", 120, f"export {NAME} -o {{size}}.pgn"),
    Job("Import of PGN", 120, "import {size}.pgn --name copy{run}"),
    Job("Export of moves as JSONL", 120, f"export {NAME} --table moves -o moves.jsonl"),
    Job("Export of moves as CSV", 120, f"export {NAME} --table moves -o moves.csv"),
    Job("Export of moves as Parquet", 120, f"export {NAME} --table moves -o moves.parquet"),
    Job("Export of calls as JSONL", 12, f"export {NAME} --table calls -o calls.jsonl", texts=True),
    Job("Export of an archive", 12, f"export {NAME} -o {{size}}.zip", texts=True),
    Job("Import of an archive", 12, "import {size}.zip --name copy{run}", texts=True),
)


class Run(NamedTuple):
    seconds: float
    peak_mb: float


def measure(bench: Bench) -> Iterator[Figure]:
    for job in JOBS:
        note(f"{job.name}.")
        games = ROUND if bench.quick else job.games
        sizes = (0, games, games * (2 if bench.quick else 10))
        urls = [grown(bench, ROUND + size, texts=job.texts) for size in sizes]
        start, small, large = _runs(bench, job.command, urls)
        name = f"{job.name}, {sizes[2]:,} games against {games:,}"
        yield _time(name, start, small, large)
        yield Figure(
            f"{job.name}, peak memory",
            f"{large.peak_mb:.0f} MB, {large.peak_mb / small.peak_mb:.2f}x",
            f"{small.peak_mb:.0f} MB",
            f"flat: at most {FLAT}x",
            large.peak_mb <= FLAT * small.peak_mb,
        )
    urls = [grown(bench, ROUND, texts=False), *tenth_and_full(bench)]
    runs = _runs(bench, f"report {NAME} --json", urls)
    yield _time("Report, on the pages' data against a tenth", *runs)


def _time(name: str, start: Run, small: Run, large: Run) -> Figure:
    small_s, large_s = (max(run.seconds - start.seconds, 0.001) for run in (small, large))
    return Figure(
        name,
        f"{large_s:.2f} s, {large_s / small_s:.1f}x",
        f"{small_s:.2f} s; less {start.seconds:.2f} s for one round",
        f"at most {MOST_RATIO}x",
        large_s <= MOST_RATIO * small_s,
    )


def _runs(bench: Bench, command: str, urls: list[str]) -> list[Run]:
    """For each size, the median time and the peak. The largest is long enough to run once."""
    sizes = (0, 0, 1, 2) if bench.quick else (0, *(0, 1) * 3, 2)
    with bench.database() as empty:
        orders = [
            (empty if command.startswith("import") else urls[size], arguments)
            for run, size in enumerate(sizes)
            for arguments in [command.format(size=size, run=run).split()]
        ]
        done = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("repeated.py"), json.dumps(orders)],
            env=bench.env(empty),
            cwd=bench.folder,
            capture_output=True,
            text=True,
        )
    if done.returncode:
        raise SystemExit(f"plylab {command} failed:\n{done.stderr}")
    # The first run only loads the code.
    runs = list(zip(sizes, json.loads(done.stdout.splitlines()[-1]), strict=True))[1:]
    by_size = ([Run(*run) for size, run in runs if size == wanted] for wanted in range(3))
    return [Run(median(run.seconds for run in own), own[0].peak_mb) for own in by_size]

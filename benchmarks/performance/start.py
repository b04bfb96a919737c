"""How soon the installed program answers: its help, and the demo's first move."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

import httpx

from benchmarks.performance.bench import PLYLAB, Bench
from benchmarks.performance.figure import Figure

HELP_S, FIRST_MOVE_S = 0.5, 10
PATIENCE_S = 120


def measure(bench: Bench) -> Iterator[Figure]:
    runs = range(1 if bench.quick else 15)
    times = [
        (_run_s(bench, PLYLAB, "--help"), _run_s(bench, sys.executable, "-c", "pass")) for _ in runs
    ]
    help_s, bare_s = map(median, zip(*times, strict=True))
    yield Figure(
        "`plylab --help`",
        f"{help_s:.2f} s",
        f"{bare_s:.2f} s for bare Python",
        f"under {HELP_S} s",
        help_s < HELP_S,
    )
    demos = [_demo_s(bench, number) for number in range(1 if bench.quick else 3)]
    address_s, move_s = map(median, zip(*demos, strict=True))
    yield Figure(
        "The demo's first move, with no database yet",
        f"{move_s:.1f} s",
        f"{address_s:.1f} s until it gives its address",
        f"under {FIRST_MOVE_S} s",
        move_s < FIRST_MOVE_S,
    )


def _run_s(bench: Bench, *command: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, env=bench.env(""), cwd=bench.folder, capture_output=True, check=True)
    return time.perf_counter() - began


def _demo_s(bench: Bench, number: int) -> tuple[float, float]:
    """Seconds until the address is printed, and until a viewer there sees an agent's move."""
    env = bench.env("") | {"PLYLAB_HOME": str(bench.folder / f"demo-{number}")}
    del env["PLYLAB_DATABASE_URL"]
    log = bench.folder / "demo.log"
    began = time.perf_counter()
    with log.open("w") as output:
        demo = subprocess.Popen(
            [PLYLAB, "demo", "--port", "0"], env=env, cwd=bench.folder, stdout=output, stderr=output
        )
    try:
        while not (address := re.search(r"http://\S+/(?=\s)", log.read_text())):
            if demo.poll() is not None or time.perf_counter() - began > PATIENCE_S:
                raise SystemExit(f"The demo did not start:\n{log.read_text()}")
            time.sleep(0.02)
        address_s = time.perf_counter() - began
        _await_a_move(address[0])
        return address_s, time.perf_counter() - began
    finally:
        demo.terminate()
        demo.wait(PATIENCE_S)
        subprocess.run([PLYLAB, "db", "stop"], env=env, capture_output=True, check=True)


def _await_a_move(address: str) -> None:
    """The referee's opening moves do not count."""
    options = {"headers": {"Last-Event-ID": "0"}, "timeout": PATIENCE_S, "trust_env": False}
    with httpx.stream("GET", f"{address}api/stream", **options) as stream:
        for line in stream.iter_lines():
            if line.startswith("data:") and json.loads(line[5:]).get("source") == "player":
                return
    raise SystemExit("The demo's stream ended before a move.")

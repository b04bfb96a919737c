"""Playing one experiment in the foreground, as `run` and `demo` do."""

import os

import typer
from rich.console import Console

from plylab.cli.console import stderr
from plylab.cli.main import INTERRUPTED
from plylab.cli.progress import showing_progress
from plylab.core.errors import Paused
from plylab.lab.stopping import Stop
from plylab.lab.worker import start_worker
from plylab.results.findings import load_findings
from plylab.results.terminal.findings import render_findings
from plylab.store.pool import Pool


async def play(pool: Pool, experiment_id: int, stop: Stop) -> None:
    """Play with a progress display, then print the report. Returns only if it is finished."""
    async with (
        start_worker(pool, os.environ, stop) as worker,
        showing_progress(pool, experiment_id),
    ):
        progress = await worker.see_through(experiment_id)
    if progress.state == "running":
        stderr().print("Stopped. The same command carries on from the last ply.")
        raise typer.Exit(INTERRUPTED)
    Console().print(render_findings(await load_findings(pool, experiment_id)))
    if progress.state == "paused":
        raise Paused(f"Paused. {progress.pause_reason}\nThe same command resumes it.")

"""`plylab calibrate`"""

import json
import os
from typing import TYPE_CHECKING, Annotated

import typer

from plylab.cli.output import show
from plylab.cli.run import BudgetOption
from plylab.core.errors import BadInput, Paused

if TYPE_CHECKING:
    from plylab.lab.calibration import Request
    from plylab.results.calibration import Calibration


def command(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A stored experiment, or an experiment file.")
    ],
    agents: Annotated[
        list[str] | None,
        typer.Option("--agent", metavar="AGENT", help="Only this agent. May be repeated."),
    ] = None,
    pairs: Annotated[
        int | None,
        typer.Option("--pairs", metavar="N", help="Pairs of games against each rung; 5 at first."),
    ] = None,
    rungs: Annotated[
        list[str] | None,
        typer.Option("--rungs", metavar="A,B", help="The rungs to play, such as random,mix-65."),
    ] = None,
    budget: BudgetOption = None,
    history: Annotated[
        bool, typer.Option("--history", help="List the calibrations so far, and play nothing.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Rate an experiment's agents, frozen, against a fixed ladder, and check them for drift."""
    import asyncio

    from plylab.cli.console import show_notices
    from plylab.store.locate import database_url

    show_notices()
    if history:
        if pairs is not None or rungs or budget is not None:
            raise BadInput("--history plays nothing. Leave out --pairs, --rungs and --budget.")
        asyncio.run(_list(database_url(os.environ), name, agents or [], as_json))
        return

    from plylab.lab.calibration import Request

    named = [rung for text in rungs or () for rung in text.replace(",", " ").split() or [text]]
    request = Request(agents or (), named, pairs, budget)
    asyncio.run(_calibrate(database_url(os.environ), name, request, as_json))


async def _calibrate(url: str, name: str, request: "Request", as_json: bool) -> None:
    from plylab.cli.console import stderr
    from plylab.cli.main import INTERRUPTED
    from plylab.cli.progress import showing_progress
    from plylab.cli.signals import stop_on_signals
    from plylab.lab.calibration import find_subject, submit_calibration
    from plylab.lab.worker import start_worker
    from plylab.results.calibration import load_calibrations
    from plylab.store.pool import open_pool

    stop = stop_on_signals()
    async with open_pool(url, worker=True) as pool:
        subject = await find_subject(pool, name)
        experiment_id = await submit_calibration(pool, subject, request, os.environ)
        async with (
            start_worker(pool, os.environ, stop) as worker,
            showing_progress(pool, experiment_id),
        ):
            progress = await worker.work_on(experiment_id)
        if progress.state == "running":
            stderr().print("Stopped. The same command carries on from the last ply.")
            raise typer.Exit(INTERRUPTED)
        found = await load_calibrations(pool, subject.name)
    _print(subject.name, [c for c in found if c.experiment_id == experiment_id], as_json)
    if progress.state == "paused":
        raise Paused(f"Paused. {progress.pause_reason}\nThe same command resumes it.")


async def _list(url: str, name: str, agents: list[str], as_json: bool) -> None:
    from dataclasses import replace

    from plylab.lab.calibration import subject_name
    from plylab.results.calibration import load_calibrations
    from plylab.store.pool import open_pool

    async with open_pool(url, size=1) as pool:
        subject = await subject_name(pool, name)
        found = await load_calibrations(pool, subject)
    if unknown := set(agents) - {a.agent for c in found for a in c.agents}:
        raise BadInput(f"No calibration of {subject!r} has an agent {min(unknown)!r}.")
    if agents:
        found = [replace(c, agents=[a for a in c.agents if a.agent in agents]) for c in found]
    _print(subject, [c for c in found if c.agents], as_json)


def _print(subject: str, calibrations: list["Calibration"], as_json: bool) -> None:
    from rich.text import Text

    from plylab.results.calibration import calibrations_json
    from plylab.results.terminal.calibration import render_calibrations

    if as_json:
        print(json.dumps(calibrations_json(subject, calibrations), indent=2), flush=True)
    elif calibrations:
        show(render_calibrations(calibrations))
    else:
        show(Text(f"{subject!r} has no calibrations yet. Leave out --history to play one."))

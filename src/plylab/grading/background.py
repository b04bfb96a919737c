"""Grading that nobody waits for. It uses spare CPU time and one connection, and outlasts faults."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing

from pydantic import ValidationError

from plylab.core.errors import BadInput
from plylab.engine.find import INSTALL_HINT, find_stockfish
from plylab.engine.pool import EngineFailed
from plylab.grading.backlog import work_off
from plylab.grading.grader import Grader
from plylab.grading.spec import GradingSpec
from plylab.store.learning import grading_work
from plylab.store.learning.evaluations import Turnstile
from plylab.store.server.leases import leased
from plylab.store.server.pool import Pool

log = logging.getLogger(__name__)

QUICK_EVERY_S = 0.5
DEEP_EVERY_S = 3.0
CATCH_UP_EVERY_S = 10.0
LONGEST_WAIT_S = 300.0

# The background leaves a graded game alone, whatever its depth.
ANY_DEPTH = 1


async def keep_grading(
    pool: Pool, experiment_id: int, spec: GradingSpec, env: Mapping[str, str]
) -> None:
    """Until cancelled, grade new moves quickly and finished games deeply.

    Returns at once if `spec.background` is off or there is no Stockfish.
    """
    if not spec.background or not (path := _stockfish(env)):
        return
    db = Turnstile(pool)
    # A process of its own keeps viewers from waiting behind deep searches.
    quick = Grader(db, spec.model_copy(update={"processes": 1, "threads": 1}), path, idle=True)
    deep = Grader(db, spec, path, idle=True)

    async def follow_games() -> None:
        async with leased(db, f"live {experiment_id}") as held:
            while held and not held.done():
                await quick.quick_pass(experiment_id)
                await asyncio.sleep(QUICK_EVERY_S)

    async with aclosing(quick), aclosing(deep), asyncio.TaskGroup() as passes:
        passes.create_task(_repeat(follow_games, QUICK_EVERY_S * 2))
        passes.create_task(_repeat(lambda: work_off(deep, experiment_id, ANY_DEPTH), DEEP_EVERY_S))


async def catch_up_forever(pool: Pool, env: Mapping[str, str]) -> None:
    """Until cancelled, grade the finished games of every experiment with background grading on.

    Returns at once if there is no Stockfish.
    """
    if not (path := _stockfish(env)):
        return
    db = Turnstile(pool)

    async def catch_up() -> None:
        trouble = None
        for experiment_id, settings in (await grading_work.experiments_behind(db)).items():
            try:
                spec = GradingSpec.model_validate(settings)
                async with aclosing(Grader(db, spec, path, idle=True)) as grader:
                    await work_off(grader, experiment_id, ANY_DEPTH)
            except (EngineFailed, ValidationError) as error:
                trouble = error
        if trouble:
            raise trouble

    await _repeat(catch_up, CATCH_UP_EVERY_S)


def _stockfish(env: Mapping[str, str]) -> str | None:
    try:
        path = find_stockfish(env)
    except BadInput as error:
        log.warning("Games are not graded. %s", error)
        return None
    if not path:
        log.info("Games are not graded, as Stockfish was not found. %s", INSTALL_HINT)
    return path


async def _repeat(work: Callable[[], Awaitable[None]], every_s: float) -> None:
    """Wait first, so that a run of a moment starts no engine."""
    wait_s, said = every_s, None
    while True:
        await asyncio.sleep(wait_s)
        try:
            await work()
        except Exception as error:
            # No fault in grading is worth a game.
            if (cause := str(error) or repr(error)) != said:
                log.warning("Grading will be tried again: %s", cause)
                said = cause
            wait_s = min(2 * wait_s, LONGEST_WAIT_S)
        else:
            wait_s, said = every_s, None

"""What workers do once a minute: whatever has fallen due."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from plylab.core.errors import PlylabError
from plylab.engine.find import INSTALL_HINT, find_stockfish
from plylab.experiment.spec import ExperimentSpec
from plylab.lab.calibration import Request, submit_calibration
from plylab.lab.end_notices import announce_missed_ends
from plylab.lab.timetable import add_occurrence, next_calibration
from plylab.llm.providers import require_access
from plylab.store.play import experiments, schedules
from plylab.store.server.chores import Failures
from plylab.store.server.pool import Pool, is_outage

log = logging.getLogger(__name__)


async def keep_time(pool: Pool, env: Mapping[str, str]) -> None:
    """However often something was missed, it happens once. Only an outage is raised."""
    with _failing_alone("Pauses could not be lifted."):
        await schedules.lift_pauses(pool)
    with _failing_alone("Schedules could not be kept."):
        for experiment_id, name in (await schedules.due(pool)).items():
            # Calibration first, as the last occurrence could end the experiment before it.
            with _failing_alone(f"The calibration of {name} is due, and this worker cannot do it."):
                await _calibrate_if_due(pool, experiment_id, name, env)
            with _failing_alone(f"The next occurrence of {name} could not be added."):
                await add_occurrence(pool, experiment_id, name)
    with _failing_alone("The end of an experiment could not be announced."):
        await announce_missed_ends(pool, Failures())


@contextmanager
def _failing_alone(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_outage(error):
            raise
        log.error("%s %s", what, error, exc_info=not isinstance(error, PlylabError))


async def _calibrate_if_due(
    pool: Pool, experiment_id: int, name: str, env: Mapping[str, str]
) -> None:
    """Each agent that has a model gets a calibration of its own, against the rungs it needs.

    It stays due if this worker lacks a key or dies half way. The next try resumes what is stored.
    """
    async with pool.acquire() as conn, conn.transaction():
        await experiments.lock_name(conn, name)
        stored = await schedules.load_schedule(conn, experiment_id)
        now = await schedules.clock(conn)
        if not (stored and stored.calibration_at and stored.calibration_at <= now):
            return
        spec = ExperimentSpec.model_validate((await experiments.orders_for(conn, experiment_id))[0])
        # Checked before any is stored, or each try would pay again for those that can be played.
        _require_keys_and_engine(spec, env)
        plan = spec.schedule
        for agent in (agent.name for agent in spec.agents if agent.model):
            # A pause may have come meanwhile. Asking also keeps the transaction from timing out.
            if (await experiments.orders_for(conn, experiment_id))[1]:
                return
            request = Request(
                [agent], plan.calibration_rungs, plan.calibration_pairs, payer_id=experiment_id
            )
            with _failing_alone(f"{name}: the calibration of {agent} is left out this time."):
                await submit_calibration(pool, spec, request, env)
        await schedules.set_calibration(conn, experiment_id, next_calibration(spec, now))


def _require_keys_and_engine(spec: ExperimentSpec, env: Mapping[str, str]) -> None:
    for model in spec.all_choices:
        require_access(model, env)
    if find_stockfish(env) is None:
        raise PlylabError(f"Stockfish is missing. {INSTALL_HINT}")

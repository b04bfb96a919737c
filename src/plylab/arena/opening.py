"""Opening the arena that an operator's file describes, and keeping it going."""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import aclosing

from plylab.agent.spec import AgentSpec
from plylab.agent.uci_engine import UciEngine
from plylab.arena.games import ArenaGames
from plylab.arena.setup import ArenaSetup
from plylab.core.errors import BadInput
from plylab.engine.find import find_stockfish
from plylab.experiment.file import read_experiment
from plylab.experiment.spec import ExperimentSpec
from plylab.lab.stopping import Stop, unless
from plylab.lab.submit import submit_arena
from plylab.lab.worker import start_worker
from plylab.store.play import arena_play, experiments, schedules
from plylab.store.server.outage import patiently
from plylab.store.server.pool import Pool

log = logging.getLogger(__name__)

REOPEN_LOOK_S = 2


async def open_arena(pool: Pool, file: str, env: Mapping[str, str]) -> ArenaSetup:
    """Store the file as the experiment "NAME (arena)". Its `total_usd` holds across restarts."""
    experiment = read_experiment(file, served_as="arena")
    spec = experiment.spec
    if spec.arena.openrouter:
        _require_openrouter(spec, env)
    experiment_id = await submit_arena(pool, experiment, env)
    # The file may have raised the day's budget.
    await arena_play.resume_postponed(pool, experiment_id)
    stored = await experiments.load_experiment(pool, experiment_id)
    return ArenaSetup(
        experiment_id=experiment_id,
        arena=spec.arena,
        agents={agent.name: agent for agent in spec.agents},
        agent_ids=stored.agent_ids,
        model_of=spec.model_of,
        elo_range=await _elo_range(env) if spec.arena.stockfish else None,
    )


async def play_arena(pool: Pool, setup: ArenaSetup, env: Mapping[str, str], stop: Stop) -> None:
    """Play visitors' games until asked to stop. A pause for an outage lifts by itself."""
    async with start_worker(pool, env, stop) as worker:
        while not stop.asked.is_set():
            await unless(stop.asked, patiently(lambda: _until_open(pool, setup.experiment_id)))
            if not stop.asked.is_set():
                await patiently(lambda: worker.run_loop(setup.experiment_id, ArenaGames))


async def _until_open(pool: Pool, experiment_id: int) -> None:
    said = None
    while reason := (await experiments.orders_for(pool, experiment_id))[1]:
        if reason != said:
            log.warning("The arena is paused. %s", said := reason)
        await asyncio.sleep(REOPEN_LOOK_S)
        await schedules.lift_pauses(pool)


def _require_openrouter(spec: ExperimentSpec, env: Mapping[str, str]) -> None:
    if spec.total_usd is None:
        raise BadInput("arena.openrouter lets visitors spend money, so set budget.total_usd.")
    provider = spec.providers.get("openrouter")
    variable = (provider and provider.api_key_env) or "OPENROUTER_API_KEY"
    if not env.get(variable):
        raise BadInput(f"arena.openrouter needs a key. Set {variable}.")


async def _elo_range(env: Mapping[str, str]) -> tuple[int, int] | None:
    if find_stockfish(env) is None:
        return None
    stockfish = AgentSpec.model_validate({"name": "Stockfish", "player": "engine"})
    async with aclosing(UciEngine(stockfish, env)) as player:
        return await player.elo_range()

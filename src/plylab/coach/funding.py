"""Finding the experiment whose budget pays for the coach."""

from collections.abc import Mapping

from plylab.coach.coach import Funding
from plylab.experiment.file import read_experiment
from plylab.experiment.spec import ExperimentSpec
from plylab.lab.submit import submit_arena
from plylab.lab.tournament import run_settings
from plylab.store.play import experiments
from plylab.store.server.pool import Pool


async def funding_of(pool: Pool, experiment_id: int) -> Funding:
    """For the dashboard's coach: the arena, whose agents and budget it shares."""
    stored = await experiments.load_experiment(pool, experiment_id)
    spec = ExperimentSpec.model_validate(stored.spec)
    rules = run_settings(spec)
    models = {a.name: (stored.agent_ids[a.name], m) for a in spec.agents if (m := spec.model_of(a))}
    return Funding(
        experiment_id, spec.coach, models, rules.patience, rules.limits, spec.tools.lichess_book
    )


async def funding_from_file(pool: Pool, file: str, env: Mapping[str, str]) -> Funding:
    """For the command line: the experiment "NAME (coach)", whose `total_usd` holds across runs."""
    experiment = read_experiment(file, served_as="coach")
    return await funding_of(pool, await submit_arena(pool, experiment, env))

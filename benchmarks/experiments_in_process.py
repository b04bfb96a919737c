"""Running an experiment from a benchmark, as `plylab run` would."""

import os
from pathlib import Path

from plylab.experiment.file import ExperimentFile
from plylab.experiment.spec import ExperimentSpec
from plylab.lab.stopping import Stop
from plylab.lab.submit import submit
from plylab.lab.worker import start_worker


async def play(pool, contents):
    """Play the experiment with these file contents to its end, and return its id."""
    file = ExperimentFile(ExperimentSpec.model_validate(contents), Path())
    experiment_id = await submit(pool, file, os.environ)
    async with start_worker(pool, os.environ, Stop()) as worker:
        progress = await worker.work_on(experiment_id)
    if progress.state != "finished":
        raise SystemExit(f"{contents['name']} did not finish: {progress.pause_reason}")
    return experiment_id

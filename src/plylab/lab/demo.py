"""The demonstration tournament."""

import logging
import os
from dataclasses import replace
from itertools import count

from plylab.engine.find import INSTALL_HINT, find_stockfish
from plylab.experiment.file import packaged_experiments, read_experiment
from plylab.experiment.spec import ExperimentSpec
from plylab.lab.submit import submit
from plylab.store.play import experiments
from plylab.store.server.pool import Pool

log = logging.getLogger(__name__)


async def submit_demo(pool: Pool) -> int:
    """Resume the last demo if it was cut short, or else start the next: demo, demo-2 and so on.

    An experiment of the user's own that has such a name is left alone.
    """
    packaged = read_experiment(str(packaged_experiments()["demo"]))
    if find_stockfish(os.environ) is None:
        log.warning(
            "Stockfish is missing, so the demo leaves out the engine tool and the agent that "
            "evolves, and its lessons come from results alone. %s",
            INSTALL_HINT,
        )
        # The file's text would describe other agents than those that play.
        packaged = replace(packaged, spec=_without_stockfish(packaged.spec), text="")
    for number in count(1):
        name = "demo" if number == 1 else f"demo-{number}"
        spec = packaged.spec.model_copy(update={"name": name, "seed": number})
        taken = await experiments.experiment_id_of(pool, name)
        if taken is None:
            break
        stored, _ = await experiments.orders_for(pool, taken)
        if (
            stored == spec.stored()
            and (await experiments.progress(pool, taken)).state != "finished"
        ):
            break
    return await submit(pool, replace(packaged, spec=spec), os.environ)


def _without_stockfish(spec: ExperimentSpec) -> ExperimentSpec:
    agents = [
        agent.model_copy(
            update={
                "tools": [tool for tool in agent.tools if tool != "engine"],
                "lessons": "result" if agent.memory else agent.lessons,
            }
        )
        for agent in spec.agents
        if not agent.evolution
    ]
    return spec.model_copy(update={"agents": agents})

"""Checks that this machine has the engines with which an experiment's agents are meant to play."""

from collections.abc import Mapping

from plylab.agent.uci_engine import UciEngine
from plylab.core.errors import BadInput
from plylab.engine.find import find_stockfish
from plylab.experiment.spec import ExperimentSpec
from plylab.store.play.provenance import played_without_stockfish, record_program
from plylab.store.server.pool import Database


async def require_stockfish(db: Database, spec: ExperimentSpec, env: Mapping[str, str]) -> None:
    """Raise `BadInput` if Stockfish is missing and the experiment would be another without it."""
    if find_stockfish(env) is None:
        spec.refuse_without_stockfish(except_for=await played_without_stockfish(db, spec.name))


async def require_same_program(db: Database, agent_id: int, engine: UciEngine) -> None:
    """Record the agent's program if it has none yet, and raise `BadInput` if it has another."""
    here = await engine.program()
    refuse_other_program(engine.name, await record_program(db, agent_id, here), here)


def refuse_other_program(agent: str, recorded: str, here: str) -> None:
    if recorded != here:
        was, now = recorded.splitlines(), here.splitlines()
        # The engine's name, and the files that differ.
        before = ", ".join([was[0], *(line for line in was[1:] if line not in now)])
        after = ", ".join([now[0], *(line for line in now[1:] if line not in was)])
        raise BadInput(
            f"The program of agent {agent!r} changed from ({before}) to ({after}), and one table "
            "must not mix games played on different terms. Put the first program back "
            "(STOCKFISH_PATH chooses a Stockfish), or give the experiment a new name."
        )

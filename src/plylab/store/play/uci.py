"""The experiments that pay for agents played as UCI engines. They hold calls, and no games."""

from collections.abc import Mapping
from typing import Any

from plylab.core.errors import BadInput
from plylab.store.play.experiments import lock_name
from plylab.store.play.submissions import NewAgent, save_experiment
from plylab.store.server.pool import Pool


async def enter(pool: Pool, name: str, spec: Mapping[str, Any], agent: NewAgent) -> tuple[int, int]:
    """The ids of the experiment and the agent, created or brought up to date.

    Its other agents stay, as other processes may be playing them. No slice is created.
    """
    async with pool.acquire() as conn, conn.transaction():
        await lock_name(conn, name)
        kind = await conn.fetchval("SELECT kind FROM chess.experiments WHERE name = $1", name)
        if kind not in (None, "uci"):
            raise BadInput(
                f"The name {name!r} is taken by another experiment. Change name in the file."
            )
        experiment_id = await save_experiment(conn, name, "uci", spec, None)
        [(agent_id,)] = await conn.fetch(
            """
            WITH slice AS (SELECT id FROM chess.slices WHERE name = $7)
            INSERT INTO chess.agents
                (experiment_id, name, player, model, simulated, spec, slice_id, inherited_to)
            VALUES ($1, $2, $3, $4, $5, $6, (TABLE slice),
                    (SELECT coalesce(max(id), 0) FROM chess.lessons WHERE slice_id = (TABLE slice)))
            ON CONFLICT (experiment_id, name) DO UPDATE
            SET player = $3, model = $4, simulated = $5, spec = $6, slice_id = excluded.slice_id,
                inherited_to = excluded.inherited_to
            RETURNING id
            """,
            *(experiment_id, agent.name, agent.player, agent.model, agent.simulated),
            *(agent.spec, agent.slice_name),
        )
    return experiment_id, agent_id

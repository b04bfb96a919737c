"""An experiment's generations of prompts, as reports read them."""

from asyncpg import Record

from plylab.store.server.pool import Database

_GENERATIONS = """
SELECT a.name AS agent, a.simulated, a.spec @> '{"evolution_placebo": true}' AS placebo,
       n.number, parent.number AS parent, n.after_round, n.state, n.prompts, n.hash,
       n.reasoning, n.detail, n.screen, n.gate, coalesce(calls, 0) AS calls,
       coalesce(cost_usd, 0) AS cost_usd, coalesce(unpriced_calls, 0) AS unpriced_calls, g.*
FROM chess.generations n
JOIN chess.agents a ON a.id = n.agent_id
LEFT JOIN chess.generations parent ON parent.id = n.parent_id
LEFT JOIN (SELECT generation_id, sum(calls)::bigint AS calls, sum(cost_usd) AS cost_usd,
                  sum(unpriced_calls)::bigint AS unpriced_calls
           FROM chess.call_totals WHERE experiment_id = $1 GROUP BY 1) c ON generation_id = n.id,
LATERAL (SELECT count(*) FILTER (WHERE status = 'finished') AS games_finished,
                count(*) FILTER (WHERE status = 'set_aside') AS games_set_aside
         FROM chess.games WHERE gate_id = n.id) g
WHERE a.experiment_id = $1 ORDER BY a.id, n.number
"""


async def read_generations(db: Database, experiment_id: int) -> list[Record]:
    """Agent by agent, oldest first, each with its cost and its count of gate games."""
    return await db.fetch(_GENERATIONS, experiment_id)

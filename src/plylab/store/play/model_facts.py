"""What an experiment has seen of its models: which answered, where, and how they were asked."""

from collections import defaultdict
from dataclasses import dataclass

from plylab.store.server.outage import patiently
from plylab.store.server.pool import Database, Pool


@dataclass(frozen=True, slots=True)
class ModelFacts:
    """One experiment's, as a `plylab.llm.identity.FactStore`."""

    pool: Pool
    experiment_id: int

    async def values(self, model: str, fact: str) -> list[str]:
        seen = await patiently(lambda: read_facts(self.pool, self.experiment_id))
        return seen[model][fact]

    async def add(self, model: str, fact: str, value: str) -> None:
        query = "INSERT INTO chess.model_facts VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"
        await patiently(lambda: self.pool.execute(query, self.experiment_id, model, fact, value))


async def read_facts(db: Database, experiment_id: int) -> dict[str, dict[str, list[str]]]:
    """By model and fact, the values in the order in which they were first seen."""
    facts: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for model, fact, value in await db.fetch(
        """
        SELECT model, fact, value FROM chess.model_facts WHERE experiment_id = $1
        ORDER BY first_seen_at, value
        """,
        experiment_id,
    ):
        facts[model][fact].append(value)
    return facts


async def accept_strangers(db: Database, experiment_id: int) -> dict[str, str]:
    """Let each held model go on as the one that last answered in its place. Returns those."""
    rows = await db.fetch(
        """
        WITH accepted AS (
            DELETE FROM chess.model_facts f
            WHERE experiment_id = $1 AND fact = 'stranger' AND EXISTS (
                -- An arena holds no agent, but pauses.
                SELECT FROM chess.agents a JOIN chess.experiments e ON e.id = a.experiment_id
                WHERE e.id = $1 AND strpos(
                    concat(hold_reason, pause_reason),
                    format('%s was answered by ''%s''', f.model, f.value)
                ) > 0
            )
            RETURNING model, value
        )
        INSERT INTO chess.model_facts SELECT $1, model, 'answered_by', value FROM accepted
        ON CONFLICT DO NOTHING RETURNING model, value
        """,
        experiment_id,
    )
    return {row["model"]: row["value"] for row in rows}


async def forget_unplayed_models(db: Database, experiment_id: int) -> None:
    """Until a model has answered in a game, another may take its name."""
    await db.execute(
        """
        DELETE FROM chess.model_facts f WHERE experiment_id = $1 AND NOT EXISTS (
            SELECT FROM chess.agents a JOIN chess.games g ON a.id IN (g.white_id, g.black_id)
            JOIN chess.turns t ON t.game_id = g.id AND t.agent_id = a.id
            WHERE a.experiment_id = $1 AND (a.model = f.model OR f.model IN (
                SELECT value FROM jsonb_each_text(a.spec -> 'models')
            ))
        )
        """,
        experiment_id,
    )


async def count_refusals(db: Database, experiment_id: int) -> dict[int, int]:
    """By agent, the calls that its provider refused."""
    rows = await db.fetch(
        """
        SELECT agent_id, count(*) FROM chess.calls WHERE experiment_id = $1 AND stop = 'refusal'
        GROUP BY agent_id
        """,
        experiment_id,
    )
    return {row[0]: row[1] for row in rows}

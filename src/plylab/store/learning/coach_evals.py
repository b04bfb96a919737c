"""The runs of the coach's evaluation, and their answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from plylab.core.errors import BadInput
from plylab.store.server.pool import Database

Json = Mapping[str, Any]

_RUNS = """
SELECT id, setup, planned, spent, started_at,
       (SELECT coalesce(jsonb_agg(result ORDER BY number), '[]')
        FROM chess.coach_answers WHERE run_id = r.id) AS results
FROM chess.coach_runs r WHERE $1::integer IS NULL OR id = $1 ORDER BY id
"""


@dataclass(frozen=True, slots=True)
class StoredRun:
    id: int
    setup: Json
    planned: int
    spent: Json
    started_at: datetime
    results: list[Json]


async def start_run(db: Database, setup: Json, planned: int, spent: Json) -> int:
    query = "INSERT INTO chess.coach_runs (setup, planned, spent) VALUES ($1, $2, $3) RETURNING id"
    run_id: int = await db.fetchval(query, setup, planned, spent)
    return run_id


async def record_result(db: Database, run_id: int, number: int, result: Json) -> None:
    query = "INSERT INTO chess.coach_answers VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"
    await db.execute(query, run_id, number, result)


async def record_spending(db: Database, run_id: int, spent: Json) -> None:
    await db.execute("UPDATE chess.coach_runs SET spent = $2 WHERE id = $1", run_id, spent)


async def all_runs(db: Database) -> list[StoredRun]:
    """Oldest first."""
    return [StoredRun(**row) for row in await db.fetch(_RUNS, None)]


async def load_run(db: Database, run_id: int) -> StoredRun:
    row = await db.fetchrow(_RUNS, run_id) if 0 < run_id < 2**31 else None
    if row is None:
        raise BadInput(f"There is no run {run_id}. `plylab coach eval --list` shows the runs.")
    return StoredRun(**row)

"""The engine's cache, and the narrow way into the database that grading uses."""

import asyncio
from collections.abc import Mapping, Sequence

import asyncpg

from plylab.core.grades import Evaluation
from plylab.store.server.pool import Database, Pool


class Turnstile:
    """Runs statements one at a time, so its users together hold at most one connection."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._lock = asyncio.Lock()

    async def fetch(self, query: str, *arguments: object) -> list[asyncpg.Record]:
        async with self._lock:
            return await self._pool.fetch(query, *arguments)


class StoredEvaluations:
    """An `EvaluationCache` in Postgres, shared by every experiment and worker."""

    def __init__(self, db: Database | Turnstile) -> None:
        self._db = db

    async def read(
        self, engine: str, search: str, questions: Sequence[str]
    ) -> dict[str, list[Evaluation]]:
        rows = await self._db.fetch(
            """
            SELECT question, lines FROM chess.evaluations
            WHERE engine = $1 AND search = $2 AND question = ANY($3)
            """,
            engine,
            search,
            questions,
        )
        return {
            question: [Evaluation(cp, mate, tuple(line.split())) for cp, mate, line in lines]
            for question, lines in rows
        }

    async def write(
        self, engine: str, search: str, answers: Mapping[str, Sequence[Evaluation]]
    ) -> None:
        # Writers take their rows in one order, or two could each wait for the other's.
        await self._db.fetch(
            """
            INSERT INTO chess.evaluations (engine, search, question, lines)
            SELECT $1, $2, key, value FROM jsonb_each($3) ORDER BY key
            ON CONFLICT DO NOTHING
            """,
            engine,
            search,
            {
                question: [(e.cp, e.mate, " ".join(e.line)) for e in lines]
                for question, lines in answers.items()
            },
        )

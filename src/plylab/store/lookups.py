"""What the tools keep: Lichess's answers and pace, and each side's use of them in a game."""

from dataclasses import dataclass
from typing import Any

import chess

from plylab.store.pool import Database, Pool


@dataclass(slots=True)
class ToolUse:
    """How far one side has got with its tools."""

    left_book: bool = False
    engine_checks: int = 0


async def tool_use(db: Database, game_id: int, color: chess.Color) -> ToolUse:
    """In an unfinished game. A side is told by its plies: in a gate, one agent plays both."""
    [row] = await db.fetch(
        """
        SELECT count(*) FILTER (WHERE left_book),
               count(*) FILTER (
                   WHERE t.stations @> '[{"station": "verify", "output": {"notes": []}}]')
        FROM chess.turns t JOIN chess.games g ON g.id = t.game_id
        WHERE g.id = $1 AND ((t.ply % 2 = 1) = (split_part(g.start_fen, ' ', 2) = 'w')) = $2
        """,
        game_id,
        color,
    )
    return ToolUse(left_book=row[0] > 0, engine_checks=row[1])


@dataclass(frozen=True, slots=True)
class LichessDesk:
    """The cache and the lease that all workers share. Each method is one statement, so no lock
    outlasts it, and all times are the database's."""

    pool: Pool

    async def recall(self, service: str, key: str) -> tuple[bool, Any]:
        row = await self.pool.fetchrow(
            """
            SELECT answer FROM chess.lichess_answers
            WHERE service = $1 AND key = $2 AND (expires_at IS NULL OR expires_at > now())
            """,
            service,
            key,
        )
        return (False, None) if row is None else (True, row[0])

    async def keep(self, service: str, key: str, answer: Any, for_s: float | None) -> None:
        await self.pool.execute(
            """
            INSERT INTO chess.lichess_answers VALUES ($1, $2, $3, now() + make_interval(secs => $4))
            ON CONFLICT (service, key) DO UPDATE
            SET answer = excluded.answer, expires_at = excluded.expires_at
            """,
            service,
            key,
            answer,
            for_s,
        )

    async def lease(self, for_s: float) -> tuple[int | None, bool]:
        [(number, resting)] = await self.pool.fetch(
            """
            WITH taken AS (
                UPDATE chess.lichess_lease
                SET number = number + 1, free_at = now() + make_interval(secs => $1)
                WHERE free_at <= now() AND resting_until <= now()
                RETURNING number
            )
            SELECT (SELECT number FROM taken), resting_until > now() FROM chess.lichess_lease
            """,
            for_s,
        )
        return number, resting

    async def release(self, number: int, gap_s: float, rest_s: float) -> None:
        await self.pool.execute(
            """
            UPDATE chess.lichess_lease
            SET free_at = CASE WHEN number = $1 THEN now() + make_interval(secs => $2)
                               ELSE free_at END,
                resting_until = greatest(resting_until, now() + make_interval(secs => $3))
            """,
            number,
            gap_s,
            rest_s,
        )

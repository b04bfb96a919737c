"""What the tools keep: Lichess's answers and pace."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from plylab.store.server import leases
from plylab.store.server.pool import Pool

_RESTING = UUID(int=0)  # holds the lease on Lichess after a 429


@dataclass(frozen=True, slots=True)
class LichessDesk:
    """The cache and the lease that all workers share. No lock outlasts a statement,
    and all times are the database's."""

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

    async def lease(self, for_s: float) -> tuple[UUID | None, bool]:
        if await leases.lease(self.pool, "lichess", holder := uuid4(), for_s):
            return holder, False
        other = await self.pool.fetchval("SELECT holder FROM chess.leases WHERE work = 'lichess'")
        return None, other == _RESTING

    async def release(self, holder: UUID, gap_s: float, rest_s: float) -> None:
        # A rest counts even if this lease has run out, and never shortens another's hold.
        await self.pool.execute(
            """
            UPDATE chess.leases
            SET holder = $2, until = greatest(now() + make_interval(secs => $3),
                                              CASE WHEN holder <> $1 THEN until END)
            WHERE work = 'lichess' AND (holder = $1 OR $2 <> $1)
            """,
            holder,
            _RESTING if rest_s else holder,
            max(gap_s, rest_s),
        )

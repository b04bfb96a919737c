"""Work that one process should do while the others stay off it.

A lease that is not renewed runs out, so a holder that dies or freezes blocks nothing for long.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from uuid import UUID, uuid4

from plylab.store.learning.evaluations import Turnstile
from plylab.store.server.pool import OUTAGES, Pool

LEASE = timedelta(seconds=20)
RELEASE_TIMEOUT_S = 2


@asynccontextmanager
async def leased(db: Pool | Turnstile, work: str) -> AsyncIterator[asyncio.Task[None] | None]:
    """Hold the work for the block. Gives a task that ends if it is lost, or None if it is taken.

    A lease only saves effort: the work must stay right if two processes do it.
    """
    holder = uuid4()

    async def renew() -> None:
        while True:
            await asyncio.sleep(LEASE.total_seconds() / 4)
            with suppress(*OUTAGES):
                if not await lease(db, work, holder):
                    return

    if not await lease(db, work, holder):
        yield None
        return
    renewing = asyncio.create_task(renew())
    try:
        yield renewing
    finally:
        renewing.cancel()
        with suppress(TimeoutError, *OUTAGES):
            async with asyncio.timeout(RELEASE_TIMEOUT_S):
                await release(db, work, holder)


async def lease(db: Pool | Turnstile, work: str, holder: UUID, for_s: float | None = None) -> bool:
    """Take the work or renew the hold on it. False if someone else has it."""
    rows = await db.fetch(
        """
        INSERT INTO chess.leases AS old VALUES ($1, $2, now() + $3::interval)
        ON CONFLICT (work) DO UPDATE SET holder = $2, until = excluded.until
        WHERE old.holder = $2 OR old.until <= now()
        RETURNING work
        """,
        work,
        holder,
        LEASE if for_s is None else timedelta(seconds=for_s),
    )
    return bool(rows)


async def release(db: Pool | Turnstile, work: str, holder: UUID) -> None:
    await db.fetch("DELETE FROM chess.leases WHERE work = $1 AND holder = $2", work, holder)

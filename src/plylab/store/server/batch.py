"""Group commit: writes that arrive while one is under way share the next statement."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

import asyncpg

from plylab.store.server.pool import OUTAGES

Item = TypeVar("Item")
Result = TypeVar("Result")

LARGEST_BATCH = 200


class Batcher(Generic[Item, Result]):
    """Adds no delay: a lone write goes at once. `write` gives one result for each item."""

    def __init__(self, write: Callable[[Sequence[Item]], Awaitable[Sequence[Result]]]) -> None:
        self._write = write
        self._waiting: list[tuple[Item, asyncio.Future[Result]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def submit(self, item: Item) -> Result:
        done: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, done))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())
        return await done

    async def drain(self) -> None:
        """Wait until everything submitted is written, also for callers that have gone."""
        if self._writer is not None:
            await self._writer

    async def _write_all(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting[:LARGEST_BATCH], self._waiting[LARGEST_BATCH:]
            await self._write_batch(batch)

    async def _write_batch(self, batch: Sequence[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            results = await self._write([item for item, _ in batch])
        except Exception as error:
            # After an outage the statement may have been committed, so only its callers can retry.
            refused = isinstance(error, asyncpg.PostgresError) and not isinstance(error, OUTAGES)
            if len(batch) > 1 and refused:
                # The server refused the statement whole. One bad item must not fail the others.
                for entry in batch:
                    await self._write_batch([entry])
                return
            for _, done in batch:
                if not done.done():
                    done.set_exception(error)
            return
        for (_, done), result in zip(batch, results, strict=True):
            if not done.done():
                done.set_result(result)

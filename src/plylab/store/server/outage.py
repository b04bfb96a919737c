"""Riding out a database that restarts or drops off the network."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from plylab.store.server.pool import is_outage

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_S = 0.5
WARN_EVERY_S = 30

_warned_at = float("-inf")


async def patiently(work: Callable[[], Awaitable[T]]) -> T:
    """Repeat the work until the database takes it. It must be safe to do twice."""
    while True:
        try:
            return await work()
        except Exception as error:
            if not is_outage(error):
                raise
            await wait_a_moment()


async def wait_a_moment() -> None:
    """Every game waits here twice a second, so they share one warning."""
    global _warned_at
    if time.monotonic() - _warned_at > WARN_EVERY_S:
        _warned_at = time.monotonic()
        log.warning("The database is not answering. Waiting for it; nothing stored is lost.")
    await asyncio.sleep(RETRY_S)

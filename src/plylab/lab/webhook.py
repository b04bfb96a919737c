"""Telling someone who is away that an experiment has finished, paused or drifted.

The address is a variable and no part of the experiment file, since such addresses are secrets.
"""

import asyncio
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from plylab.core.secrets import hide, mask
from plylab.lab.end_notices import announce_missed_ends
from plylab.lab.stopping import Stop, unless
from plylab.results.text import counted
from plylab.store.play import notices
from plylab.store.server.chores import Failures
from plylab.store.server.pool import Pool

log = logging.getLogger(__name__)

VARIABLE = "PLYLAB_WEBHOOK_URL"
# Less than the time for which a worker's transaction may stand idle.
TIMEOUT_S = 10
# A worker that is about to exit waits this long before each further try, and this long in all.
LAST_WAITS_S = (1, 3)
LAST_TRIES_S = 25


class Webhook:
    """Posts notices as JSON. One that fails is tried again later, by any worker."""

    def __init__(self, pool: Pool, url: str, failures: Failures) -> None:
        self._pool = pool
        self._url = url
        self._failures = failures
        hide(url)

    async def deliver(self, *, only_due: bool = True) -> None:
        for notice_id in await notices.undelivered(self._pool, only_due=only_due):
            with self._failures.contained(f"send notice {notice_id}"):
                await notices.deliver(self._pool, notice_id, self._post)

    async def deliver_before_exit(self, stop: Stop) -> None:
        """Try every undelivered notice a few times, and warn of those that are left."""
        await announce_missed_ends(self._pool, self._failures)
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_TRIES_S):
                await unless(stop.urgent, self.deliver(only_due=False))
                await unless(stop.asked, self._try_again())
        if left := await notices.undelivered(self._pool, only_due=False):
            log.warning(
                "The webhook in %s has yet to get %s. The next `plylab run` or `plylab worker` "
                "tries again.",
                VARIABLE,
                counted(len(left), "notice"),
            )

    async def _try_again(self) -> None:
        for wait_s in LAST_WAITS_S:
            if await notices.undelivered(self._pool, only_due=False):
                await asyncio.sleep(wait_s)
                await self.deliver(only_due=False)

    async def _post(self, notice: dict[str, Any]) -> bool:
        import httpx

        body = notice | {"text": mask(f"{notice['experiment']}: {notice['text']}")}
        try:
            async with (
                asyncio.timeout(TIMEOUT_S),
                httpx.AsyncClient(timeout=None) as client,
                # As a stream, so that the answer's body is never read.
                client.stream("POST", self._url, json=body) as answer,
            ):
                problem = None if answer.is_success else f"HTTP {answer.status_code}"
        except Exception as error:
            # A mistyped address raises more than httpx's errors.
            # The error's own message could show a part of the address.
            problem = type(error).__name__
        if problem:
            log.warning("The webhook in %s failed (%s).", VARIABLE, problem)
        return not problem


async def open_webhook(pool: Pool, env: Mapping[str, str], failures: Failures) -> Webhook | None:
    """The webhook that the variable names, if it is set."""
    if not (url := env.get(VARIABLE, "").strip()):
        return None
    with failures.contained("record that there is a webhook"):
        await notices.note_webhook(pool)
    return Webhook(pool, url, failures)

"""Telling someone who is away that an experiment has finished, paused or drifted.

The address is a variable and no part of the experiment file, since such addresses are secrets.
"""

import logging
from collections.abc import Mapping

from plylab.store import notices
from plylab.store.pool import Pool

log = logging.getLogger(__name__)

VARIABLE = "PLYLAB_WEBHOOK_URL"
TIMEOUT_S = 10


async def deliver_notices(pool: Pool, env: Mapping[str, str]) -> None:
    """Post each waiting notice as JSON. One that fails is tried again later, by any worker."""
    url = env.get(VARIABLE)
    while url and (notice := await notices.take_next(pool)):
        import httpx

        try:
            async with httpx.AsyncClient(timeout=TIMEOUT_S) as client:
                body = notice | {"text": f"{notice['experiment']}: {notice['text']}"}
                # As a stream, so that the answer's body is never read.
                async with client.stream("POST", url, json=body) as answer:
                    answer.raise_for_status()
        except Exception as error:
            # A mistyped address raises more than httpx's errors.
            # The error's own message would show the address.
            log.warning("The webhook in %s failed (%s).", VARIABLE, type(error).__name__)
            return
        await notices.delivered(pool, notice["id"])

"""Keeping the failure of one piece of a worker's housekeeping from spreading to the rest."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from plylab.store.server.pool import is_outage, is_too_slow

log = logging.getLogger(__name__)

REST_S = 3600


class Failures:
    """The tasks that have failed lately, each named by a phrase such as "pack game 7"."""

    def __init__(self) -> None:
        self._failed_at: dict[str, float] = {}

    def is_recent(self, task: str) -> bool:
        return time.monotonic() - self._failed_at.get(task, float("-inf")) < REST_S

    @contextmanager
    def contained(self, task: str) -> Iterator[None]:
        """Log the block's error, once in `REST_S`, and go on. Only a lost database is raised."""
        try:
            yield
        except Exception as error:
            if is_outage(error) and not is_too_slow(error):
                raise
            if not self.is_recent(task):
                self._failed_at[task] = time.monotonic()
                log.warning(
                    "Could not %s (%s: %s). Nothing is lost, and it will be tried again later.",
                    task,
                    type(error).__name__,
                    error,
                    exc_info=True,
                )

"""Keeps what is slow to load until the data behind it changes.

A value lags behind the data only while a large experiment is running. It is then served at once
and refreshed in the background. When an experiment pauses or finishes, the next reader waits.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from plylab.dashboard.site import Site
from plylab.results.findings import Findings, load_findings
from plylab.store.queries.feed import Feed
from plylab.store.queries.stamps import Stamp, read_stamp

T = TypeVar("T")

ENTRIES = 128
LARGE_GAMES = 200  # finished; fewer than this load quickly enough to wait for
OLDEST_S = 600
# Between background loads, in multiples of the last one's length: a page left open all day must
# not take the database from the workers.
REST = 9
LEAST_REST_S = 5
MOST_HASHED = 2000  # lessons of one agent: hashing reads them all

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Loaded:
    value: Any
    stamp: Stamp  # read before the load began, so the value is at least this new
    began: float
    ended: float

    def may_stand_for(self, stamp: Stamp) -> bool:
        return (
            stamp.running
            and stamp.states == self.stamp.states
            and self.stamp.games_finished >= LARGE_GAMES
            and time.monotonic() - self.ended < OLDEST_S
        )

    @property
    def rested(self) -> bool:
        return time.monotonic() - self.ended >= max(LEAST_REST_S, REST * (self.ended - self.began))


class _Entry:
    def __init__(self) -> None:
        self._loaded: _Loaded | None = None
        self._loading: asyncio.Task[None] | None = None

    async def get(self, stamp: Stamp, load: Callable[[], Awaitable[Any]]) -> Any:
        asked = time.monotonic()
        while True:
            if loaded := self._loaded:
                if loaded.stamp == stamp or loaded.began >= asked:
                    return loaded.value
                if loaded.may_stand_for(stamp):
                    if loaded.rested:
                        self._start(stamp, load)
                    return loaded.value
            # Shielded, so that a reader who leaves does not cancel the others' load.
            await asyncio.shield(self._start(stamp, load))

    def _start(self, stamp: Stamp, load: Callable[[], Awaitable[Any]]) -> asyncio.Task[None]:
        if self._loading is None or self._loading.done():
            self._loading = asyncio.create_task(self._load(stamp, load))
            self._loading.add_done_callback(_note_failure)
        return self._loading

    async def _load(self, stamp: Stamp, load: Callable[[], Awaitable[Any]]) -> None:
        began = time.monotonic()
        # Forgotten on failure, so that the next reader meets the error instead of old figures.
        try:
            self._loaded = _Loaded(await load(), stamp, began, time.monotonic())
        except Exception:
            self._loaded = None
            raise


def _note_failure(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        _log.debug("A cached value failed to load: %r", error)


# A feed lives exactly as long as its server does.
_CACHES: WeakKeyDictionary[Feed, dict[Hashable, _Entry]] = WeakKeyDictionary()


async def cached(
    site: Site, key: Hashable, experiment_id: int | None, load: Callable[[], Awaitable[T]]
) -> T:
    """What `load` gives, which must depend only on that experiment (None: on all) and `key`.

    Readers share one load and one value, so do not change it. `load` takes its own connection
    from the pool: call this while holding none.
    """
    stamp = await read_stamp(site.pool, experiment_id)
    entries = _CACHES.setdefault(site.feed, {})
    entry = entries.pop((key, experiment_id), None) or _Entry()
    entries[key, experiment_id] = entry
    if len(entries) > ENTRIES:
        del entries[next(iter(entries))]
    return cast(T, await entry.get(stamp, load))


async def cached_findings(site: Site, experiment_id: int) -> Findings:
    """An unknown id raises LookupError."""
    return await cached(
        site,
        "findings",
        experiment_id,
        lambda: load_findings(site.pool, experiment_id, MOST_HASHED),
    )

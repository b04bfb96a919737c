"""The event log as a live feed: one LISTEN connection, any number of followers.

A follower is only a cursor. Near the head it reads a short tail that all followers share;
further back it pages through the table. So a slow one delays nobody and piles nothing up.
"""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile

import asyncpg

from plylab.core.events import KINDS
from plylab.store.server.pool import OUTAGES, Connection, Database, Pool

log = logging.getLogger(__name__)

LISTENER_NAME = "plylab feed"
TAIL_EVENTS = 2048
PAGE_EVENTS = 256
RETRY_S = 0.5
# A connection can die without a word; only a query that goes unanswered finds that out.
PROBE_S = 10

# The server is away, or is up and will not let us in: full, or in the middle of a restore.
UNAVAILABLE = (
    *OUTAGES,
    asyncpg.TooManyConnectionsError,
    asyncpg.InvalidCatalogNameError,
    asyncpg.ObjectNotInPrerequisiteStateError,
)


@dataclass(frozen=True, slots=True)
class Event:
    id: int
    kind: str
    experiment_id: int
    game_id: int | None
    data: str  # JSON on one line, as Postgres wrote it


@dataclass(frozen=True, slots=True)
class Topic:
    """What a follower wants to hear of. None is any."""

    experiment_id: int | None = None
    game_id: int | None = None

    def covers(self, event: Event) -> bool:
        in_game = self.game_id in (None, event.game_id)
        return in_game and self.experiment_id in (None, event.experiment_id)


EVERYTHING = Topic()


async def newest_event_id(db: Database) -> int:
    newest: int = await db.fetchval("SELECT coalesce(max(id), 0) FROM chess.events")
    return newest


async def oldest_event_id(db: Database) -> int:
    oldest: int = await db.fetchval("SELECT coalesce(min(id), 0) FROM chess.events")
    return oldest


async def _page_after(db: Database, cursor: int, topic: Topic = EVERYTHING) -> list[Event]:
    rows = await db.fetch(
        """
        SELECT id, kind, experiment_id, game_id, data::text FROM chess.events
        WHERE id > $1 AND ($3::bigint IS NULL OR experiment_id = $3)
                      AND ($4::bigint IS NULL OR game_id = $4)
        ORDER BY id LIMIT $2
        """,
        cursor,
        PAGE_EVENTS,
        topic.experiment_id,
        topic.game_id,
    )
    return [Event(*row) for row in rows]


class Feed:
    def __init__(self, pool: Pool, head: int) -> None:
        self._pool = pool
        self._tail: deque[Event] = deque()  # every event with _floor < id <= _head
        self._floor = self._head = head
        self._changed = asyncio.Event()
        self._closed = False
        self._rewinds = 0
        self.audience: Counter[Topic] = Counter()

    @contextmanager
    def attending(self, topic: Topic) -> Iterator[None]:
        """Count one more in the `audience` for the length of the block."""
        self.audience[topic] += 1
        try:
            yield
        finally:
            self.audience[topic] -= 1
            if not self.audience[topic]:
                del self.audience[topic]

    async def follow(self, cursor: int, topic: Topic = EVERYTHING) -> AsyncGenerator[list[Event]]:
        """The topic's events after `cursor`, once and in order, at most a page at a time.

        Ends when the feed closes or is rewound.
        """
        rewinds = self._rewinds
        while not self._closed and rewinds == self._rewinds:
            if cursor >= self._head:
                await self._changed.wait()
                continue
            if cursor >= self._floor:
                events = self._tail_after(cursor)[:PAGE_EVENTS]
                cursor = events[-1].id
                events = list(filter(topic.covers, events))
            else:
                head = self._head
                events = await _page_after(self._pool, cursor, topic)
                last = events[-1].id if events else cursor
                # A short page shows that the topic has nothing more up to the head.
                cursor = last if len(events) == PAGE_EVENTS else max(last, head)
            if events:
                yield events

    def close(self) -> None:
        """End every follower."""
        self._closed = True
        self._wake()

    async def listen(self, url: str) -> None:
        """Keep up with the log until cancelled, reconnecting as often as it takes."""
        warned = False
        while True:
            try:
                conn = await asyncpg.connect(
                    url,
                    timeout=PROBE_S,
                    command_timeout=PROBE_S,
                    server_settings={"application_name": LISTENER_NAME},
                )
                warned = False
                try:
                    await self._relay(conn)
                finally:
                    conn.terminate()
            except (*OUTAGES, asyncpg.PostgresError, asyncpg.InternalClientError) as error:
                if not warned:
                    log.warning("The dashboard lost the database (%s). Reconnecting.", error)
                warned = True
                await asyncio.sleep(RETRY_S)

    async def _relay(self, conn: Connection) -> None:
        news = asyncio.Event()
        conn.add_termination_listener(lambda _conn: news.set())
        for kind in KINDS:
            await conn.add_listener(kind, lambda _conn, _pid, _channel, _payload: news.set())
        heard = False
        while True:
            # After a reconnection or a silence, the log may have been restored or pruned empty.
            if not heard and (newest := await newest_event_id(conn)) < self._head:
                self._rewind(newest)
            news.clear()
            events = await _page_after(conn, self._head)
            self._append(events)
            if len(events) < PAGE_EVENTS:
                with suppress(TimeoutError):
                    async with asyncio.timeout(PROBE_S):
                        await news.wait()
                heard = news.is_set()

    def _append(self, events: list[Event]) -> None:
        if events:
            self._tail.extend(events)
            self._head = events[-1].id
            while len(self._tail) > TAIL_EVENTS:
                self._floor = self._tail.popleft().id
            self._wake()

    def _rewind(self, head: int) -> None:
        """The log has lost its newest events, and may use their ids again."""
        self._tail.clear()
        self._floor = self._head = head
        self._rewinds += 1
        self._wake()

    def _tail_after(self, cursor: int) -> list[Event]:
        return list(takewhile(lambda event: event.id > cursor, reversed(self._tail)))[::-1]

    def _wake(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


@asynccontextmanager
async def open_feed(url: str, pool: Pool) -> AsyncIterator[Feed]:
    feed = Feed(pool, await newest_event_id(pool))
    listener = asyncio.create_task(feed.listen(url))
    try:
        yield feed
    finally:
        feed.close()
        listener.cancel()
        await asyncio.wait([listener])

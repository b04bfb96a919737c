"""Connections for asynchronous code."""

import json
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import asyncpg

from plylab.core.errors import Paused

if TYPE_CHECKING:
    Pool: TypeAlias = asyncpg.Pool[asyncpg.Record]
    Connection: TypeAlias = (
        asyncpg.Connection[asyncpg.Record] | asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
    )
else:
    Pool = asyncpg.Pool
    Connection = asyncpg.Connection

# Whatever can run a statement.
Database: TypeAlias = Pool | Connection

# What a restarting, crowded or unreachable server raises. Trying again cures them all.
# Files and other sockets raise OSError too, so a loop that tries again asks `is_outage`.
OUTAGES = (
    OSError,
    asyncpg.InterfaceError,
    # From an idle connection that has read the server's goodbye, but has not yet seen it close.
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.TooManyConnectionsError,
    asyncpg.DeadlockDetectedError,
)


def is_outage(error: BaseException) -> bool:
    """Whether the error is the database's, and will pass. An `OSError` is only if the driver
    raised it: a full disk or a missing program must not be waited out for ever."""
    if not isinstance(error, OSError):
        return isinstance(error, OUTAGES)
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__package__") == "asyncpg" for frame, _ in frames)


def is_too_slow(error: BaseException) -> bool:
    """Whether a statement ran out of time, as the same statement may do on every try."""
    return isinstance(error, TimeoutError | asyncpg.QueryCanceledError)


_WORKER_SETTINGS = """
SET idle_in_transaction_session_timeout = '15s';
SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3
"""


async def _speak_json(conn: Connection) -> None:
    await conn.set_type_codec("jsonb", schema="pg_catalog", encoder=json.dumps, decoder=json.loads)


async def _connect(*args: Any, **kwargs: Any) -> "asyncpg.Connection[asyncpg.Record]":
    try:
        conn: asyncpg.Connection[asyncpg.Record] = await asyncpg.connect(*args, **kwargs)
    except OSError as error:
        # A missing socket or an unknown host, told apart from any other file's error.
        raise ConnectionError(str(error) or "no answer") from error
    return conn


async def _keep_session(conn: Any) -> None:
    """Skip asyncpg's reset on release: pooled connections hold no session state."""


@asynccontextmanager
async def open_pool(url: str, size: int = 8, *, worker: bool = False) -> AsyncIterator[Pool]:
    """A pool on which `jsonb` values are Python objects. A lost server is a plain error.

    A `worker`'s connections cannot hang when the network is cut, or hold locks if it freezes.
    """

    async def prepare(conn: Connection) -> None:
        await _speak_json(conn)
        if worker:
            await conn.execute(_WORKER_SETTINGS)

    patience: dict[str, Any] = {"timeout": 10, "command_timeout": 60} if worker else {}
    try:
        async with asyncpg.create_pool(
            url,
            min_size=0,
            max_size=size,
            connect=_connect,
            init=prepare,
            reset=_keep_session,
            **patience,
        ) as pool:
            yield pool
    except Exception as error:
        if not is_outage(error):
            raise
        raise Paused(
            f"Lost the database ({str(error) or 'no answer'}). Nothing stored is lost: check it "
            "with `plylab doctor`, then run the command again."
        ) from error

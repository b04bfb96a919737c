"""The running sums: reading the measures, and summing what is new. Their migration says how."""

import asyncio
from collections import defaultdict
from typing import NamedTuple

from plylab.store.pool import Database

# At most this many in one statement, which then takes about a second.
_GAMES, _CALLS = 500, 100_000
_LOOKS, _BETWEEN_LOOKS_S = 20, 0.025

_WRITERS = """
SELECT coalesce(array_agg(virtualtransaction), '{}') FROM pg_locks
WHERE relation = 'chess.calls'::regclass AND mode = 'RowExclusiveLock'
  AND pid IS DISTINCT FROM pg_backend_pid()
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class Sum(NamedTuple):
    """One measure of one agent, over the counted games that have it: `n` observations in all.

    `scatter` is the sum over those games of (the game's total - the mean * the game's n) squared.
    """

    games: int
    total: float
    n: int
    scatter: float


# By agent id, then by a name from `chess.measures_of`.
Sums = dict[int, dict[str, Sum]]


async def read_sums(db: Database, experiment_id: int) -> Sums:
    sums: Sums = defaultdict(dict)
    rows = await db.fetch("SELECT * FROM chess.measures($1)", experiment_id)
    for agent_id, measure, *values in rows:
        sums[agent_id][measure] = Sum(*values)
    return dict(sums)


async def sum_up(db: Database) -> None:
    """Safe at any time and from any number of processes. It changes no figure, only the speed."""
    while await db.fetchval("SELECT chess.sum_games($1)", _GAMES):
        pass
    committed_to = await _committed_calls(db)
    while await db.fetchval("SELECT chess.sum_calls($1, $2)", committed_to, _CALLS):
        pass


async def _committed_calls(db: Database) -> int:
    """An id below which no call can still appear, or 0 while a long write hides it.

    Ids commit out of order. But a writer locks the table before it draws one, so it is enough to
    outwait those that held the lock when the newest id was read.
    """
    newest: int = await db.fetchval("SELECT coalesce(max(id), 0) FROM chess.calls")
    writers = set(await db.fetchval(_WRITERS))
    for _ in range(_LOOKS):
        if not writers:
            return newest
        await asyncio.sleep(_BETWEEN_LOOKS_S)
        writers &= set(await db.fetchval(_WRITERS))
    return 0

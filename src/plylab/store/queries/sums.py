"""The running sums: reading the measures, and summing what is new. Their migration says how."""

import asyncio
from collections import defaultdict
from typing import NamedTuple

import asyncpg

from plylab.store.server.chores import Failures
from plylab.store.server.pool import Database, Pool

# At most this many in one statement, which then takes about a second.
_GAMES, _CALLS = 500, 100_000
_LOOKS, _BETWEEN_LOOKS_S = 20, 0.025

_SUM_GAMES = "SELECT chess.sum_games($1)"
_TRY_ONE = "SELECT * FROM chess.measure_changes(NULL, chess.measures_of($1))"
_TAKE_OFF = "DELETE FROM chess.unsummed_games WHERE game_id = ANY ($1)"
_PUT_BACK = """
INSERT INTO chess.unsummed_games SELECT id, experiment_id FROM chess.games WHERE id = ANY ($1)
"""

_WRITERS = """
SELECT coalesce(array_agg(virtualtransaction), '{}') FROM pg_locks
WHERE relation = 'chess.calls'::regclass AND mode = 'RowExclusiveLock'
  AND pid IS DISTINCT FROM pg_backend_pid()
  AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""

# The measure `illegal` has one observation for every turn.
_LAYER_TURNS = """
WITH measures AS MATERIALIZED (SELECT * FROM chess.measures($1))
SELECT a.name, l.layer, coalesce(acted.total, 0)::bigint, coalesce(turns.n, 0)
FROM chess.agents a
JOIN LATERAL (VALUES ('tools', 'advised', a.spec -> 'tools' <> '[]'),
                     ('memory', 'recalled', a.spec -> 'memory' <> 'false')
) AS l (layer, measure, given) ON l.given
LEFT JOIN measures acted ON (acted.agent_id, acted.measure) = (a.id, l.measure)
LEFT JOIN measures turns ON (turns.agent_id, turns.measure) = (a.id, 'illegal')
WHERE a.experiment_id = $1 ORDER BY a.id, l.layer DESC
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


async def read_layer_turns(db: Database, experiment_id: int) -> list[tuple[str, str, int, int]]:
    """For each agent's tools and memory: its name, the layer, the turns it acted on, all turns."""
    return [tuple(row) for row in await db.fetch(_LAYER_TURNS, experiment_id)]


async def sum_up(db: Database) -> None:
    """Safe at any time and from any number of processes. It changes no figure, only the speed."""
    await _sum_games(db)
    await _sum_calls(db)


async def sum_up_what_can_be(pool: Pool, failures: Failures) -> None:
    """As `sum_up`, but what cannot be summed is logged and left, and the rest is summed."""
    with failures.contained("sum the games"):
        try:
            await _sum_games(pool)
        except asyncpg.PostgresError:
            await _sum_games_except(pool, await _unsummable_games(pool, failures))
    with failures.contained("sum the calls"):
        await _sum_calls(pool)


async def _sum_games(db: Database) -> None:
    while await db.fetchval(_SUM_GAMES, _GAMES):
        pass


async def _sum_calls(db: Database) -> None:
    committed_to = await _committed_calls(db)
    while await db.fetchval("SELECT chess.sum_calls($1, $2)", committed_to, _CALLS):
        pass


async def _sum_games_except(pool: Pool, game_ids: list[int]) -> None:
    more = True
    while more:
        async with pool.acquire() as conn, conn.transaction():
            # They are off the list only inside this transaction.
            await conn.execute(_TAKE_OFF, game_ids)
            more = await conn.fetchval(_SUM_GAMES, _GAMES)
            await conn.execute(_PUT_BACK, game_ids)


async def _unsummable_games(pool: Pool, failures: Failures) -> list[int]:
    listed = await pool.fetch("SELECT DISTINCT game_id FROM chess.unsummed_games")
    unsummable = {game_id for (game_id,) in listed}
    for (game_id,) in listed:
        with failures.contained(f"sum game {game_id}"):
            await pool.execute(_TRY_ONE, game_id)
            unsummable.remove(game_id)
    return sorted(unsummable)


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

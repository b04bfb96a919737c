"""Dropping what only mattered while it was news. The games' own rows keep all of it."""

from plylab.store.server.pool import Database

MOST_EVENTS = 250_000

_PRUNE = """
WITH logged AS (DELETE FROM chess.pgqueuer_log WHERE created < now() - interval '1 day'),
newest AS (SELECT max(id) AS id FROM chess.events)
DELETE FROM chess.events WHERE id < coalesce(
    (SELECT min(id) FROM chess.events
     WHERE id > (SELECT id FROM newest) - $1 AND at > now() - interval '7 days'),
    (SELECT id FROM newest)
)
"""


async def prune(db: Database) -> None:
    """The newest event always stays, so that a viewer's cursor can be told from a stale one."""
    await db.execute(_PRUNE, MOST_EVENTS)

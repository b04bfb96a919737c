"""The state of a sequential match."""

from plylab.core.generations import GateRecord, PairedGame
from plylab.store.server.pool import Database


async def arrange_match(db: Database, experiment_id: int, pairs: int | None) -> None:
    """Make the experiment a match of at most so many pairs, or no match.

    One that ended undecided goes on if it now has more.
    """
    if pairs is None:
        await db.execute("DELETE FROM chess.matches WHERE experiment_id = $1", experiment_id)
        return
    await db.execute(
        """
        INSERT INTO chess.matches AS m (experiment_id) VALUES ($1)
        ON CONFLICT (experiment_id) DO UPDATE SET verdict = NULL
        WHERE m.verdict = 'undecided' AND m.open_pairs < $2
        """,
        experiment_id,
        pairs,
    )


async def is_decided(db: Database, experiment_id: int) -> bool:
    query = "SELECT verdict <> 'undecided' FROM chess.matches WHERE experiment_id = $1"
    return bool(await db.fetchval(query, experiment_id))


async def open_games(db: Database, experiment_id: int, tested: str) -> tuple[int, list[PairedGame]]:
    """How many pairs have been opened for play, and their games."""
    query = "SELECT open_pairs FROM chess.matches WHERE experiment_id = $1"
    opened = await db.fetchval(query, experiment_id)
    rows = await db.fetch(
        """
        SELECT pair, result, w.name = $3 AS tested_is_white, status
        FROM chess.games g JOIN chess.agents w ON w.id = white_id
        WHERE g.experiment_id = $1 AND pair <= $2 ORDER BY number
        """,
        experiment_id,
        opened,
        tested,
    )
    return opened, [PairedGame(**row) for row in rows]


async def play_on(db: Database, experiment_id: int, open_pairs: int, record: GateRecord) -> None:
    await db.execute(
        """
        UPDATE chess.matches SET open_pairs = $2, record = $3
        WHERE experiment_id = $1 AND open_pairs < $2
        """,
        experiment_id,
        open_pairs,
        record,
    )


async def decide(db: Database, experiment_id: int, verdict: str, record: GateRecord) -> None:
    """Store the verdict, and drop the games that are no longer needed."""
    await db.execute(
        """
        WITH dropped AS (DELETE FROM chess.games WHERE experiment_id = $1 AND status = 'scheduled')
        UPDATE chess.matches SET verdict = $2, record = $3 WHERE experiment_id = $1
        """,
        experiment_id,
        verdict,
        record,
    )

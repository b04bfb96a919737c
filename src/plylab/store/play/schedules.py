"""Recurring experiments: when each is next due."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from plylab.store.play.holds import FIRST_PROBE
from plylab.store.server.pool import Connection, Database


@dataclass(frozen=True, slots=True)
class Schedule:
    experiment_id: int
    occurrences: int
    pairs: int
    next_at: datetime | None
    calibration_at: datetime | None
    book: Sequence[Any] | None


async def clock(db: Database) -> datetime:
    now: datetime = await db.fetchval("SELECT chess.now()")
    return now


async def load_schedule(db: Database, experiment_id: int) -> Schedule | None:
    row = await db.fetchrow("SELECT * FROM chess.schedules WHERE experiment_id = $1", experiment_id)
    return Schedule(**row) if row else None


async def save_schedule(conn: Connection, schedule: Schedule) -> None:
    await conn.execute(
        """
        INSERT INTO chess.schedules VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT (experiment_id) DO UPDATE
        SET occurrences = $2, pairs = $3, next_at = $4, calibration_at = $5, book = $6
        """,
        *(getattr(schedule, name) for name in Schedule.__slots__),
    )


async def drop_schedule(conn: Connection, experiment_id: int) -> None:
    await conn.execute("DELETE FROM chess.schedules WHERE experiment_id = $1", experiment_id)


async def due(db: Database) -> dict[int, str]:
    """The names, by id, of experiments with something due. A paused one waits until it resumes."""
    rows = await db.fetch(
        """
        SELECT id, name
        FROM chess.schedules JOIN chess.progress USING (experiment_id)
        JOIN chess.experiments ON id = experiment_id
        WHERE least(next_at, calibration_at) <= chess.now() AND state = 'running'
        ORDER BY id
        """
    )
    return {row["id"]: row["name"] for row in rows}


async def set_calibration(db: Database, experiment_id: int, at: datetime | None) -> None:
    query = "UPDATE chess.schedules SET calibration_at = $2 WHERE experiment_id = $1"
    await db.execute(query, experiment_id, at)


async def has_games_to_play(db: Database, experiment_id: int) -> bool:
    """The games of a model that is out do not count, since they hold up no others."""
    query = """
        SELECT EXISTS (
            SELECT FROM chess.games
            WHERE experiment_id = $1 AND status IN ('scheduled', 'active') AND NOT EXISTS (
                SELECT FROM chess.agents
                WHERE id IN (white_id, black_id) AND hold_reason <> $2
            )
        )
    """
    return bool(await db.fetchval(query, experiment_id, FIRST_PROBE))


async def lift_pauses(db: Database) -> None:
    """Resume the experiments whose pause for an outage has lasted long enough."""
    await db.execute(
        """
        UPDATE chess.experiments SET pause_reason = NULL, retry_at = NULL
        WHERE retry_at <= chess.now()
        """
    )

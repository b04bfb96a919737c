"""Which games await their deep pass."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from plylab.store.learning.evaluations import Turnstile
from plylab.store.server.leases import LEASE
from plylab.store.server.pool import Database


@dataclass(frozen=True, slots=True)
class Backlog:
    """Of the tournament's finished games. `ungradable` ones are not `waiting`."""

    finished: int
    waiting: int
    ungradable: int


async def backlog(db: Database | Turnstile, experiment_id: int, depth: int) -> Backlog:
    [row] = await db.fetch(
        """
        SELECT count(*), count(*) FILTER (WHERE coalesce(d.depth, 0) < $2 AND d.problem IS NULL),
               count(d.problem)
        FROM chess.games g LEFT JOIN chess.graded_games d ON d.game_id = g.id
        WHERE g.experiment_id = $1 AND g.status = 'finished' AND g.gate_id IS NULL
        """,
        experiment_id,
        depth,
    )
    return Backlog(*row)


async def grading_settings(db: Database, experiment_id: int) -> dict[str, Any]:
    [(settings,)] = await db.fetch(
        "SELECT spec -> 'grading' FROM chess.experiments WHERE id = $1", experiment_id
    )
    return settings or {}


async def experiments_behind(db: Turnstile) -> dict[int, dict[str, Any]]:
    """The grading settings of each experiment that wants background grading and has work."""
    rows = await db.fetch(
        """
        SELECT id, spec -> 'grading' FROM chess.experiments e
        WHERE spec -> 'grading' -> 'background' IS DISTINCT FROM 'false' AND EXISTS (
            SELECT FROM chess.games g
            WHERE experiment_id = e.id AND status = 'finished' AND gate_id IS NULL
              AND NOT EXISTS (SELECT FROM chess.graded_games WHERE game_id = g.id)
        )
        ORDER BY id
        """
    )
    return {experiment_id: settings or {} for experiment_id, settings in rows}


def game_work(game_id: int) -> str:
    return f"game {game_id}"


async def next_game(
    db: Turnstile, experiment_id: int, depth: int, passed_over: Collection[int]
) -> int | None:
    """The first finished game that is not graded to `depth` and that nobody is grading.

    A game that has just ended is left for a moment to the learners who are about to grade it.
    """
    rows = await db.fetch(
        """
        SELECT id FROM chess.games g
        WHERE experiment_id = $1 AND status = 'finished' AND gate_id IS NULL AND id <> ALL($3)
          AND NOT EXISTS (SELECT FROM chess.graded_games
                          WHERE game_id = g.id AND (depth >= $2 OR problem IS NOT NULL))
          AND NOT EXISTS (SELECT FROM chess.leases
                          WHERE work = 'game ' || g.id AND until > now())
          AND NOT EXISTS (SELECT FROM chess.debriefs
                          WHERE game_id = g.id AND NOT done AND finished_at > now() - $4::interval)
        ORDER BY number LIMIT 1
        """,
        experiment_id,
        depth,
        list(passed_over),
        LEASE,
    )
    return rows[0]["id"] if rows else None

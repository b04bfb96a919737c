"""What the worker reads and writes for a visitor's game."""

from dataclasses import dataclass

from plylab.core.arena import GameOptions, InputKind
from plylab.core.errors import ClaimLost
from plylab.store.play.games import Game
from plylab.store.server.pool import Database


@dataclass(frozen=True, slots=True)
class Input:
    kind: InputKind
    uci: str | None


async def options_of(db: Database, game_id: int) -> GameOptions:
    query = "SELECT options FROM chess.arena_games WHERE game_id = $1"
    options: GameOptions = await db.fetchval(query, game_id)
    return options


async def inputs_for(db: Database, game: Game, ply: int) -> list[Input]:
    """What the person has sent for this ply. Raises `ClaimLost` once they have ended the game."""
    rows = await db.fetch(
        """
        SELECT kind, uci FROM chess.games g
        LEFT JOIN chess.arena_inputs i ON i.game_id = g.id AND i.ply = $3
        WHERE g.id = $1 AND epoch = $2 AND status = 'active' ORDER BY i.id
        """,
        game.id,
        game.epoch,
        ply,
    )
    if not rows:
        raise ClaimLost
    return [Input(**row) for row in rows if row["kind"]]


async def show_waiting(db: Database, game: Game, seconds: float | None, stuck: str | None) -> None:
    """Show for how long the person is awaited, and what for. None for both when they are not."""
    await db.execute(
        """
        UPDATE chess.arena_games SET deadline = now() + make_interval(secs => $3), stuck = $4
        WHERE game_id = $1 AND EXISTS (SELECT FROM chess.games WHERE id = $1 AND epoch = $2)
        """,
        game.id,
        game.epoch,
        seconds,
        stuck,
    )


async def mark_unrated(db: Database, game: Game, why: str) -> None:
    await db.execute(
        "UPDATE chess.games SET unrated = coalesce(unrated, $3) WHERE id = $1 AND epoch = $2",
        game.id,
        game.epoch,
        why,
    )


async def postpone(db: Database, game: Game) -> None:
    """Free the game's board, and keep the game off the queue until its arena's next day."""
    await db.execute(
        """
        WITH game AS (
            UPDATE chess.games SET board = NULL, admitted_at = NULL
            WHERE id = $1 AND epoch = $2 RETURNING id, experiment_id
        )
        UPDATE chess.arena_games a
        SET resumes_at = ((chess.now() AT TIME ZONE e.timezone)::date + 1)::timestamp
                         AT TIME ZONE e.timezone
        FROM game g JOIN chess.experiments e ON e.id = g.experiment_id WHERE a.game_id = g.id
        """,
        game.id,
        game.epoch,
    )


async def resume_postponed(db: Database, experiment_id: int) -> None:
    await db.execute(
        """
        UPDATE chess.arena_games a SET resumes_at = NULL FROM chess.games g
        WHERE g.id = a.game_id AND g.experiment_id = $1 AND a.resumes_at IS NOT NULL
        """,
        experiment_id,
    )

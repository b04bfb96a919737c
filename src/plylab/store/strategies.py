"""What an assisted player has said that it is aiming for."""

import chess

from plylab.store.pool import Database


async def last_strategy(db: Database, game_id: int, color: chess.Color) -> str | None:
    """The latest that this side stated in a game that is not finished."""
    strategy: str | None = await db.fetchval(
        """
        SELECT strategy FROM chess.turns t JOIN chess.games g ON g.id = t.game_id,
        LATERAL (SELECT t.stations #>> '{0,output,strategy}') s (strategy)
        WHERE g.id = $1 AND ((t.ply % 2 = 1) = (split_part(g.start_fen, ' ', 2) = 'w')) = $2
          AND strategy IS NOT NULL
        ORDER BY t.ply DESC LIMIT 1
        """,
        game_id,
        color,
    )
    return strategy

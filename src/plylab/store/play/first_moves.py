"""The record of an agent that has yet to make a legal move."""

from plylab.store.play.games import Game
from plylab.store.server.pool import Database

_TURNS = """
FROM chess.games g JOIN chess.turns t ON t.game_id = g.id AND t.agent_id = $1
JOIN chess.moves m ON (m.game_id, m.ply) = (t.game_id, t.ply)
WHERE $1 IN (g.white_id, g.black_id)
"""


async def has_moved(db: Database, agent_id: int) -> bool:
    query = f"SELECT EXISTS (SELECT {_TURNS} AND m.source IN ('player', 'capped'))"
    return bool(await db.fetchval(query, agent_id))


async def count_random_moves(db: Database, agent_id: int) -> int:
    return int(await db.fetchval(f"SELECT count(*) {_TURNS} AND m.source = 'fallback'", agent_id))


async def delay_forfeit(db: Database, game: Game, agent_id: int) -> tuple[bool, int]:
    """Make the game wait, unless it has waited before.

    Returns whether it waits, and how many games the agent has now begun without a legal move.
    """
    waits = await db.fetchval(
        """
        UPDATE chess.games SET forfeit_waits = true, board = NULL
        WHERE id = $1 AND epoch = $2 AND forfeit_waits IS DISTINCT FROM false RETURNING true
        """,
        game.id,
        game.epoch,
    )
    games = await db.fetchval(
        """
        SELECT count(*) FROM chess.games g
        WHERE experiment_id = $1 AND forfeit_waits IS NOT NULL AND chess.to_move(g) = $2
        """,
        game.experiment_id,
        agent_id,
    )
    return bool(waits), games


async def allow_forfeits_of(db: Database, agent_id: int) -> None:
    """The agent has made a legal move after all, so a hold for its forfeits is probed away."""
    await db.execute(
        """
        WITH allowed AS (
            UPDATE chess.games g SET forfeit_waits = false
            WHERE forfeit_waits AND chess.to_move(g) = $1 RETURNING id
        )
        UPDATE chess.agents SET probe_at = chess.now()
        WHERE id = $1 AND hold_reason IS NOT NULL AND EXISTS (TABLE allowed)
        """,
        agent_id,
    )


async def allow_waiting_forfeits(db: Database, experiment_id: int) -> bool:
    """Stop waiting in the games of agents that are not held. Returns whether there were any."""
    rows = await db.fetch(
        """
        UPDATE chess.games g SET forfeit_waits = false FROM chess.agents a
        WHERE g.experiment_id = $1 AND forfeit_waits AND a.id = chess.to_move(g)
          AND a.hold_reason IS NULL
        RETURNING g.id
        """,
        experiment_id,
    )
    return bool(rows)


async def last_reply(db: Database, game_id: int, ply: int) -> str:
    query = """
        SELECT reply FROM chess.calls WHERE game_id = $1 AND ply = $2 AND state = 'answered'
        ORDER BY id DESC LIMIT 1
    """
    return await db.fetchval(query, game_id, ply) or ""

"""The latest news of an experiment and its games, for the live page."""

from plylab.store.queries.live import RECENT_EVENTS, Row
from plylab.store.server.pool import Database


async def latest_in_games(db: Database, game_ids: list[int]) -> dict[int, Row]:
    """Each game's newest grade as `evaluation`, and its newest stated `reason`. Either may be None.

    Evaluations are in White's view, and `white_win` runs from 0 to 1.
    """
    rows = await db.fetch(
        """
        SELECT id,
            (SELECT jsonb_build_object(
                        'ply', ply, 'cp', cp, 'mate', mate, 'white_win',
                        CASE split_part(m.fen, ' ', 2) WHEN 'b' THEN win_after
                                                       ELSE 1 - win_after END)
             FROM chess.grades JOIN chess.moves m USING (game_id, ply)
             WHERE game_id = g.id ORDER BY ply DESC LIMIT 1) AS evaluation,
            (SELECT jsonb_build_object('ply', ply, 'agent', a.name, 'text', left(rationale, 300))
             FROM chess.turns JOIN chess.agents a ON a.id = agent_id
             WHERE game_id = g.id AND rationale <> '' ORDER BY ply DESC LIMIT 1) AS reason
        FROM unnest($1::bigint[]) AS g (id)
        """,
        game_ids,
    )
    return {row["id"]: {"evaluation": row["evaluation"], "reason": row["reason"]} for row in rows}


async def recent_events(db: Database, experiment_id: int, limit: int) -> list[Row]:
    """Ends of games, and lessons and generations still near the log's end, newest first."""
    rows = await db.fetch(
        """
        SELECT kind, game_id, data, to_jsonb(at) AS at FROM (
            (SELECT 'chess_game_end' AS kind, g.id AS game_id, g.finished_at AS at,
                    jsonb_build_object('white', w.name, 'black', b.name, 'result', g.result,
                                       'termination', g.termination) AS data
             FROM (SELECT id, white_id, black_id, result, termination, finished_at FROM chess.games
                   WHERE experiment_id = $1 AND status = 'finished' AND finished_at IS NOT NULL
                     AND gate_id IS NULL
                   ORDER BY finished_at DESC NULLS LAST, id DESC LIMIT $2) g
             JOIN chess.agents w ON w.id = g.white_id JOIN chess.agents b ON b.id = g.black_id)
            UNION ALL
            (SELECT kind, game_id, at, data FROM chess.events
             WHERE id > (SELECT max(id) - $3 FROM chess.events) AND experiment_id = $1
               AND kind IN ('chess_memory', 'chess_generation')
             ORDER BY id DESC LIMIT $2)
        ) news ORDER BY news.at DESC, game_id DESC LIMIT $2
        """,
        experiment_id,
        limit,
        RECENT_EVENTS,
    )
    return [dict(row) for row in rows]

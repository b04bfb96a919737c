"""What the webhook is to be told. A notice is kept until some worker has delivered it."""

from typing import Any, Literal

from plylab.store.pool import Database

Kind = Literal["finished", "paused", "drift"]


async def post(db: Database, experiment_id: int, kind: Kind, key: str, text: str) -> None:
    """Add a notice, unless there is one of this kind and key."""
    await db.execute(
        """
        INSERT INTO chess.notices (experiment_id, kind, key, text) VALUES ($1, $2, $3, $4)
        ON CONFLICT DO NOTHING
        """,
        experiment_id,
        kind,
        key,
        text,
    )


async def take_next(db: Database) -> dict[str, Any] | None:
    """The oldest undelivered notice of the last day. It comes round again in a minute."""
    row = await db.fetchrow(
        """
        UPDATE chess.notices n SET next_try_at = now() + interval '1 minute'
        FROM chess.experiments e
        WHERE e.id = n.experiment_id AND n.id = (
            SELECT id FROM chess.notices
            WHERE next_try_at <= now() AND at > now() - interval '1 day'
            ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED
        )
        RETURNING n.id, n.kind AS event, e.name AS experiment, n.text, to_json(n.at) #>> '{}' AS at
        """
    )
    return dict(row) if row else None


async def delivered(db: Database, notice_id: int) -> None:
    await db.execute("UPDATE chess.notices SET next_try_at = NULL WHERE id = $1", notice_id)


async def unannounced(db: Database) -> dict[int, int]:
    """The experiments that workers have finished without a notice, each with its games."""
    rows = await db.fetch(
        """
        SELECT e.id, p.games_finished
        FROM chess.experiments e JOIN chess.progress p ON p.experiment_id = e.id
        WHERE e.kind NOT IN ('imported', 'arena', 'uci') AND p.state = 'finished' AND NOT EXISTS (
            SELECT FROM chess.notices
            WHERE experiment_id = e.id AND kind = 'finished' AND key = p.games_finished::text
        )
        """
    )
    return {row["id"]: row["games_finished"] for row in rows}

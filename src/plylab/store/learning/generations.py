"""Generations of an agent's prompts, from due to decided."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from plylab.core.generations import GateRecord, PairedGame, Screen
from plylab.store.server.pool import Connection, Database


@dataclass(frozen=True, slots=True)
class Generation:
    """Its batch is the rounds from `first_round` to `after_round`.

    `parent_id` names the prompts that were in use during them.
    """

    id: int
    agent_id: int
    number: int
    state: str
    first_round: int
    after_round: int
    parent_id: int


async def set_first_prompts(
    conn: Connection, agent_id: int, prompts: Mapping[str, Any], prompts_hash: str, *, renew: bool
) -> None:
    """Give the agent its generation 0, so that no upgrade changes its prompts.

    With `renew`, one that it has is replaced, unless a study trained it for the agent.
    """
    await conn.execute(
        """
        INSERT INTO chess.generations (agent_id, number, after_round, state, prompts, hash)
        VALUES ($1, 0, 0, 'initial', $2, $3)
        ON CONFLICT (agent_id, number) DO UPDATE SET prompts = $2, hash = $3
        WHERE $4 AND NOT (SELECT handed_over FROM chess.agents WHERE id = $1)
        """,
        *(agent_id, prompts, prompts_hash, renew),
    )


async def drop_prompts(conn: Connection, agent_ids: Sequence[int]) -> None:
    """For agents that were changed, before they played, into ones that keep none."""
    await conn.execute(
        """
        WITH unpinned AS (
            UPDATE chess.games
            SET white_generation_id = CASE WHEN white_id <> ALL($1) THEN white_generation_id END,
                black_generation_id = CASE WHEN black_id <> ALL($1) THEN black_generation_id END
            WHERE white_id = ANY($1) AND white_generation_id IS NOT NULL
               OR black_id = ANY($1) AND black_generation_id IS NOT NULL
        )
        DELETE FROM chess.generations WHERE agent_id = ANY($1)
        """,
        agent_ids,
    )


@dataclass(frozen=True, slots=True)
class Original:
    """A stored agent, with the prompts that it has now if it keeps any."""

    id: int
    prompts: Mapping[str, Any] | None


async def original(db: Database, path: str) -> Original | None:
    """The agent that "experiment/agent" names."""
    row = await db.fetchrow(
        """
        SELECT a.id, n.prompts FROM chess.agents a
        JOIN chess.experiments e ON e.id = a.experiment_id
        LEFT JOIN chess.generations n ON n.id = chess.generation_in(a.id, 2147483647)
        WHERE e.name || '/' || a.name = $1
        """,
        path,
    )
    return Original(**row) if row else None


async def set_due(conn: Connection, agent_id: int, batch_ends: Sequence[int], most: int) -> None:
    """Make a generation due after each batch that no game has followed yet, up to `most` in all.

    A gate beyond that many is stopped.
    """
    await conn.execute(
        """
        WITH stopped AS (
            UPDATE chess.generations
            SET state = 'undecided', detail = 'Stopped by max_generations.', decided_at = now()
            WHERE agent_id = $1 AND state = 'gating' AND number > $2
            RETURNING id
        )
        UPDATE chess.games SET status = 'set_aside', detail = 'Its gate was stopped.'
        WHERE gate_id IN (TABLE stopped) AND status <> 'finished'
        """,
        agent_id,
        most,
    )
    [(tried, last_round, playing_round)] = await conn.fetch(
        """
        SELECT coalesce(max(number), 0), coalesce(max(after_round), 0), (
            SELECT coalesce(max(round), 0) FROM chess.games
            WHERE $1 IN (white_id, black_id) AND status <> 'scheduled'
        ) FROM chess.generations WHERE agent_id = $1 AND state <> 'due'
        """,
        agent_id,
    )
    ahead = [end for end in batch_ends if end > last_round and end >= playing_round]
    due = ahead[: max(0, most - tried)]
    await conn.execute(
        """
        DELETE FROM chess.generations WHERE agent_id = $1 AND state = 'due'
        AND after_round IS DISTINCT FROM ($2::integer[])[number - $3]
        """,
        agent_id,
        due,
        tried,
    )
    await conn.execute(
        """
        INSERT INTO chess.generations (agent_id, after_round, number)
        SELECT $1, after_round, $3::integer + place
        FROM unnest($2::integer[]) WITH ORDINALITY AS due (after_round, place)
        ON CONFLICT DO NOTHING
        """,
        agent_id,
        due,
        tried,
    )


async def load_generation(db: Database, generation_id: int) -> Generation | None:
    """None if a change to the experiment's file has dropped it."""
    row = await db.fetchrow(
        """
        SELECT id, agent_id, number, state, after_round,
               (SELECT after_round + 1 FROM chess.generations
                WHERE agent_id = n.agent_id AND number = n.number - 1) AS first_round,
               chess.generation_in(agent_id, after_round) AS parent_id
        FROM chess.generations n WHERE id = $1
        """,
        generation_id,
    )
    return Generation(**row) if row else None


async def prompts_of(db: Database, generation_id: int) -> Mapping[str, Any]:
    [(prompts,)] = await db.fetch(
        "SELECT prompts FROM chess.generations WHERE id = $1", generation_id
    )
    return dict(prompts)


async def batch_game_ids(db: Database, generation: Generation) -> list[int]:
    rows = await db.fetch(
        """
        SELECT id FROM chess.games
        WHERE $1 IN (white_id, black_id) AND phase IN ('play', 'train') AND status = 'finished'
          AND round BETWEEN $2 AND $3
        ORDER BY number
        """,
        generation.agent_id,
        generation.first_round,
        generation.after_round,
    )
    return [game_id for (game_id,) in rows]


async def openings_met(db: Database, generation: Generation) -> set[tuple[str, ...]]:
    """The openings of the agent's schedule, and of its earlier gates."""
    rows = await db.fetch(
        """
        SELECT DISTINCT opening_moves FROM chess.games
        WHERE $1 IN (white_id, black_id) AND gate_id IS DISTINCT FROM $2
        """,
        generation.agent_id,
        generation.id,
    )
    return {tuple(moves) for (moves,) in rows}


async def gate_games(db: Database, generation_id: int) -> list[PairedGame]:
    rows = await db.fetch(
        """
        SELECT pair, result, white_generation_id = gate_id AS tested_is_white, status
        FROM chess.games WHERE gate_id = $1 ORDER BY number
        """,
        generation_id,
    )
    return [PairedGame(**row) for row in rows]


async def advance(
    db: Database,
    generation: Generation,
    state: str,
    detail: str,
    *,
    prompts: Mapping[str, Any] | None = None,
    prompts_hash: str | None = None,
    reasoning: str | None = None,
    screen: Screen | None = None,
    gate: GateRecord | None = None,
) -> None:
    """Store and announce the generation's new state, unless another worker has moved it on."""
    await db.execute(
        """
        WITH moved AS (
            UPDATE chess.generations n
            SET state = $3, detail = $4, parent_id = $5, prompts = coalesce($6, prompts),
                hash = coalesce($7, hash), reasoning = coalesce($8, reasoning),
                screen = coalesce($9, screen), gate = coalesce($10, gate),
                decided_at = CASE WHEN $3 <> 'gating' THEN now() END
            FROM chess.agents a
            WHERE n.id = $1 AND n.state = $2 AND a.id = n.agent_id
            RETURNING a.experiment_id, n.agent_id, a.name AS agent, n.number AS generation,
                      n.state, n.detail
        )
        INSERT INTO chess.events (kind, experiment_id, data)
        SELECT 'chess_generation', experiment_id, to_jsonb(moved) FROM moved
        """,
        generation.id,
        generation.state,
        state,
        detail,
        generation.parent_id,
        prompts,
        prompts_hash,
        reasoning,
        screen,
        gate,
    )

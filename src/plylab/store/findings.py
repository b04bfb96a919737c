"""What findings read beyond the report's totals: the design, the games, and what they used."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from asyncpg import Record

from plylab.core.study import Arm
from plylab.store.pool import Database

# As `chess.measures_of` has them.
OPENING_MOVES = 10
ENDGAME_PIECES = 6

# The sums have every game that may come to count, so those that do not yet are taken off again.
_USAGE = """
WITH parts AS (
    SELECT charged_id, purpose, unpriced_calls, cost_usd, output_tokens,
           fresh_tokens + cache_read_tokens + cache_write_tokens AS input_tokens
    FROM chess.call_totals WHERE experiment_id = $1 AND purpose IS NOT NULL
    UNION ALL
    SELECT charged_id, purpose, -unpriced_calls, -cost_usd, -output_tokens,
           -(fresh_tokens + cache_read_tokens + cache_write_tokens)
    FROM chess.games g, LATERAL (
        SELECT * FROM chess.call_terms WHERE game_id = g.id AND purpose = 'play' OFFSET 0
    ) c
    WHERE g.experiment_id = $1 AND NOT g.counted AND g.status <> 'scheduled'
      AND g.phase IN ('play', 'test') AND g.white_id <> g.black_id
)
SELECT charged_id AS agent_id, purpose = 'learning' AS learning,
       CASE WHEN sum(unpriced_calls) = 0 THEN sum(cost_usd)::float8 END AS usd,
       sum(input_tokens)::bigint AS input_tokens, sum(output_tokens)::bigint AS output_tokens
FROM parts GROUP BY 1, 2
"""

_GAMES = """
SELECT w.name, b.name,
       CASE WHEN status = 'finished' AND unrated IS NULL THEN
           CASE result WHEN '1-0' THEN 1 WHEN '0-1' THEN 0 WHEN '1/2-1/2' THEN 0.5 END
       END::float8,
       counted, status IN ('scheduled', 'active'), phase, round, pair, repeat,
       white_generation_id, black_generation_id
FROM chess.games g JOIN chess.agents w ON w.id = white_id JOIN chess.agents b ON b.id = black_id
WHERE g.experiment_id = $1 AND gate_id IS NULL AND white_id <> black_id ORDER BY number
"""


class Game(NamedTuple):
    white: str
    black: str
    white_points: float | None  # None without a result that says something of strength
    counted: bool
    awaited: bool  # scheduled or in play
    phase: str
    round: int
    pair: int | None
    repeat: int | None
    white_generation_id: int | None
    black_generation_id: int | None


@dataclass(frozen=True, slots=True)
class Design:
    """Mappings are by agent name. `games` are in scheduled order, and none is a gate's."""

    kind: str
    spec: dict[str, Any]
    agent_specs: dict[str, dict[str, Any]]
    arms: dict[str, Arm]
    games: list[Game]
    generation_numbers: dict[int, int]  # by id
    match: Record | None


async def read_design(db: Database, experiment_id: int) -> Design:
    async def rows(query: str) -> list[Record]:
        return await db.fetch(query, experiment_id)

    [(kind, spec)] = await rows(
        # An imported archive keeps the design of its original.
        "SELECT coalesce(spec #>> '{archive,kind}', kind), spec FROM chess.experiments"
        " WHERE id = $1"
    )
    agents = await rows(
        "SELECT name, spec, arm FROM chess.agents WHERE experiment_id = $1 ORDER BY id"
    )
    generations = await rows(
        """
        SELECT n.id, number FROM chess.generations n JOIN chess.agents a ON a.id = agent_id
        WHERE experiment_id = $1
        """
    )
    matches = await rows("SELECT verdict, record FROM chess.matches WHERE experiment_id = $1")
    return Design(
        kind,
        spec,
        {row["name"]: row["spec"] for row in agents},
        {row["name"]: row["arm"] for row in agents if row["arm"]},
        list(map(Game._make, await rows(_GAMES))),
        {row["id"]: row["number"] for row in generations},
        matches[0] if matches else None,
    )


async def read_usage(db: Database, experiment_id: int) -> dict[tuple[int, bool], Record]:
    """By agent id, and by whether the calls were for learning or for moves in counted games."""
    rows = await db.fetch(_USAGE, experiment_id)
    return {(row["agent_id"], row["learning"]): row for row in rows}

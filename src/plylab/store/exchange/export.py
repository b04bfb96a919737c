"""Whole games, read a few at a time."""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import datetime
from typing import NamedTuple

from asyncpg import Record

from plylab.store.exchange.table_rows import STARTED, Selection, selected
from plylab.store.server.pool import Connection, Database

_GAMES_PER_FETCH = 100

# Games `g`, with their experiment `e`, agents `w` and `b`, and generations `gate`, `wg` and `bg`.
GAMES_AND_SIDES = """FROM chess.games g
JOIN chess.experiments e ON e.id = g.experiment_id
JOIN chess.agents w ON w.id = g.white_id
JOIN chess.agents b ON b.id = g.black_id
LEFT JOIN chess.generations gate ON gate.id = g.gate_id
LEFT JOIN chess.generations wg ON wg.id = g.white_generation_id
LEFT JOIN chess.generations bg ON bg.id = g.black_generation_id"""

_GAMES = f"""
SELECT e.name AS experiment, g.number, g.round, g.pair, g.start_fen, g.eco, g.opening_name,
       g.status, g.result, g.termination, g.detail, g.started_at,
       w.name AS white, w.player AS white_player, w.model AS white_model,
       w.simulated AS white_simulated,
       w.spec -> 'sees_engine' = 'true' IS TRUE AS white_sees_engine,
       w.spec -> 'models' AS white_models,
       b.name AS black, b.player AS black_player, b.model AS black_model,
       b.simulated AS black_simulated,
       b.spec -> 'sees_engine' = 'true' IS TRUE AS black_sees_engine,
       b.spec -> 'models' AS black_models,
       gate.number AS gate, wg.number AS white_generation, bg.number AS black_generation,
       g.phase, g.repeat, i.tags, m.sans, m.sources, m.notes
{GAMES_AND_SIDES}
LEFT JOIN chess.imported_games i ON i.game_id = g.id,
LATERAL (SELECT array_agg(san ORDER BY ply) AS sans, array_agg(source ORDER BY ply) AS sources,
                jsonb_agg(jsonb_build_array(cp, mate, move_class, rationale) ORDER BY ply)
                    FILTER (WHERE NOT $6) AS notes
         FROM chess.moves LEFT JOIN chess.grades USING (game_id, ply)
         LEFT JOIN chess.turns USING (game_id, ply) WHERE game_id = g.id) m
WHERE {selected("$1", "$2", "$3::boolean", "$4::boolean", "$5")}
ORDER BY g.gate_id NULLS FIRST, g.number
"""

_UNFINISHED = f"""
SELECT count(*) FROM chess.games g
WHERE g.experiment_id = $1 AND g.status <> 'finished' AND {STARTED} AND ($2 OR g.gate_id IS NULL)
"""


@dataclass(frozen=True, slots=True)
class Side:
    name: str
    player: str
    model: str | None
    simulated: bool
    generation: int | None = None  # of its prompts
    sees_engine: bool = False
    models: Mapping[str, str] | None = None  # any others, by their keys


@dataclass(frozen=True, slots=True)
class StoredGame:
    experiment: str
    number: int
    round: int
    pair: int | None
    white: Side
    black: Side
    start_fen: str
    eco: str | None
    opening_name: str | None
    status: str
    result: str | None
    termination: str | None
    detail: str | None
    started_at: datetime | None
    sans: list[str]
    sources: list[str]  # one for each move
    gate: int | None = None  # the generation on trial, in a gate game


class MoveNote(NamedTuple):
    cp: int | None = None  # after the move, in White's view, as is `mate`
    mate: int | None = None
    move_class: str | None = None
    rationale: str | None = None


@dataclass(frozen=True, slots=True)
class GameNotes:
    """What an export adds to the bare record of a game."""

    phase: str = "play"
    repeat: int | None = None
    imported_tags: Sequence[Sequence[str]] | None = None  # names and values
    moves: Sequence[MoveNote] = ()  # one for each move, or none


async def stream_games(
    conn: Connection, experiment_id: int, selection: Selection, *, plain: bool
) -> AsyncIterator[tuple[StoredGame, GameNotes]]:
    """Games in schedule order, then each gate's. Needs an open transaction.

    With `plain`, moves have no notes.
    """
    rows = conn.cursor(_GAMES, experiment_id, *astuple(selection), plain, prefetch=_GAMES_PER_FETCH)
    async for row in rows:
        game = StoredGame(
            experiment=row["experiment"],
            number=row["number"],
            round=row["round"],
            pair=row["pair"],
            white=_side(row, "white"),
            black=_side(row, "black"),
            start_fen=row["start_fen"],
            eco=row["eco"],
            opening_name=row["opening_name"],
            status=row["status"],
            result=row["result"],
            termination=row["termination"],
            detail=row["detail"],
            started_at=row["started_at"],
            sans=row["sans"] or [],
            sources=row["sources"] or [],
            gate=row["gate"],
        )
        notes = [MoveNote(*note) for note in row["notes"] or ()]
        yield game, GameNotes(row["phase"], row["repeat"], row["tags"], notes)


async def count_unfinished(db: Database, experiment_id: int, *, gates: bool) -> int:
    """Games that have started and not finished."""
    return int(await db.fetchval(_UNFINISHED, experiment_id, gates))


def _side(row: Record, colour: str) -> Side:
    details = ("player", "model", "simulated", "generation", "sees_engine", "models")
    return Side(row[colour], *(row[f"{colour}_{detail}"] for detail in details))

"""An experiment's games as PGN, in memory that does not grow with their number."""

from dataclasses import dataclass
from typing import BinaryIO

from plylab.exchange.pgn import game_pgn
from plylab.store.exchange.export import count_unfinished, stream_games
from plylab.store.exchange.table_rows import Selection
from plylab.store.queries.results import snapshot
from plylab.store.server.pool import Database


@dataclass(frozen=True, slots=True)
class Exported:
    games: int
    left_out: int  # started, but not finished


async def export_pgn(
    db: Database,
    experiment_id: int,
    out: BinaryIO,
    *,
    counted: bool = False,
    unfinished: bool = False,
    gates: bool = False,
    plain: bool = False,
) -> Exported:
    """Write the games as they stood at one moment, in schedule order, as UTF-8.

    `plain` leaves out evaluations, move classes and reasoning.
    """
    games = 0
    selection = Selection(counted=counted, unfinished=unfinished, gates=gates)
    async with snapshot(db) as conn:
        async for game, notes in stream_games(conn, experiment_id, selection, plain=plain):
            out.write(game_pgn(game, notes).encode())
            games += 1
        left_out = 0 if unfinished else await count_unfinished(conn, experiment_id, gates=gates)
        return Exported(games, left_out)

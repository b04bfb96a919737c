"""The book: the opening's name, and what masters played."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import chess

from plylab.book import lichess_queries
from plylab.book.lichess import Lichess, UnavailableError
from plylab.book.masters import MasterMove, master_stats
from plylab.book.names import opening_name

MOVES_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Advice:
    """What a tool says: the lines for the request, and the account of it that is stored."""

    summary: str
    lines: Sequence[str]
    record: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Book:
    last_ply: int
    explorer: Lichess | None = None

    def covers(self, board: chess.Board) -> bool:
        return board.ply() < self.last_ply

    def has_offline(self, board: chess.Board) -> bool:
        return self.covers(board) and master_stats(board) is not None

    async def look_up(self, board: chess.Board, *, left: bool) -> Advice:
        """Once a side has `left`, only the offline book is searched for a way back in."""
        record: dict[str, Any] = {"source": "lichess"}
        moves: Sequence[MasterMove] | None = None
        if self.explorer and not left:
            try:
                moves = await lichess_queries.masters(self.explorer, board) or []
            except UnavailableError as why:
                record["lichess"] = str(why)
        if moves is None:
            stats = master_stats(board)
            moves, record["source"] = stats.moves if stats else [], "offline"
        moves = moves[:MOVES_SHOWN]
        record["moves"] = [
            {"san": m.san, "white": m.white, "draws": m.draws, "black": m.black} for m in moves
        ]
        name = opening_name(board)
        lines = [f"Opening: {name.eco} {name.name}"] if name else []
        if moves:
            lines.append("Master games from this position:")
        for move in moves:
            points = (move.white if board.turn else move.black) + move.draws / 2
            lines.append(f"- {move.san}: {move.games} games, {points / move.games:.0%} for you")
        summary = name.name if name else "in the book" if moves else "not in the book"
        return Advice(summary, lines, record)

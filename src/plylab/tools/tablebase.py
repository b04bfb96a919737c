"""The tablebase: which moves win, draw or lose an ending."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import chess

from plylab.book import lichess_queries
from plylab.book.lichess import Lichess, UnavailableError
from plylab.book.tablebase import MOST_PIECES, Syzygy, TableMove, ranked
from plylab.tools.book import Advice

_YOU = {"win": "win", "draw": "draw", "loss": "lose"}
_IT = {"win": "wins", "draw": "draws", "loss": "loses"}


@dataclass(frozen=True, slots=True)
class Tablebase:
    local: Syzygy | None
    lichess: Lichess | None

    async def look_up(self, board: chess.Board) -> Advice | None:
        """None for a position that no source could hold. Local tables are tried first."""
        most = MOST_PIECES if self.lichess or not self.local else self.local.most_pieces
        if board.piece_count() > most or board.castling_rights:
            return None
        record: dict[str, Any] = {"source": "syzygy"}
        prospects = None
        if self.local and board.piece_count() <= self.local.most_pieces:
            prospects = await asyncio.to_thread(self.local.probe, board.copy(stack=False))
        if prospects is None and self.lichess:
            record["source"] = "lichess"
            try:
                prospects = await lichess_queries.tablebase(self.lichess, board)
            except UnavailableError as why:
                record["lichess"] = str(why)
        if prospects is None:
            return Advice("not in the tablebase", [], record | {"source": None})
        moves = ranked(board, prospects)
        record |= {"outcome": moves[0].outcome, "moves": [asdict(move) for move in moves]}
        return Advice(f"tablebase {moves[0].outcome}", _in_words(board, moves), record)


def line_count(record: Mapping[str, Any]) -> int:
    """Count the lines of the advice with this record: a verdict, and one for each move."""
    return 1 + len(record["moves"]) if "moves" in record else 0


def _in_words(board: chess.Board, moves: Sequence[TableMove]) -> list[str]:
    best = moves[0]
    lines = [f"Tablebase: you {_YOU[best.outcome]} with best play."]
    for move in moves:
        words = [_IT[move.outcome]]
        if move.san.endswith("#"):
            words.append("checkmate")
        elif move.plies is not None:
            as_good = (move.outcome, move.sure, move.plies) == (best.outcome, best.sure, best.plies)
            if as_good and not best.san.endswith("#"):
                words.append("best progress" if move.outcome == "win" else "holds out longest")
            if move.plies > 1:
                words.append(f"{move.plies} plies to the next capture, pawn move or mate")
            elif board.is_zeroing(chess.Move.from_uci(move.uci)):
                words.append("resets the fifty-move count")
        if not move.sure:
            words.append("unless the fifty-move rule draws first")
        lines.append(f"- {move.san}: {', '.join(words)}")
    return lines

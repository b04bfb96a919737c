"""The engine: a few times a game, a verdict on the agent's own candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import chess

from plylab.book import lichess_queries
from plylab.book.lichess import Lichess, UnavailableError
from plylab.core.rules import ending
from plylab.engine.evaluator import Evaluator, InvalidPosition
from plylab.tools.book import Advice
from plylab.tools.spec import ToolsSpec

LINE_PLIES = 6


@dataclass(frozen=True, slots=True)
class _Verdict:
    """From the mover's view. `mate` counts the mating side's moves, and `line` has the move."""

    source: str
    depth: int
    cp: int | None
    mate: int | None
    line: Sequence[chess.Move]


@dataclass(frozen=True, slots=True)
class Engine:
    spec: ToolsSpec
    local: Evaluator | None
    cloud: Lichess | None

    def is_due(self, board: chess.Board, moves: Sequence[chess.Move], used: int) -> bool:
        """For a turn past the book. Only the rules of chess decide, never an evaluation."""
        if used >= self.spec.engine_checks:
            return False
        return self.spec.engine_when == "first" or any(
            board.is_capture(move) or board.gives_check(move) for move in moves
        )

    async def check(self, board: chess.Board, moves: Sequence[chess.Move]) -> Advice:
        """The candidates, best first. No other move is named as a choice."""
        record: dict[str, Any] = {}
        verdicts: dict[chess.Move, _Verdict] = {}
        if self.cloud:
            try:
                await _from_cloud(self.cloud, board, moves, verdicts)
            except UnavailableError as why:
                record["lichess"] = str(why)
        if self.local and (rest := [move for move in moves if move not in verdicts]):
            depth = self.spec.engine_depth
            for move, found in (await self.local.rank(board, depth, rest)).items():
                line = [chess.Move.from_uci(uci) for uci in found.line]
                verdicts[move] = _for(board.turn, "stockfish", depth, found.cp, found.mate, line)
        for move in moves:
            # Neither source is told the game's past, so neither sees a third repetition.
            after = board.copy()
            after.push(move)
            if move in verdicts and (end := ending(after, 1)) and end.result == "1/2-1/2":
                verdicts[move] = replace(verdicts[move], cp=0, mate=None, line=[move])
        order = sorted((m for m in moves if m in verdicts), key=lambda m: _badness(verdicts[m]))
        rows = [_row(board, verdicts[move]) for move in order]
        sources = "+".join(sorted({row["source"] for row in rows}))
        lines = ["Engine evaluations of your candidates:", *map(in_words, rows)] if rows else []
        return Advice("engine check", lines, record | {"source": sources or None, "moves": rows})

    async def best_moves(self, board: chess.Board, most: int) -> dict[str, Any]:
        """Stockfish's name, and its best `lines`. It has none for a position that is not valid."""
        assert self.local is not None
        try:
            # Lines from the cloud are of other depths, and so cannot be ranked with Stockfish's.
            advice = await replace(self, cloud=None).check(board, list(board.legal_moves))
        except InvalidPosition:
            return {"engine": None, "lines": []}
        return {"engine": await self.local.name(), "lines": advice.record["moves"][:most]}


async def _from_cloud(
    cloud: Lichess,
    board: chess.Board,
    moves: Sequence[chess.Move],
    verdicts: dict[chess.Move, _Verdict],
) -> None:
    """Add what the cloud knows. It holds only a position's best lines, so for any other candidate
    the position after it is asked for."""
    best = await lichess_queries.cloud_lines(cloud, board)
    if best is None:
        return
    for line in best:
        if line.moves[0] in moves:
            found = _for(board.turn, "lichess", line.depth, line.cp, line.mate, line.moves)
            verdicts[line.moves[0]] = found
    for move in moves:
        after = board.copy(stack=False)
        after.push(move)
        if move in verdicts or after.is_game_over():
            continue
        if replies := await lichess_queries.cloud_lines(cloud, after):
            line = replies[0]
            found = _for(board.turn, "lichess", line.depth, line.cp, line.mate, (move, *line.moves))
            if found.mate is not None and found.mate > 0:
                found = replace(found, mate=found.mate + 1)
            verdicts[move] = found


def _for(
    mover: chess.Color,
    source: str,
    depth: int,
    white_cp: int | None,
    white_mate: int | None,
    line: Sequence[chess.Move],
) -> _Verdict:
    sign = 1 if mover == chess.WHITE else -1
    if white_mate is not None:
        return _Verdict(source, depth, None, sign * white_mate, line)
    assert white_cp is not None
    return _Verdict(source, depth, sign * white_cp, None, line)


def _badness(verdict: _Verdict) -> tuple[int, int]:
    if verdict.mate is None:
        return 0, -(verdict.cp or 0)
    return (-1 if verdict.mate > 0 else 1), verdict.mate


def _row(board: chess.Board, verdict: _Verdict) -> dict[str, Any]:
    walk = board.copy(stack=False)
    line = [walk.san_and_push(move) for move in verdict.line[:LINE_PLIES]]
    return {
        "san": line[0],
        "cp": verdict.cp,
        "mate": verdict.mate,
        "line": line,
        "source": verdict.source,
        "depth": verdict.depth,
    }


def in_words(row: dict[str, Any]) -> str:
    mate = row["mate"]
    if mate is None:
        score = f"{row['cp'] / 100:+.2f} for you"
    else:
        score = f"you mate in {mate}" if mate > 0 else f"you are mated in {-mate}"
    line = f"; line: {' '.join(row['line'])}" if len(row["line"]) > 1 else ""
    return f"- {row['san']}: {score}{line}"

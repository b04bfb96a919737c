"""One `go`, which ends in exactly one `bestmove` whatever becomes of the thinking."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import chess

from plylab.agent.own_thread import ComponentFailed
from plylab.core.errors import PlylabError
from plylab.core.player import Audience, Decision, Forfeit, StationRecord
from plylab.core.quoting import one_line
from plylab.memory.tactics import material_lead
from plylab.uci.commands import BadPosition, Go, Position

log = logging.getLogger(__name__)

Think = Callable[[Position, Audience], Awaitable[Decision | Forfeit]]


def info(text: str) -> str:
    """One line of ASCII, which no reader can take for two."""
    return (
        "info string "
        + " ".join(one_line(text, 700).split()).encode("ascii", "backslashreplace").decode()
    )


def score(board: chess.Board, move: chess.Move | None) -> str:
    """The `info` line that match runners require. An agent has no evaluation of its own.

    So it gives only facts: a mate that the move delivers, or else the mover's lead in material.
    """
    after = board.copy(stack=False)
    if move:
        after.push(move)
    if after.is_checkmate():
        value = f"mate {1 if move else 0}"
    else:
        value = f"cp {0 if after.is_stalemate() else 100 * material_lead(board, board.turn)}"
    return f"info score {value} pv {move.uci()}" if move else f"info score {value}"


def why(error: Exception) -> str:
    if isinstance(error, ComponentFailed):
        log.error("%s", error.trace or error)
    if isinstance(error, PlylabError):
        return str(error)
    log.error("The agent failed: %r", error, exc_info=error)
    return f"the agent failed: {error!r}"


def _instead(move: chess.Move | None, remark: str) -> tuple[chess.Move | None, str]:
    """An answer that is not the agent's decision. It is logged, as few programs show `info`."""
    log.warning("The agent did not decide; %s", one_line(remark, 700))
    return move, remark


class Search:
    """It is also the `Audience` of the agent's thinking, from which it learns the candidates."""

    def __init__(self, position: Position | BadPosition, go: Go, overhead_ms: int) -> None:
        self._position = position
        self._go = go
        self._overhead_ms = overhead_ms
        self._candidates: list[chess.Move] = []
        loop = asyncio.get_running_loop()
        self._stopped: asyncio.Future[None] = loop.create_future()
        # When its own clock began to run.
        self._began: asyncio.Future[float] = loop.create_future()
        if not go.ponder:
            self.ponderhit()

    @property
    def waits_for_stop(self) -> bool:
        return self._go.infinite or not self._began.done()

    def ponderhit(self) -> None:
        if not self._began.done():
            self._began.set_result(asyncio.get_running_loop().time())

    def stop(self) -> None:
        self.ponderhit()
        if not self._stopped.done():
            self._stopped.set_result(None)

    def saw(self, ply: int, record: StationRecord) -> None:
        if proposed := record.output.get("candidates"):
            self._candidates = [chess.Move.from_uci(candidate["uci"]) for candidate in proposed]

    async def wait_on(self, ply: int, station: str) -> None:
        pass

    async def answer(self, think: Think) -> list[str]:
        """The lines to send. Pondering buys nothing: the agent starts at `ponderhit`."""
        began = await self._began
        move, remark = await self._choose(think, began)
        if self._go.infinite:
            await self._stopped
        lines = [info(remark)] if remark else []
        if isinstance(self._position, Position):
            lines.append(score(self._position.board, move))
        return [*lines, f"bestmove {move.uci() if move else '0000'}"]

    async def _choose(self, think: Think, began: float) -> tuple[chess.Move | None, str]:
        if isinstance(self._position, BadPosition):
            return None, f"no move: {self._position.why}"
        board = self._position.board
        allowed = self._allowed(board)
        if not allowed:
            return None, f"no move: it is {'checkmate' if board.is_check() else 'stalemate'}"
        if len(allowed) == 1:
            return allowed[0], "the only move"
        left_s = self._go.allowance_s(board.turn, self._overhead_ms)
        if left_s is not None:
            left_s -= asyncio.get_running_loop().time() - began
        try:
            outcome = await self._unless_cut_short(think, self._position, left_s)
        except Exception as error:
            return _instead(None, f"no move: {why(error)}")
        if isinstance(outcome, Forfeit):
            return _instead(None, f"no move: {outcome.detail}")
        if outcome and outcome.move in allowed:
            if outcome.source == "capped":
                return _instead(outcome.move, "at the budget's cap: playing its first candidate")
            if outcome.source == "fallback":
                return _instead(outcome.move, outcome.rationale or "a random move")
            return outcome.move, outcome.rationale
        cause = "stopped" if self._stopped.done() else "out of time"
        if outcome:
            cause = f"its choice, {outcome.move.uci()}, is not among searchmoves"
        if candidate := next((move for move in self._candidates if move in allowed), None):
            return _instead(candidate, f"{cause}: playing its best candidate so far")
        if self._go.ponder and self._stopped.done():
            return None, "no move: stopped while pondering"  # routine, and the answer is not used
        return _instead(None, f"no move: {cause}")

    def _allowed(self, board: chess.Board) -> list[chess.Move]:
        named = set()
        for uci in self._go.searchmoves:
            with suppress(ValueError):
                named.add(board.parse_uci(uci))
        legal = list(board.legal_moves)
        return [move for move in legal if move in named] or legal

    async def _unless_cut_short(
        self, think: Think, position: Position, left_s: float | None
    ) -> Decision | Forfeit | None:
        if self._stopped.done() or (left_s is not None and left_s <= 0):
            return None
        thinking = asyncio.ensure_future(
            think(Position(position.board.copy(), position.sans), self)
        )
        racing: list[asyncio.Future[Any]] = [thinking, self._stopped]
        await asyncio.wait(racing, timeout=left_s, return_when=asyncio.FIRST_COMPLETED)
        if thinking.done():
            return thinking.result()
        # A call that was sent outlives this, and is stored with its cost.
        thinking.cancel()
        return None

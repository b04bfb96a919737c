"""In chaos mode, a king that is left in check is taken."""

from dataclasses import dataclass

import chess

from plylab.core.chaos import king_capture
from plylab.core.player import Decision, Forfeit, Player, Turn


@dataclass(frozen=True, slots=True)
class KingTaker:
    """Takes it without asking its player, which could only forfeit a game that it has won."""

    player: Player

    async def decide(self, turn: Turn) -> Decision | Forfeit:
        board = turn.board
        king = board.king(not board.turn)
        if king is None or not (attackers := board.attackers(board.turn, king)):
            return await self.player.decide(turn)
        if capture := king_capture(board):
            return Decision(capture, "forced")
        # Its own king stays in check, which no longer matters.
        return Decision(chess.Move(attackers.pop(), king), "chaos")

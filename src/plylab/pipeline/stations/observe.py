"""Station 1: put the position into words."""

from plylab.pipeline import describe
from plylab.pipeline.state import Kit, PlyState, Work


async def observe(state: PlyState, kit: Kit) -> Work:
    """Describe the board. With one legal move, the ply is settled here and no model is asked."""
    turn = kit.interview.turn
    board = turn.board
    fen = board.fen()
    legal = describe.legal_sans(board)
    position = describe.in_full(board, fen, turn.sans, legal)
    update: PlyState = {"fen": fen, "legal": legal, "briefing": [position]}
    summary = f"{len(legal)} legal moves"
    if only := turn.only_move():
        update["verdict"] = {"uci": only.uci(), "forced": True}
        summary = "one legal move"
    return Work(summary, update, input={"fen": fen}, output={"position": position})

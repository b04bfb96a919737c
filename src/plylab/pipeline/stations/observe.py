"""Station 1: put the position into words."""

from plylab.pipeline import describe
from plylab.pipeline.state import Kit, PlyState, Work


async def observe(state: PlyState, kit: Kit) -> Work:
    """Describe the board. With one legal move, the ply is settled here and no model is asked."""
    turn = kit.interview.turn
    board = turn.board
    fen = board.fen()
    legal = describe.legal_sans(board)
    lines = [
        describe.heading(board, fen),
        describe.diagram(fen),
        describe.recent_moves(board, turn.sans),
        describe.material(board),
        describe.captured(board),
        describe.legal_moves(legal),
    ]
    position = "\n".join(filter(None, lines))
    update: PlyState = {"fen": fen, "legal": legal, "briefing": [position]}
    summary = f"{len(legal)} legal moves"
    if only := turn.only_move():
        update["verdict"] = {"uci": only.uci(), "forced": True}
        summary = "one legal move"
    return Work(summary, update, input={"fen": fen}, output={"position": position})

"""Tell a game at odds from one that starts after a few moves of an opening."""

import chess

_USUAL = chess.BaseBoard()
_WHITES_HALF = chess.BB_RANK_1 | chess.BB_RANK_2 | chess.BB_RANK_3 | chess.BB_RANK_4
_OWN_HALF = {chess.WHITE: _WHITES_HALF, chess.BLACK: chess.BB_ALL ^ _WHITES_HALF}
# Taking a man and returning to one's own half takes longer.
_LAST_MOVE_OF_ODDS = 3


def gives_odds(board: chess.Board) -> bool:
    """Whether a side starts at home, short of men or of a move that it did not lose in play."""
    at_home = [colour for colour in chess.COLORS if _is_at_home(board, colour)]
    if len(at_home) == 2:
        return _men(board, chess.WHITE) != _men(board, chess.BLACK)
    if not at_home or board.fullmove_number > _LAST_MOVE_OF_ODDS:
        return False
    [giver] = at_home
    # Free moves never cross the middle of the board, and cost their side nothing.
    if (board.occupied_co[not giver] & _OWN_HALF[not giver]).bit_count() < 16:
        return False
    short_of_a_move = giver == chess.BLACK and board.turn == chess.WHITE
    return board.occupied_co[giver].bit_count() < 16 or (
        short_of_a_move and board.fullmove_number <= 2
    )


def _is_at_home(board: chess.Board, colour: chess.Color) -> bool:
    return board.occupied_co[colour].bit_count() >= 12 and not any(
        board.pieces_mask(piece, colour) & ~_USUAL.pieces_mask(piece, colour)
        for piece in chess.PIECE_TYPES
    )


def _men(board: chess.Board, colour: chess.Color) -> list[int]:
    return [board.pieces_mask(piece, colour).bit_count() for piece in chess.PIECE_TYPES]

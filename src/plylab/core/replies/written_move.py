"""Judging a move as written against the position: the one legal move it means, or why not."""

from dataclasses import dataclass

import chess

from plylab.core.rejection import Rejection
from plylab.core.replies.text import short_line


@dataclass(frozen=True, slots=True)
class WrittenMove:
    """What the words say about a move. None is "not said"."""

    text: str
    target: chess.Square | None = None
    piece: chess.PieceType | None = None
    origins: chess.Bitboard = chess.BB_ALL
    promotion: chess.PieceType | None = None
    capture: bool | None = None
    victim: chess.PieceType | None = None
    castle: str = ""  # "O-O", "O-O-O" or "either"
    sign: str = ""  # "+" or "#"
    loose: bool = False
    bare: bool = False


@dataclass(frozen=True, slots=True)
class Reading:
    """A legal move. It is `loose` if it took goodwill to see it.

    It is `bare` if it was written with neither a piece nor a place to start from, as "f3" is.
    """

    move: chess.Move
    loose: bool
    bare: bool = False


def judge(board: chess.Board, written: WrittenMove) -> Reading | Rejection:
    """The only legal move that fits. Never picks among several."""
    moves = _fitting(board, written)
    if not moves:
        return Rejection("illegal", _why_illegal(board, written), short_line(written.text))
    if len(moves) > 1:
        return Rejection("ambiguous", _which(board, moves), short_line(written.text))
    move = moves[0]
    loose = written.loose or written.capture not in (None, board.is_capture(move))
    if written.sign and not loose:
        after = board.copy(stack=False)
        after.push(move)
        loose = not (after.is_checkmate() if written.sign == "#" else after.is_check())
    return Reading(move, loose, written.bare)


def _origins(board: chess.Board, written: WrittenMove) -> chess.Bitboard:
    if written.piece:
        return written.origins & board.pieces_mask(written.piece, board.turn)
    return written.origins & board.occupied_co[board.turn]


def _fitting(board: chess.Board, written: WrittenMove) -> list[chess.Move]:
    if written.castle:
        return [
            move
            for move in board.generate_castling_moves()
            if written.castle in ("either", "O-O" if board.is_kingside_castling(move) else "O-O-O")
        ]
    origins = _origins(board, written)
    targets = chess.BB_ALL if written.target is None else chess.BB_SQUARES[written.target]
    moves = [
        move
        for move in board.generate_legal_moves(origins, targets)
        if written.promotion in (None, move.promotion) and not board.is_castling(move)
    ]
    if not moves and origins & board.kings and chess.popcount(written.origins) == 1:
        # Coordinates castle by the king's square or the rook's: e1g1 and e1h1.
        rooks = board.generate_castling_moves(origins, targets)
        kings = (m for m in board.generate_castling_moves() if m.to_square == written.target)
        return [] if written.promotion else list({*rooks, *kings})
    if written.victim:
        moves = [move for move in moves if _victim(board, move) == written.victim]
    elif written.capture and written.piece in (None, chess.PAWN) and origins & (origins - 1):
        moves = [move for move in moves if board.is_capture(move)]
    return moves


def _victim(board: chess.Board, move: chess.Move) -> chess.PieceType | None:
    return chess.PAWN if board.is_en_passant(move) else board.piece_type_at(move.to_square)


def _which(board: chess.Board, moves: list[chess.Move]) -> str:
    scratch = board.copy(stack=False)
    options = " or ".join(sorted(scratch.san(move) for move in moves))
    if board.is_castling(moves[0]):
        return f"say which side to castle: {options}"
    if len({(move.from_square, move.to_square) for move in moves}) == 1:
        return f"say which piece to promote to: {options}"
    kinds = {board.piece_type_at(move.from_square) or chess.PAWN for move in moves}
    name = chess.piece_name(kinds.pop()) if len(kinds) == 1 else "piece"
    return f"more than one move fits; say which {name}: {options}"


def _why_illegal(board: chess.Board, written: WrittenMove) -> str:
    return f"not legal: {_castling_bar(board, written) if written.castle else _bar(board, written)}"


def _castling_bar(board: chess.Board, written: WrittenMove) -> str:
    rights = {
        "O-O": board.has_kingside_castling_rights,
        "O-O-O": board.has_queenside_castling_rights,
    }.get(written.castle, board.has_castling_rights)
    if not rights(board.turn):
        return "you have lost the right to castle there"
    if board.is_check():
        return "you cannot castle while in check"
    return "a piece is in the way, or your king would cross or land on an attacked square"


def _bar(board: chess.Board, written: WrittenMove) -> str:
    name = chess.piece_name(written.piece) if written.piece else "piece"
    origins = _origins(board, written)
    if written.promotion in (chess.KING, chess.PAWN):
        return "a pawn promotes to a queen, rook, bishop or knight"
    if not origins and chess.popcount(written.origins) == 1:
        square = chess.square_name(chess.lsb(written.origins))
        return f"you ({chess.COLOR_NAMES[board.turn]}) have no {name} on {square}"
    if not origins:
        return f"you ({chess.COLOR_NAMES[board.turn]}) have no such {name}"
    if written.target is None:
        return "there is no such capture"
    square, target = chess.square_name(written.target), chess.BB_SQUARES[written.target]
    if board.occupied_co[board.turn] & target:
        return f"one of your own pieces is on {square}"
    reach = list(board.generate_pseudo_legal_moves(origins, target))
    if not reach or board.is_castling(reach[0]):
        checked = "; note that you are in check" if board.is_check() else ""
        return f"no such {name} of yours can reach {square}{checked}"
    if any(board.is_legal(move) for move in reach):
        return "that move does not promote" if written.promotion else "there is no such capture"
    if origins == origins & board.kings:
        return f"your king would be in check on {square}"
    if board.is_check():
        return "you are in check, and this move does not get you out of it"
    return f"that {name} is pinned to your king"

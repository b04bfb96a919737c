"""A position in words. Each function gives one line or block of a request."""

from collections.abc import Sequence

import chess

RECENT_PLIES = 16

_VALUES = {chess.QUEEN: 9, chess.ROOK: 5, chess.BISHOP: 3, chess.KNIGHT: 3, chess.PAWN: 1}
_FULL_SET = {chess.QUEEN: 1, chess.ROOK: 2, chess.BISHOP: 2, chess.KNIGHT: 2, chess.PAWN: 8}
_EMPTY_SQUARES = str.maketrans({str(n): "." * n for n in range(1, 9)})


def side(color: chess.Color) -> str:
    return "White" if color else "Black"


def heading(board: chess.Board, fen: str) -> str:
    check = " You are in check." if board.is_check() else ""
    return f"FEN: {fen}\nYou are {side(board.turn)}, on move {board.fullmove_number}.{check}"


def diagram(fen: str) -> str:
    ranks = fen.partition(" ")[0].translate(_EMPTY_SQUARES).split("/")
    rows = [f"{8 - index} {' '.join(rank)}" for index, rank in enumerate(ranks)]
    return "\n".join([*rows, "  a b c d e f g h (capitals are White)"])


def recent_moves(board: chess.Board, sans: Sequence[str]) -> str:
    recent = sans[-RECENT_PLIES:]
    words = []
    for ply, san in enumerate(recent, start=board.ply() - len(recent)):
        if ply % 2 == 0:
            words.append(f"{ply // 2 + 1}.")
        elif not words:
            words.append(f"{ply // 2 + 1}...")
        words.append(san)
    return f"Recent moves: {' '.join(words) or 'none'}"


def material(board: chess.Board) -> str:
    def points(color: chess.Color) -> int:
        return sum(
            value * board.pieces_mask(kind, color).bit_count() for kind, value in _VALUES.items()
        )

    return f"Material: White {points(chess.WHITE)}, Black {points(chess.BLACK)}"


def captured(board: chess.Board) -> str:
    """What each side lacks of a full set, if any. A piece beyond the set was a pawn."""

    def lost(color: chess.Color) -> str:
        short = {k: n - board.pieces_mask(k, color).bit_count() for k, n in _FULL_SET.items()}
        short[chess.PAWN] += sum(n for k, n in short.items() if n < 0 and k != chess.PAWN)
        pieces = [
            f"{n} {chess.piece_name(kind)}{'s' * (n > 1)}" for kind, n in short.items() if n > 0
        ]
        return f"{side(color)} has lost {', '.join(pieces)}" if pieces else ""

    return "; ".join(filter(None, map(lost, chess.COLORS)))


def legal_sans(board: chess.Board) -> list[str]:
    """Every legal move, in alphabetical order, which hints at nothing."""
    return sorted(board.san(move) for move in board.legal_moves)


def legal_moves(sans: Sequence[str]) -> str:
    return f"Legal moves: {' '.join(sans)}"


def in_full(board: chess.Board, fen: str, sans: Sequence[str], legal: Sequence[str]) -> str:
    """All that the pipeline is told of a position."""
    lines = [heading(board, fen), diagram(fen), recent_moves(board, sans), material(board)]
    return "\n".join(filter(None, [*lines, captured(board), legal_moves(legal)]))

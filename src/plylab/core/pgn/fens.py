"""The FEN of each position of a game, several times faster than asking the board afresh."""

import chess

_EMPTY_RUNS = [("1" * length, str(length)) for length in range(8, 1, -1)]
# Where each square stands in eight ranks of eight characters with slashes between.
_PLACES = [(7 - square // 8) * 9 + square % 8 for square in range(64)]


class FenWriter:
    """Follows one board, and looks again only at the squares that have changed."""

    def __init__(self, board: chess.Board) -> None:
        self._board = board
        self._cells = list("/".join(["1" * 8] * 8))
        self._white = self._black = self._kings = 0
        self._rights = -1
        self._castling = ""
        self.fen()

    def fen(self) -> str:
        """What `board.fen()` gives. Call it after every move."""
        board = self._board
        white, black = board.occupied_co[chess.WHITE], board.occupied_co[chess.BLACK]
        # In Chess960 a king and a rook can castle by swapping squares.
        changed = (white ^ self._white) | (black ^ self._black) | (board.kings ^ self._kings)
        self._white, self._black, self._kings = white, black, board.kings
        for square in chess.scan_reversed(changed):
            piece_type = board.piece_type_at(square)
            symbol = chess.piece_symbol(piece_type) if piece_type else "1"
            self._cells[_PLACES[square]] = symbol.upper() if white >> square & 1 else symbol
        placement = "".join(self._cells)
        for run, digit in _EMPTY_RUNS:
            placement = placement.replace(run, digit)
        if board.castling_rights != self._rights or board.chess960:
            self._rights, self._castling = board.castling_rights, board.castling_xfen()
        passed = board.ep_square
        legal = passed is not None and board.has_legal_en_passant()
        return (
            f"{placement} {'w' if board.turn == chess.WHITE else 'b'} {self._castling} "
            f"{chess.SQUARE_NAMES[passed] if passed and legal else '-'} "
            f"{board.halfmove_clock} {board.fullmove_number}"
        )

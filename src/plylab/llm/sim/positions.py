"""Finding the position in a request, in whichever ways it is described."""

import re
from contextlib import suppress

import chess

from plylab.llm.model import Request

_FEN = re.compile(r"^FEN: (.+)", re.MULTILINE)
_TURN = re.compile(r"You are (White|Black), on move ([0-9]{1,4})")
_DIAGRAM = re.compile(r"(?:^[1-8](?: [.pnbrqkPNBRQK]){8}(?:\n|\Z)){8}", re.MULTILINE)
_PIECES = re.compile(r"^(White|Black) pieces: (.+)", re.MULTILINE)
_PIECE = re.compile(r"\b([KQRBNP]?)([a-h][1-8])\b")
_GAME = re.compile(r"^(?:Game|Recent moves):(.*)", re.MULTILINE)
_LEGAL = re.compile(r"^Legal moves: (.+)", re.MULTILINE)
_SAN = re.compile(r"O-O(?:-O)?|[KQRBN]?[a-h]?[1-8]?x?[a-h][1-8](?:=[QRBN])?")
_CASTLING = {"O-O": chess.BB_FILE_H, "O-O-O": chess.BB_FILE_A}


def read_fen(request: Request) -> str | None:
    """The last position that the request describes. A `FEN: ` line outranks any other way."""
    for text in _texts(request):
        if fens := _FEN.findall(text):
            return str(fens[-1].strip())
        if board := _described(text):
            return board.fen()
    return None


def read_legal(request: Request) -> list[str]:
    """The last list of legal moves, without check marks."""
    return next(filter(None, map(_legal, _texts(request))), [])


def _texts(request: Request) -> list[str]:
    """Newest first. Tools' results come last, since they may show where a variation leads."""
    asked = [each["content"] for each in reversed(request.conversation) if each["role"] == "user"]
    return [*asked, request.system, request.user]


def _legal(text: str) -> list[str]:
    return _SAN.findall(lists[-1]) if (lists := _LEGAL.findall(text)) else []


def _described(text: str) -> chess.Board | None:
    if not (turns := _TURN.findall(text)):
        return None
    turn, number = turns[-1][0] == "White", int(turns[-1][1])
    board = _drawn(text) or _listed(text)
    # Only a whole game tells who may castle.
    for game in filter(None, map(_replayed, reversed(_GAME.findall(text)))):
        same_pieces = board is None or board.board_fen() == game.board_fen()
        if same_pieces and (game.turn, game.fullmove_number) == (turn, number):
            return game
    if board is None:
        return None
    board.turn, board.fullmove_number = turn, number
    for san in _legal(text):
        if san in _CASTLING:
            board.castling_rights |= _CASTLING[san] & (chess.BB_RANK_1 if turn else chess.BB_RANK_8)
        elif re.fullmatch(r"[a-h]x[a-h][36]", san):
            target = chess.parse_square(san[2:])
            board.ep_square = board.ep_square if board.piece_at(target) else target
    return board


def _drawn(text: str) -> chess.Board | None:
    if not (diagrams := _DIAGRAM.findall(text)):
        return None
    board = chess.Board(None)
    for rank, *symbols in map(str.split, diagrams[-1].splitlines()):
        for file, symbol in enumerate(symbols):
            if symbol != ".":
                square = chess.square(file, int(rank) - 1)
                board.set_piece_at(square, chess.Piece.from_symbol(symbol))
    return board


def _listed(text: str) -> chess.Board | None:
    if not (sides := dict(_PIECES.findall(text))):
        return None
    board = chess.Board(None)
    for side, pieces in sides.items():
        for letter, square in _PIECE.findall(pieces):
            symbol = letter or "P"
            piece = chess.Piece.from_symbol(symbol if side == "White" else symbol.lower())
            board.set_piece_at(chess.parse_square(square), piece)
    return board


def _replayed(moves: str) -> chess.Board | None:
    board = chess.Board()
    with suppress(ValueError):
        for san in _SAN.findall(moves):
            board.push_san(san)
        return board
    return None

"""Moves as people type or paste them: a list, or PGN text."""

import re

import chess

from plylab.coach.question import board_after
from plylab.core.errors import BadInput
from plylab.core.pgn.reader import read_games
from plylab.core.pgn.replay import start_board, written_move

LONGEST_INPUT = 100_000


def extended(board: chess.Board, text: str) -> chess.Board:
    """A copy of the board with the text's moves played."""
    if len(text) > LONGEST_INPUT:
        raise BadInput(f"The moves can take up at most {LONGEST_INPUT:,} characters.")
    text = text.lstrip("\ufeff")
    # With neither tags nor numbers, each line would be read as a game of its own.
    games = list(read_games(text.splitlines() if re.search(r"[.\[]", text) else [_listed(text)]))
    if len(games) > 1:
        raise BadInput("The moves hold more than one game. Give one line of play.")
    board = board.copy()
    for game in games:
        if game.error:
            raise BadInput(f"In the moves, {game.error}")
        if start_board(game) != board.root() or start_board(game).chess960:
            raise BadInput("The coach follows a line from the usual start. Give its moves, no FEN.")
        for word in game.moves:
            try:
                board.push(written_move(board, word, game.line))
            except BadInput as error:
                raise BadInput(str(error).partition(": ")[2]) from None
    return board_after([move.uci() for move in board.move_stack])


def only_moves(text: str) -> bool:
    """Whether it is written as moves, legal or not. "Nf3?" is a question."""
    move = r"(?:[KQRBN]?[a-h]?[1-8]?[x-]?[a-h][1-8](?:=?[QRBNqrbn])?|[O0]-[O0](?:-[O0])?)[+#]?"
    words = _listed(re.sub(r"\b\d{1,3}[.…]+|\.\.\.", " ", text)).split()
    return bool(words) and all(re.fullmatch(move, word) for word in words)


def _listed(text: str) -> str:
    return " ".join(text.replace(",", " ").split())

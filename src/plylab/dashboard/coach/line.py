"""The line that the coach is asked about: read from a query or a PGN, and given as JSON."""

import re
from collections.abc import Sequence
from typing import Any

import chess
from starlette.exceptions import HTTPException
from starlette.requests import Request

from plylab.coach.question import MOST_PLIES, board_after
from plylab.core.errors import BadInput
from plylab.core.pgn.reader import PgnError, read_games
from plylab.core.pgn.replay import replay, start_board, variant

_FEN = re.compile(r"\s*(?:[1-8pnbrqk]{1,8}/){7}", re.IGNORECASE)
_FROM_THE_START = (
    "The coach follows standard chess from the first move, so it cannot start from a FEN or play "
    "a variant. Paste the moves that lead to the position."
)


def board_in_query(request: Request) -> chess.Board:
    # The + of a check arrives as a space unless the link escaped it.
    written = request.query_params.get("moves", "").replace(",", " ").split()
    try:
        return board_after(written)
    except BadInput as error:
        raise HTTPException(400, str(error)) from None


def read_pasted(text: str) -> tuple[chess.Board, str | None]:
    """The main line of a PGN or a list of moves, and what was left out. Raises BadInput."""
    text = text.replace("\ufeff", "").replace(",", " ")
    if _FEN.match(text):
        raise BadInput(_FROM_THE_START)
    # The reader takes each line of bare moves for a game of its own.
    games = list(read_games(text.splitlines() if re.search(r"[.\[;]", text) else [text]))
    if not games or not (games[0].moves or games[0].error or "FEN" in games[0].tags):
        raise BadInput("There are no moves in that. Paste ones like 1. e4 e5 2. Nf3.")
    game, left_out = games[0], []
    if len(games) > 1:
        left_out.append(f"Only the first of {len(games)} games was read.")
    if len(game.moves) > MOST_PLIES:
        del game.moves[MOST_PLIES:], game.move_lines[MOST_PLIES:]
        left_out.append(f"Only the first {MOST_PLIES // 2} moves were read.")
    try:
        if variant(game) or start_board(game).epd() != chess.Board().epd():
            raise BadInput(_FROM_THE_START)
        return replay(game), " ".join(left_out) or None
    except PgnError as error:
        raise BadInput(f"On {error}") from None


def played(board: chess.Board, moves: Sequence[chess.Move]) -> list[dict[str, str]]:
    """Each of these moves from `board`, with the position after it."""
    board = board.copy(stack=False)
    return [{"uci": m.uci(), "san": board.san_and_push(m), "fen": board.fen()} for m in moves]


def line_of(board: chess.Board) -> dict[str, Any]:
    legal = board.legal_moves if len(board.move_stack) < MOST_PLIES else ()
    return {
        "fen": board.fen(),
        "moves": played(chess.Board(), board.move_stack),
        "legal_moves": [{"uci": move.uci(), "san": board.san(move)} for move in legal],
    }

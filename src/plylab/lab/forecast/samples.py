"""Requests like those that a game sends, built from the real prompts without playing."""

from functools import cache

import chess

from plylab.llm.model import Request
from plylab.pipeline import describe, schemas
from plylab.pipeline.prompts import THINKING_STATIONS, shipped
from plylab.players import assisted
from plylab.players.assisted_tactics import captures, captures_in_words
from plylab.players.spec import AgentSpec

_GAME = (
    "d4 d5 c4 e6 Nc3 Nf6 cxd5 exd5 Bg5 Be7 e3 c6 Bd3 Nbd7 Qc2 O-O Nf3 Re8 O-O Nf8 Rab1 Ne4 "
    "Bxe7 Qxe7 b4 a6 a4 Nxc3 Qxc3 Bf5 Bxf5 Qf6 Bd3 Ne6 b5 axb5 axb5 Ra3 Qxa3 cxb5"
)
TYPICAL_PLIES = (10, 25, 40)
# Only their length matters.
_ENGINE_LINES = ["- Nf3: +0.25 for you; line: Nf3 d5 d4 Nf6 c4 e6"] * assisted.TOP_MOVES
_STRATEGY = "Finish developing, then push the queenside pawns to leave a weakness on c6."


@cache
def _position(plies: int) -> tuple[chess.Board, list[str], list[str]]:
    board, sans = chess.Board(), _GAME.split()[:plies]
    for san in sans:
        board.push_san(san)
    return board, sans, describe.legal_sans(board)


def move_stations(agent: AgentSpec) -> tuple[str, ...]:
    """The stations that call the model for a move, in order.

    A player that makes one call has one station and one prompt, both named after its kind.
    """
    return THINKING_STATIONS if agent.player == "pipeline" else (agent.player,)


def move_request(agent: AgentSpec, station: str, plies: int, max_tokens: int) -> Request:
    """The request after so many plies, without what tools, memory or earlier stations add."""
    board, sans, legal = _position(plies)
    allowed = legal if agent.constrain_moves else None
    if agent.player == "assisted":
        listed = legal if agent.legal_moves else []
        told = assisted.briefing(board, sans, listed, _ENGINE_LINES, _STRATEGY if plies else None)
        form = assisted.reply_schema(allowed)
        return Request(shipped(station).text, told["request"], max_tokens, form)
    fen = board.fen()
    lines = [describe.heading(board, fen), describe.recent_moves(board, sans)]
    if agent.player == "pipeline":
        lines = [describe.in_full(board, fen, sans, legal)]
    elif agent.legal_moves:
        lines.append(describe.legal_moves(legal))
    if agent.captures:
        lines.append(captures_in_words(captures(board)))
    schema = {
        "plan": schemas.PLAN,
        "candidates": schemas.candidates(allowed),
        "reflect": schemas.choice_among_candidates(allowed),
    }.get(station) or schemas.choice(allowed)
    return Request(shipped(station).text, "\n".join(lines), max_tokens, schema)

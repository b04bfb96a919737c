"""The requests that an agent sends for a move, found by playing a few positions dry."""

import chess

from plylab.agent import describe, schemas
from plylab.agent.assembly import prompts_of
from plylab.agent.spec import AgentSpec
from plylab.lab.dry import Asked, preview, turn_at
from plylab.lab.spec import ExperimentSpec
from plylab.llm.model import Request

_GAME = (
    "d4 d5 c4 e6 Nc3 Nf6 cxd5 exd5 Bg5 Be7 e3 c6 Bd3 Nbd7 Qc2 O-O Nf3 Re8 O-O Nf8 Rab1 Ne4 "
    "Bxe7 Qxe7 b4 a6 a4 Nxc3 Qxc3 Bf5 Bxf5 Qf6 Bd3 Ne6 b5 axb5 axb5 Ra3 Qxa3 cxb5"
)
TYPICAL_PLIES = (10, 25, 40)
# These add to a request, and the forecast allows for them apart.
_LAYERS = {"name", "memory_slice", "memory_frozen", "memory_placebo", "evolution", "prompts_from"}

_found: dict[str, list[list[Asked]]] = {}


def typical_moves(spec: ExperimentSpec, agent: AgentSpec) -> list[list[Asked]]:
    """For each typical position, its requests without those that follow a rejected answer."""
    if agent.model is None:
        return []
    agent = agent.model_copy(update={"tools": [tool for tool in agent.tools if ":" in tool]})
    if (key := f"{spec.table_talk} {agent.model_dump_json(exclude=_LAYERS)}") not in _found:
        turns = (turn_at(chess.STARTING_FEN, tuple(_GAME.split()[:n])) for n in TYPICAL_PLIES)
        _found[key] = [preview(spec, agent, turn) for turn in turns]
    return _found[key]


def calls_a_move(spec: ExperimentSpec, agent: AgentSpec) -> int:
    return max(1, *map(len, typical_moves(spec, agent)))


def least_request(agent: AgentSpec, max_tokens: int) -> Request:
    """A request about the first position, under its first prompt. None of its code is run."""
    board = chess.Board()
    told = describe.position(board, board.fen(), (), describe.legal_sans(board), agent.sees)
    system = next((prompt.text for prompt in prompts_of(agent).values()), "")
    return Request(system, told, max_tokens, None if agent.reply == "free" else schemas.PLAN)

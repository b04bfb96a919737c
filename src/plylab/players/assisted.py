"""The engine-assisted player: one call, with Stockfish's best moves in the request."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import chess

from plylab.core.calls import Answer
from plylab.core.errors import Paused
from plylab.core.player import Decision, Forfeit, Turn
from plylab.core.quoting import one_line, storable
from plylab.core.replies.loose_json import find_json, find_key
from plylab.core.replies.placeholders import unless_placeholder
from plylab.core.replies.text import without_thoughts
from plylab.engine.evaluator import InvalidPosition
from plylab.engine.find import INSTALL_HINT
from plylab.llm.voice import Question, Voice
from plylab.pipeline import describe, schemas
from plylab.pipeline.asking import Interview
from plylab.pipeline.prompts import shipped
from plylab.pipeline.state import prompt_used
from plylab.pipeline.tools.engine import Engine
from plylab.pipeline.tools.toolbox import Toolshed
from plylab.players import assisted_tactics as tactics
from plylab.players.guarded import OneCall

STATION = "assisted"
TOP_MOVES = 5
STRATEGY_LIMIT = 300


@dataclass(slots=True)
class Assistance:
    """One side's engine in one game, and the strategy that the side last stated."""

    engine: Engine
    strategy: str | None

    async def analyse(self, board: chess.Board) -> tuple[Sequence[str], Mapping[str, Any]]:
        """The best moves in words, and as data from the mover's view."""
        assert self.engine.local is not None
        try:
            advice = await self.engine.check(board, list(board.legal_moves))
        except InvalidPosition:
            return [], {"engine": None, "lines": []}
        _, *lines = advice.lines
        rows = advice.record["moves"][:TOP_MOVES]
        return lines[:TOP_MOVES], {"engine": await self.engine.local.name(), "lines": rows}


async def assistance(toolshed: Toolshed, color: chess.Color, strategy: str | None) -> Assistance:
    tools = await toolshed.for_game(["engine"], None, color)
    if not (tools and tools.engine and tools.engine.local):
        raise Paused(f"An assisted player needs Stockfish, which is missing. {INSTALL_HINT}")
    # Lines from the cloud are of other depths, and so cannot be ranked with Stockfish's.
    return Assistance(replace(tools.engine, cloud=None), strategy)


def reply_schema(allowed: Sequence[str] | None) -> schemas.Schema:
    schema = schemas.choice(allowed)
    properties = schema["properties"] | {"strategy": schemas.text(STRATEGY_LIMIT)}
    return schema | {"properties": properties, "required": list(properties)}


def briefing(
    board: chess.Board,
    sans: Sequence[str],
    legal: Sequence[str],
    engine_lines: Sequence[str],
    strategy: str | None,
) -> dict[str, Any]:
    """What the model is told: the findings as data, and the whole user message as `request`."""
    threats, captures = tactics.threats(board), tactics.captures(board)
    lines = [describe.heading(board, board.fen()), describe.recent_moves(board, sans)]
    if legal:
        lines.append(describe.legal_moves(legal))
    if engine_lines:
        lines += ["Engine evaluations of the best moves, best first:", *engine_lines]
    else:
        lines.append("The engine cannot analyse this position.")
    lines += [tactics.threats_in_words(threats), tactics.captures_in_words(captures)]
    lines.append(f"The strategy that you last stated: {strategy or 'none yet'}")
    request = "\n".join(lines)
    return {"threats": threats, "captures": captures, "strategy": strategy, "request": request}


@dataclass(frozen=True, slots=True)
class AssistedPlayer:
    """Any legal move stands, whether or not the engine lists it."""

    interview_for: Callable[[Turn], Interview]
    assistance: Assistance
    list_legal_moves: bool
    constrain_moves: bool

    async def decide(self, turn: Turn) -> Decision | Forfeit:
        if only := turn.only_move():
            return Decision(only, source="forced")
        call = OneCall(STATION, self.interview_for(turn), time.perf_counter())
        board, prompt, legal = turn.board, shipped(STATION), describe.legal_sans(turn.board)
        engine_lines, analysis = await self.assistance.analyse(board)
        listed = legal if self.list_legal_moves else []
        told = briefing(board, turn.sans, listed, engine_lines, self.assistance.strategy)

        heard = call.interview.voice = _Overheard(call.interview.voice)
        schema = reply_schema(legal if self.constrain_moves else None)
        choice, rejections = await call.interview.choose(STATION, prompt, told["request"], schema)

        stated = _strategy_in(heard.last) if choice else None
        self.assistance.strategy = stated or self.assistance.strategy
        given = {**prompt_used(prompt), **analysis, **told}
        return call.outcome(choice, rejections, given, strategy=stated)


@dataclass(slots=True)
class _Overheard:
    voice: Voice
    last: str = ""

    async def ask(self, question: Question) -> Answer:
        answer = await self.voice.ask(question)
        self.last = answer.text
        return answer


def _strategy_in(reply: str) -> str | None:
    for found in reversed(find_json(without_thoughts(reply))):
        if isinstance(stated := find_key(found.value, ("strategy",)), str):
            return one_line(unless_placeholder(storable(stated)), STRATEGY_LIMIT) or None
    return None

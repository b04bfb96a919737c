"""Asking the model for new instructions, and checking what it writes."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from plylab.agent import schemas
from plylab.agent.prompts import shipped
from plylab.core.errors import CapReached
from plylab.core.quoting import one_line, storable, unlabelled
from plylab.core.read_notes import read_texts
from plylab.core.seeds import derive_seed
from plylab.evolution.evidence import Position
from plylab.evolution.feedback import Trial
from plylab.llm.client import ModelClient, Question

Instructions = Mapping[str, str]

LONGEST_INSTRUCTIONS = 4000
REASONING_LIMIT = 3000
ASKINGS = 2

# Three ranks of a FEN are a position, or enough of one.
_POSITION = re.compile(r"(?:[pnbrqkPNBRQK1-8]{1,8}/){2,}[pnbrqkPNBRQK1-8]{1,8}")
# Castling and plain pawn moves are also how general advice names them, so they are left out.
_SPECIFIC_MOVE = re.compile(r"\b(?:[KQRBN][a-h1-8]?x?|[a-h]x)[a-h][1-8]\b")
_MOVES_THAT_MAKE_A_QUOTE = 2


@dataclass(frozen=True, slots=True)
class Rewrite:
    """`fault` says why it cannot be used, if it cannot."""

    instructions: Instructions
    reasoning: str
    fault: str | None = None


async def rewrite(
    model_client: ModelClient,
    present: Instructions,
    trials: Sequence[Trial],
    training: Sequence[Position],
    seed: int,
) -> Rewrite:
    """New instructions for all of the agent's prompts. A faulty answer is sent back once."""
    sections = [f"<{name}_prompt>\n{text}\n</{name}_prompt>" for name, text in present.items()]
    for number, trial in enumerate(trials, start=1):
        sections.append("\n".join([f"Example {number}", *trial.lines()]))
    for asking in range(ASKINGS):
        question = Question(
            "propose",
            None,
            _system(present),
            "\n\n".join(sections),
            schemas.rewrite(present),
            derive_seed(seed, asking),
        )
        try:
            answer = await model_client.ask(question)
        except CapReached as error:
            return Rewrite(present, "", str(error))
        written = _read("" if answer.cut_off else answer.text, present, training)
        if written.fault is None:
            break
        sections.append(f"Your last answer could not be used: {written.fault}. Answer again.")
    return written


def _system(present: Instructions) -> str:
    """One prompt explains the steps whose form it asks for, and the other serves any."""
    form = json.dumps(dict.fromkeys(schemas.rewrite(present)["properties"], "..."))
    tailored = shipped("propose").text
    return tailored if form in tailored else shipped("propose_any").text.replace("{form}", form)


def _read(reply: str, present: Instructions, training: Sequence[Position]) -> Rewrite:
    texts = read_texts(reply, ["diagnosis", *(f"{name}_prompt" for name in present)])
    new = {
        name: unlabelled(storable(texts.get(f"{name}_prompt", ""))).strip() or present[name]
        for name in present
    }
    reasoning = one_line(texts.get("diagnosis", ""), REASONING_LIMIT)
    if new == present:
        return Rewrite(new, reasoning, "it changes nothing")
    faults = (
        fault_in(text, training, len(present[name]))
        for name, text in new.items()
        if text != present[name]
    )
    return Rewrite(new, reasoning, next(filter(None, faults), None))


def _has_whole_ranks(text: str) -> bool:
    """Tells part of a FEN from a list such as Q/R/B/N."""
    widths = [sum(int(c) if c.isdigit() else 1 for c in rank) for rank in text.split("/")]
    return widths.count(8) >= 3


def fault_in(instructions: str, training: Sequence[Position], present: int = 0) -> str | None:
    """Why these instructions may not go to the gate: too long, or learned by heart."""
    if len(instructions) > (longest := max(LONGEST_INSTRUCTIONS, present)):
        return f"it is longer than {longest} characters"
    if any(map(_has_whole_ranks, _POSITION.findall(instructions))):
        return "it quotes a position"
    named = set(_SPECIFIC_MOVE.findall(instructions))
    if len(named) >= _MOVES_THAT_MAKE_A_QUOTE:
        for position in training:
            board = position.board
            legal = {board.san(move).rstrip("+#") for move in board.legal_moves}
            if named & legal:
                return "it quotes moves from the examples"
    return None

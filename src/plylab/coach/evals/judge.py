"""A model's verdict on an answer, given the reference."""

import json
import secrets

import chess

from plylab.agent import describe
from plylab.agent.prompts import shipped
from plylab.coach.evals.scenarios import Scenario
from plylab.core.quoting import one_line
from plylab.core.replies.loose_json import find_json, find_key
from plylab.core.replies.text import MAX_REPLY_CHARS, without_thoughts
from plylab.llm.client import ModelClient, Question

JUDGED = ("correctness", "completeness")
FALSE_ANSWER = "Neither side has a pawn left, and White is already checkmated."

_SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "string", "enum": ["pass", "fail"]} for name in JUDGED},
    "required": list(JUDGED),
    "additionalProperties": False,
}


async def ask_judge(model_client: ModelClient, scenario: Scenario, answer: str) -> str:
    """The judge's reply. It is not told which model answered, or with what switches."""
    board = scenario.board()
    request = "\n".join(
        [
            f"FEN: {board.fen()}",
            f"Moves so far: {chess.Board().variation_san(board.move_stack)}",
            describe.diagram(board.fen()),
            f"\nQuestion: {scenario.question}",
            f"Reference: {scenario.reference}",
            f"Answer to mark: {json.dumps(one_line(answer, len(answer)), ensure_ascii=False)}",
        ]
    )
    prompt, seed = shipped("judge").text, secrets.randbits(63)
    return (await model_client.ask(Question("judge", None, prompt, request, _SCHEMA, seed))).text


async def can_judge(model_client: ModelClient, scenario: Scenario) -> bool:
    """True if the judge passes the scenario's own reference, and fails a plainly false answer."""
    for answer, due in ((scenario.reference, "pass"), (FALSE_ANSWER, "fail")):
        if set(read_verdict(await ask_judge(model_client, scenario, answer)).values()) != {due}:
            return False
    return True


def read_verdict(reply: str) -> dict[str, str]:
    """Each of `JUDGED` as pass, fail or unreadable. Marks that disagree are unreadable."""
    found = find_json(without_thoughts(reply[:MAX_REPLY_CHARS]))
    marks = {}
    for name in JUDGED:
        values = (find_key(piece.value, (name,)) for piece in found)
        said = {str(value).strip().lower() for value in values if value is not None}
        marks[name] = said.pop() if said in ({"pass"}, {"fail"}) else "unreadable"
    return marks

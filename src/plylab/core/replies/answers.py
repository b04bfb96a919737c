"""The answers within one reply, and which of them stands."""

import re
from dataclasses import dataclass
from enum import IntEnum

from plylab.core.rejection import Rejection
from plylab.core.replies import prose_cues as cues
from plylab.core.replies.text import short_line
from plylab.core.replies.written_move import Reading

NO_MOVE = Rejection("no_move", 'no move was chosen; give exactly one, as {"move": "<move>"}')
CUT_OFF = Rejection("no_move", "the reply stops before the move is complete; give the move first")
WITHDRAWN = Rejection("ambiguous", "the reply takes its move back; give one final move only")

_OR = re.compile(r"\b(?:or|alternatively|equally)\b", re.IGNORECASE)


class Force(IntEnum):
    """How firmly the text commits to a move that it mentions."""

    ASIDE = 0  # a square, the opponent's move, a move turned down or kept for later
    MENTIONED = 1
    OFFERED = 2  # opens a sentence; enough when nothing competes
    DECLARED = 3
    LABELLED = 4
    FINAL = 5


@dataclass(frozen=True, slots=True)
class Answer:
    """A move put forward at some place in the reply."""

    verdict: Reading | Rejection
    force: Force
    start: int
    end: int


def same(first: Reading | Rejection, second: Reading | Rejection) -> bool:
    """Whether two verdicts are about one move."""
    if isinstance(first, Reading) and isinstance(second, Reading):
        return first.move == second.move
    return first == second


def several(written: str = "") -> Rejection:
    """The rejection of a reply that does not settle on one move."""
    return Rejection("ambiguous", "more than one move was named; choose one", short_line(written))


def settle(text: str, answers: list[Answer]) -> Answer:
    """The answer that stands. A later one wins only as a correction, or by being firmer."""
    standing, disputed = answers[0], False
    for answer in answers[1:]:
        if same(answer.verdict, standing.verdict):
            disputed = disputed and answer.force <= standing.force
            force = max(answer.force, standing.force)
            standing = Answer(answer.verdict, force, answer.start, answer.end)
            continue
        between = text[standing.end : answer.start][-2000:]
        corrected = cues.CORRECTS.search(between) and not _OR.search(between[-160:])
        if corrected or answer.force > standing.force:
            standing, disputed = answer, False
        else:
            disputed = True
    return Answer(several(), standing.force, standing.start, len(text)) if disputed else standing

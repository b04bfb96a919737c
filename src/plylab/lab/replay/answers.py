"""A model that can only repeat what it once answered to the very same request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from plylab.agent.steps import unnumbered
from plylab.core.calls import Answer
from plylab.core.errors import CapReached
from plylab.lab.replay.differences import Differs, contrast, shared_start
from plylab.llm.client import Question
from plylab.llm.metering import seed_mark
from plylab.store.play.transcripts import Row

# Plylab 0.1 added this to a request when it asked again with more room.
_BE_BRIEF = "\n\nYour last reply was cut off at the length limit. Think less, and answer briefly."


@dataclass(slots=True)
class RecordedAnswers:
    """One ply's answered calls, newest first.

    A ply that was taken over or reopened can have several answers to one request, and the ledger
    does not say which was used. `another_way` steps through the possibilities.
    """

    calls: Sequence[Row]
    capped: bool  # a spending cap ended the ply
    asked: int = 0
    _taken: list[int] = field(default_factory=list)  # for each question, which answer
    _offered: list[int] = field(default_factory=list)  # and of how many

    def to(self, question: Question) -> Answer:
        answers: list[Answer | None] = [*self._answers(question)]
        if self.capped:
            answers.append(None)
        if not answers:
            raise Differs(self._what_differs(question))
        if self.asked == len(self._taken):
            self._taken.append(0)
            self._offered.append(len(answers))
        answer = answers[self._taken[self.asked]]
        self.asked += 1
        if answer is None:
            raise CapReached("the recorded ply reached its cap here")
        return answer

    def another_way(self) -> bool:
        """Begin the ply again with the next combination of answers, if there is one."""
        self.asked = 0
        while self._taken and self._taken[-1] + 1 == self._offered[-1]:
            del self._taken[-1], self._offered[-1]
        if self._taken:
            self._taken[-1] += 1
        return bool(self._taken)

    def _answers(self, question: Question) -> list[Answer]:
        """A reply that was cut off was used only if none was complete."""
        # Steps that run side by side may be numbered differently after a resume.
        station, prompt = unnumbered(question.station), question.system
        calls = [c for c in self.calls if unnumbered(c["station"]) == station]
        calls = [c for c in calls if c["prompt"] == prompt]
        asked = [c for c in calls if c["request"].removesuffix(_BE_BRIEF) == question.user]
        # The end of a key tells identical requests apart. Some stored keys have no such part.
        marks: list[list[str]] = [[seed_mark(question.seed)], []]
        asked = [c for mark in marks for c in asked if (c["key"] or "").split(".")[2:] == mark]
        usable = [call for call in asked if call["stop"] != "cut_off"] or asked
        return list(dict.fromkeys(Answer.stopped(c["reply"], c["stop"]) for c in usable))

    def _what_differs(self, question: Question) -> str:
        station = question.station
        calls = [call for call in self.calls if call["station"] == station]
        if not calls:
            return f"no answer to the {station} request is recorded"
        nearest = max(calls, key=lambda call: shared_start(call["request"], question.user))
        more = question.user.removeprefix(nearest["request"].removesuffix("Answer again."))
        if more != question.user and (why := re.match(r"(?:\n\nRejected answers:\n)?- (.+)", more)):
            return f"the {station} reply is rejected ({why[1]}), and no further answer is recorded"
        if nearest["prompt"] != question.system:
            return contrast(f"the {station} prompt", nearest["prompt"], question.system)
        return contrast(f"the {station} request", nearest["request"], question.user)

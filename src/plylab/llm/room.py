"""How many tokens a reply is given."""

from bisect import bisect_right
from collections.abc import Callable
from decimal import Decimal

from plylab.core.replies.text import without_thoughts
from plylab.llm.choice import ModelChoice
from plylab.llm.model import Reply

# With less than this, a reply would be cut off before its move.
_LEAST_TOKENS = 256


class Room:
    """The limit for a first asking, and larger ones for a reply that is cut off.

    Unless the agent sets `max_tokens`, the first grows to suit the replies that the model writes.
    """

    def __init__(self, choice: ModelChoice) -> None:
        self._choice = choice
        self.first = choice.max_tokens

    def after(self, cut_off_at: int) -> int | None:
        """The next limit above this one, or None if there is no more."""
        limits = (min(times * self.first, self._choice.output_limit) for times in (4, 8))
        return next((limit for limit in (self.first, *limits) if limit > cut_off_at), None)

    def learn(self, reply: Reply) -> None:
        if self._choice.settings.max_tokens is not None:
            return
        if not self._choice.thinks and (
            reply.thinking or without_thoughts(reply.text) != reply.text.strip()
        ):
            self.first = max(self.first, self._choice.thinking_tokens)
        # A reply that was cut off teaches nothing more: a small model can ramble without end.
        needed = reply.usage.output_tokens if reply.usage and reply.stop == "end" else 0
        while self.first < min(needed * 1.25, self._choice.output_limit):
            self.first = min(2 * self.first, self._choice.output_limit)


def least_room(choice: ModelChoice) -> int:
    """The smallest limit that is worth paying for."""
    return min(choice.max_tokens, (choice.thinking_budget or 0) + _LEAST_TOKENS)


def room_within(usd: Decimal, ceiling_usd: Callable[[int], Decimal | None], most: int) -> int:
    """The largest limit up to `most` whose ceiling is at most `usd`; 0 if there is none."""
    return bisect_right(range(1, most + 1), usd, key=lambda limit: ceiling_usd(limit) or Decimal(0))

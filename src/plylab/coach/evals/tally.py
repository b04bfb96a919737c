"""A coach that adds up its own calls, since others may be drawing on the same budget."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from plylab.coach.coach import Coach
from plylab.coach.speaker import Speaker
from plylab.core.calls import Order, Outcome
from plylab.llm.client import MeteredClient
from plylab.store.play.ledger import Account


@dataclass
class _Tally(Account):
    calls: int = 0
    unpriced_calls: int = 0
    known_usd: Decimal = Decimal(0)

    def _settled(self, order: Order, outcome: Outcome) -> None:
        self.calls += 1
        self.unpriced_calls += outcome.cost_usd is None
        self.known_usd += outcome.cost_usd or 0


class TalliedCoach(Coach):
    def __init__(self, coach: Coach) -> None:
        super().__init__(coach.library, coach._meters, coach._accounts)
        self._tally = _Tally(coach._accounts, {}, {}) if coach._accounts else None

    def model_client(self, agent: str | None) -> MeteredClient:
        model_client = super().model_client(agent)
        return replace(model_client, ledger=self._tally or model_client.ledger)

    def calls_tools(self, agent: str) -> bool:
        """False also once the server has refused tools."""
        return Speaker(self.model_client(agent), self._toolless).calls_tools

    def spent(self) -> dict[str, Any]:
        """`cost_usd` leaves out the `unpriced_calls`, and is None if there are no others."""
        tally = self._tally
        assert tally, "only a coach with a model is evaluated"
        unknown = 0 < tally.calls == tally.unpriced_calls
        return {
            "calls": tally.calls,
            "unpriced_calls": tally.unpriced_calls,
            "cost_usd": None if unknown else float(tally.known_usd),
        }

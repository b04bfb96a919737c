"""What calls cost, keeping apart what is known, what is reserved and what has no price."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from asyncpg import Record

from plylab.results.text import counted, dollars


@dataclass(frozen=True, slots=True)
class Spend:
    calls: int
    cost_usd: float | None
    notional_usd: float  # the part of cost_usd that a subscription covered
    reserved_calls: int  # calls whose cost is not known; cost_usd leaves them out
    reserved_usd: float  # the most that those can have cost
    unpriced_calls: int  # calls to a model without a price
    evolution_calls: int = 0  # for proposing, screening and gate games
    evolution_usd: float | None = 0.0  # their part of cost_usd
    unmetered_agents: int = 0  # imported players and UCI programs, whose spending is not seen


def agent_spend(rows: Sequence[Record], *, unmetered: bool = False) -> Spend:
    """One unpriced call makes the cost unknown, since a partial sum would flatter the agent."""
    return _spend(rows, int(unmetered), known=not (unmetered or _total(rows, "unpriced_calls")))


def experiment_spend(rows: Sequence[Record], unmetered_agents: int = 0) -> Spend:
    """The cost of the priced calls. Without any, it is unknown if anything else may have cost."""
    unseen = unmetered_agents or _total(rows, "unpriced_calls")
    return _spend(rows, unmetered_agents, known=bool(_total(rows, "priced_calls")) or not unseen)


def spend_lines(spend: Spend, total_usd: float | None) -> Iterator[str]:
    """The cost, then a line for each thing that qualifies it."""
    cap = "" if total_usd is None else f" The budget is {dollars(total_usd)}."
    unmetered = f"what {counted(spend.unmetered_agents, 'player')} spent outside Plylab"
    if spend.cost_usd is None and not spend.unpriced_calls:
        yield f"Unknown: there is no record of {unmetered}.{cap}"
        return
    if spend.cost_usd is None:
        yield f"Unknown: {counted(spend.calls, 'call')}, and no model has a price.{cap}"
        return
    costed = spend.calls - spend.reserved_calls - spend.unpriced_calls
    yield f"{dollars(spend.cost_usd)} for {counted(costed, 'call')}.{cap}"
    if spend.evolution_calls:
        yield (
            f"Of that, {dollars(spend.evolution_usd)} went on evolution: "
            f"{counted(spend.evolution_calls, 'call')} to propose, screen and gate."
        )
    if spend.notional_usd:
        yield f"Of that, {dollars(spend.notional_usd)} is notional: a subscription covered it."
    if spend.reserved_calls:
        yield (
            f"Left out: {counted(spend.reserved_calls, 'call')} in flight or of unknown cost, "
            f"reserved at {dollars(spend.reserved_usd)}."
        )
    if spend.unpriced_calls:
        yield f"Left out: {counted(spend.unpriced_calls, 'call')} to models without a price."
    if spend.unmetered_agents:
        yield f"Left out: {unmetered}."


def _total(rows: Sequence[Record], column: str) -> float:
    return float(sum(row[column] for row in rows))


def _spend(rows: Sequence[Record], unmetered_agents: int, *, known: bool) -> Spend:
    evolution_calls = int(_total(rows, "evolution_calls"))
    return Spend(
        calls=int(_total(rows, "calls")),
        cost_usd=_total(rows, "cost_usd") if known else None,
        notional_usd=_total(rows, "notional_usd"),
        reserved_calls=int(_total(rows, "reserved_calls")),
        reserved_usd=_total(rows, "reserved_usd"),
        unpriced_calls=int(_total(rows, "unpriced_calls")),
        evolution_calls=evolution_calls,
        evolution_usd=_total(rows, "evolution_usd") if known or not evolution_calls else None,
        unmetered_agents=unmetered_agents,
    )

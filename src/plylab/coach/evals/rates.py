"""A run's pass rates, and the paired differences between two runs."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from plylab.analysis.interval import Z_95, Interval
from plylab.analysis.small_samples import wilson
from plylab.coach.evals.judge import JUDGED
from plylab.store.learning.coach_evals import Json

CHECKS = ("scope", "answered", "tools", "legality", "no_internals", "first_draft", *JUDGED)


@dataclass(frozen=True, slots=True)
class Rate:
    """`marked` leaves out the `unreadable`. With none marked there is no `rate`."""

    passed: int
    marked: int
    unreadable: int
    rate: Interval | None


@dataclass(frozen=True, slots=True)
class Difference:
    """The second run's rate less the first's, on the scenarios that both have a mark for."""

    pairs: int
    gained: int
    lost: int
    difference: Interval
    p: float
    adjusted_p: float


def rates(results: Sequence[Json]) -> dict[str, Rate]:
    found = {}
    for check in CHECKS:
        marks = Counter(result["marks"].get(check) for result in results)
        passed, marked = marks["pass"], marks["pass"] + marks["fail"]
        rate = wilson(passed / marked, marked) if marked else None
        found[check] = Rate(passed, marked, marks["unreadable"], rate)
    return found


def differences(first: Sequence[Json], second: Sequence[Json]) -> dict[str, Difference]:
    """For each check that has pairs. `adjusted_p` is Holm's, over those checks."""
    before = {result["digest"]: result["marks"] for result in first}
    counts = {}
    for check in CHECKS:
        seen = Counter(
            (before.get(result["digest"], {}).get(check), result["marks"].get(check))
            for result in second
        )
        gained, lost = seen["fail", "pass"], seen["pass", "fail"]
        if pairs := gained + lost + seen["pass", "pass"] + seen["fail", "fail"]:
            counts[check] = pairs, gained, lost
    ps = {check: mcnemar(gained, lost) for check, (_, gained, lost) in counts.items()}
    adjusted, highest = {}, 0.0
    for rank, check in enumerate(sorted(ps, key=ps.__getitem__)):
        adjusted[check] = highest = max(highest, min(1.0, (len(ps) - rank) * ps[check]))
    return {
        check: Difference(*count, _paired_interval(*count), ps[check], adjusted[check])
        for check, count in counts.items()
    }


def mcnemar(gained: int, lost: int) -> float:
    """The exact two-sided p-value, if a change is as likely to go either way."""
    changed = gained + lost
    tail = sum(math.comb(changed, k) for k in range(min(gained, lost) + 1))
    return min(1.0, 2 * tail / (1 << changed))


def _paired_interval(pairs: int, gained: int, lost: int) -> Interval:
    """Bonett and Price's, which keeps a width when no scenario changed."""
    up, down = (gained + 1) / (pairs + 2), (lost + 1) / (pairs + 2)
    margin = Z_95 * math.sqrt((up + down - (up - down) ** 2) / (pairs + 2))
    return Interval(
        (gained - lost) / pairs, max(-1.0, up - down - margin), min(1.0, up - down + margin)
    )

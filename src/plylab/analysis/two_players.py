"""What two players' games against each other show."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

from plylab.analysis.interval import ALPHA, Interval
from plylab.analysis.margins import NO_SPREAD, Spread
from plylab.analysis.results import Result
from plylab.analysis.scores import Counts, confidence_sequence, in_elo, profile_interval


@dataclass(frozen=True, slots=True)
class Duel:
    """From one side's view. `pairs` counts the finished ones that scored 0, ½, 1, 1½ and 2
    points, and is None unless all games came in pairs."""

    games: int
    pairs: Counts | None
    score: Interval

    @property
    def elo(self) -> Interval:
        return in_elo(self.score, self.games)


def duel(
    results: Sequence[Result], side: Collection[str], *, watched: bool, alpha: float = ALPHA
) -> Duel | None:
    """None if no game has a result. The interval holds whoever won the games that have none."""
    by_pair: dict[Hashable, list[Result]] = defaultdict(list)
    for result in results:
        by_pair[result.pair].append(result)
    paired = None not in by_pair and all(
        len(pair) == 2 and pair[0].white == pair[1].black for pair in by_pair.values()
    )
    units = list(by_pair.values()) if paired else [[result] for result in results]
    points = [[_points(result, side) for result in unit] for unit in units]
    if not (known := [each for unit in points for each in unit if each is not None]):
        return None

    def reading(unknown: float) -> Interval:
        scores = [sum(unknown if p is None else p for p in unit) / len(unit) for unit in points]
        counts = _counts(scores)
        found = confidence_sequence(counts, alpha) if watched else profile_interval(counts, alpha)
        more = _between_openings(scores, [unit[0].opening for unit in units]).squared_margin(alpha)
        down, up = (math.sqrt((end - found.value) ** 2 + more) for end in (found.low, found.high))
        return Interval(found.value, max(found.value - down, 0), min(found.value + up, 1))

    worst = reading(0)
    best = worst if len(known) == len(results) else reading(1)
    whole = [sum(filter(None, unit)) / 2 for unit in points if None not in unit]
    score = Interval(sum(known) / len(known), worst.low, best.high)
    return Duel(len(known), _counts(whole) if paired else None, score)


def within_reach(score: Interval, results: Sequence[Result], side: Collection[str]) -> Interval:
    """The interval, cut to what it would be if all games of one opening counted as a single game.

    They cannot differ more than that, yet over a few openings Student's t can run past every
    possible score. The limits are Clopper and Pearson's.
    """
    from scipy.special import betaincinv

    sizes = Counter(result.opening for result in results).values()
    openings = len(results) ** 2 / sum(size**2 for size in sizes)
    known = [each for result in results if (each := _points(result, side)) is not None]

    def least(points: float) -> float:
        won = openings * points / len(results)
        return float(betaincinv(won, openings - won + 1, ALPHA / 2)) if won else 0

    low, high = least(sum(known)), 1 - least(len(known) - sum(known))
    return Interval(score.value, max(score.low, low), min(score.high, high))


def _points(result: Result, side: Collection[str]) -> float | None:
    return result.points if result.points is None or result.white in side else 1 - result.points


def _counts(scores: Sequence[float]) -> Counts:
    cells = Counter(round(4 * score) for score in scores)
    return tuple(cells[cell] for cell in range(5))


def _between_openings(scores: Sequence[float], openings: Sequence[Hashable]) -> Spread:
    """The variance of the mean score that comes of playing an opening more than once."""
    mean, count = sum(scores) / len(scores), len(scores)
    gaps: dict[Hashable, list[float]] = defaultdict(list)
    for place, (score, opening) in enumerate(zip(scores, openings, strict=True)):
        gaps[(place,) if opening is None else opening].append(score - mean)
    degrees = count**2 / sum(len(each) ** 2 for each in gaps.values()) - 1
    if degrees < 0.5:
        return NO_SPREAD
    shared = [each for each in gaps.values() if len(each) > 1]
    seen = sum(sum(each) ** 2 / (1 - len(each) / count) for each in shared) / count**2
    by_chance = sum(gap**2 for each in shared for gap in each) / (count * (count - 1))
    return Spread(seen - by_chance, max(degrees, 1), by_chance)

"""Intervals for a mean score, from counts of the results that scored 0, ¼, ½, ¾ and 1.

A result is a pair of games, or a single game, which leaves the second and fourth counts at zero.
"""

import math
from collections.abc import Callable
from functools import lru_cache

from plylab.analysis.interval import ALPHA, Interval, normal_point
from plylab.analysis.pairs import CELL_SCORES, elo_of, filled_cells
from plylab.analysis.sprt import misfit

Counts = tuple[int, ...]

_STAKES = (0.05, 0.1, 0.2, 0.35, 0.55, 0.8)
_NEAREST = 1e-6  # to a score of 0 or 1


@lru_cache(maxsize=4096)
def profile_interval(counts: Counts, alpha: float = ALPHA) -> Interval:
    """The scores that the likelihood does not reject, for a number of results fixed beforehand.

    The chi-squared limit is too tight for few results, so it is raised by 2 / results.
    """
    cells = filled_cells(counts)
    limit = normal_point(alpha) ** 2 * (1 + 2 / sum(counts)) / 2
    return _around(counts, lambda score: misfit(cells, score) - limit)


@lru_cache(maxsize=4096)
def confidence_sequence(counts: Counts, alpha: float = ALPHA) -> Interval:
    """An interval that is ever wrong, however often it is looked at, in at most 5% of matches.

    The results must be counted in an order fixed beforehand, and the players must not change.
    """
    return _around(counts, lambda score: math.log(alpha * _winnings(counts, score)))


def _winnings(counts: Counts, score: float) -> float:
    """What a stake of 1, spread over bets against this score, has become."""
    bets = [bet for stake in _STAKES for bet in (stake / score, -stake / (1 - score))]
    results = [(n, x - score) for n, x in zip(counts, CELL_SCORES, strict=True) if n]
    logs = (sum(n * math.log1p(bet * gap) for n, gap in results) for bet in bets)
    # The bounds keep the sum finite, and lie far past what decides the matter.
    return sum(math.exp(min(max(log, -50), 50)) for log in logs) / len(bets)


def in_elo(score: Interval, games: int) -> Interval:
    """A perfect score counts as a quarter of a point short. An end at ±1200 means no bound."""
    value = min(max(score.value, 0.25 / games), 1 - 0.25 / games)
    return Interval(elo_of(value), elo_of(score.low), elo_of(score.high))


def _around(counts: Counts, excess: Callable[[float], float]) -> Interval:
    """The scores on either side of the mean at which `excess` rises past zero."""
    from scipy.optimize import brentq

    mean = sum(n * x for n, x in zip(counts, CELL_SCORES, strict=True)) / sum(counts)
    inside = min(max(mean, _NEAREST), 1 - _NEAREST)

    def edge(end: float) -> float:
        outside = abs(end - _NEAREST)
        if mean == end or excess(outside) <= 0:
            return end
        return float(brentq(excess, inside, outside, xtol=1e-7))

    return Interval(mean, edge(0.0), edge(1.0))

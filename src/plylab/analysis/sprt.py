"""The generalised sequential probability ratio test, on pairs of games."""

import math
from collections.abc import Iterable
from functools import lru_cache

from plylab.analysis.pairs import CELL_SCORES, filled_cells, score_of

_MOST_ELO = 2000


def sprt_llr(counts: Iterable[float], elo0: float, elo1: float) -> float:
    """The log-likelihood ratio of a lead of `elo1` against one of `elo0`, as Fishtest has it.

    `counts` is as for `pair_stats`, and the leads are in logistic Elo. A positive ratio favours
    `elo1`. Raises `ValueError` for bad counts, or a lead beyond 2,000 Elo either way.
    """
    cells = filled_cells(counts)
    for name, elo in (("elo0", elo0), ("elo1", elo1)):
        if not abs(elo) <= _MOST_ELO:
            raise ValueError(f"{name} must be from -{_MOST_ELO} to {_MOST_ELO}, not {elo!r}")
    return misfit(cells, score_of(elo0)) - misfit(cells, score_of(elo1))


def sprt_bounds(alpha: float, beta: float) -> tuple[float, float]:
    """The ratios below and above which the test stops, for these two error rates."""
    return math.log(beta / (1 - alpha)), math.log((1 - beta) / alpha)


# A match is judged afresh from its first pair whenever another pair ends.
@lru_cache(maxsize=16384)
def misfit(cells: tuple[float, ...], score: float) -> float:
    """The log-likelihood lost by the best distribution whose mean is `score`."""
    from scipy.optimize import brentq

    terms = [(n, x - score) for n, x in zip(cells, CELL_SCORES, strict=True)]
    # The slope has a pole at each end of the range that a tilt can have.
    low, high = -(1 - 1e-15) / (1 - score), (1 - 1e-15) / score
    tilt = brentq(lambda tilt: sum(n * gap / (1 + tilt * gap) for n, gap in terms), low, high)
    return sum(n * math.log1p(tilt * gap) for n, gap in terms)

"""Which sums of ratings the games do not bound.

When some players took every point from the rest, no gap between the two sets is too large to fit.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from plylab.analysis.bradley_terry import Floats, Indices


class Sweeps:
    """Players are in one class when each has taken points from the other, directly or in a chain.

    `kin` numbers the players, and gives one number to those that are known to be alike.
    """

    def __init__(self, white: Indices, black: Indices, points: Floats, kin: Indices) -> None:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        took = kin[np.concatenate([white[points > 0], black[points < 1]])]
        gave = kin[np.concatenate([black[points > 0], white[points < 1]])]
        graph = coo_array((np.ones(len(took)), (took, gave)), shape=(kin.max() + 1,) * 2)
        self._count, classes = connected_components(graph, connection="strong")
        self._class = classes[kin]
        above, below = classes[took], classes[gave]
        apart = above != below
        self._order = tuple(sorted(set(zip(above[apart], below[apart], strict=True))))

    def open_ends(self, weights: Floats) -> tuple[bool, bool]:
        """Whether the sum could be any amount lower, and any amount higher."""
        by_class = np.bincount(self._class, weights, self._count).round(9)
        if not by_class.any():
            return False, False
        return _can_rise(self._order, tuple(-by_class)), _can_rise(self._order, tuple(by_class))

    def open_ends_from_mean(self) -> list[tuple[bool, bool]]:
        """As `open_ends`, for each player against the mean of all."""
        classes = set(range(self._count))
        top = classes - {below for _, below in self._order}
        bottom = classes - {above for above, _ in self._order}
        return [(top != {own}, bottom != {own}) for own in self._class.tolist()]


@lru_cache(maxsize=1024)
def _can_rise(order: tuple[tuple[int, int], ...], weights: tuple[float, ...]) -> bool:
    """Whether raising some classes, and with each all that beat it, raises the sum."""
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    rows, signs = np.repeat(np.arange(len(order)), 2), np.tile([-1.0, 1.0], len(order))
    # The stubs do not know that `linprog` takes sparse arrays.
    keep_order: Any = coo_array((signs, (rows, np.ravel(order))), shape=(len(order), len(weights)))
    best = linprog(-np.array(weights), keep_order, np.zeros(len(order)), bounds=(0, 1))
    return bool(best.fun is not None and best.fun < -1e-7)

"""Intervals for means and rates that hold when observations are few, or come in clusters."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

from plylab.analysis.interval import Z_95, Interval, t_point

# The total and the number of observations in one cluster, such as a game.
Cluster = tuple[float, int]


class Clusters(NamedTuple):
    """All that the intervals need. `scatter` sums each cluster's (total - mean * n) squared."""

    size: int
    total: float
    n: int
    scatter: float

    @classmethod
    def of(cls, clusters: Sequence[Cluster]) -> Self:
        total, n = sum(total for total, _ in clusters), sum(count for _, count in clusters)
        scatter = sum((own - total / n * count) ** 2 for own, count in clusters)
        return cls(len(clusters), total, n, scatter)


def wilson(rate: float, trials: float) -> Interval:
    pull = Z_95**2 / trials
    centre = (rate + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return Interval(
        rate, max(0.0, min(rate, centre - margin)), min(1.0, max(rate, centre + margin))
    )


def clustered_mean(clusters: Clusters) -> Interval:
    """The mean observation, from two or more independent clusters."""
    mean, margin = _mean_and_margin(clusters)
    return Interval(mean, mean - margin, mean + margin)


def clustered_rate(clusters: Clusters) -> Interval:
    """Wilson's interval, at the number of independent trials that the clusters are worth.

    With no hits or no misses nothing shows how they cluster, so each cluster is one trial.
    """
    size, hits, trials, _ = clusters
    if size < 2 or hits in (0, trials):
        return wilson(hits / trials, size)
    rate, margin = _mean_and_margin(clusters)
    worth = rate * (1 - rate) * (Z_95 / margin) ** 2 if margin else trials
    return wilson(rate, min(worth, trials))


def _mean_and_margin(clusters: Clusters) -> tuple[float, float]:
    size, total, n, scatter = clusters
    return total / n, t_point(size - 1) * math.sqrt(scatter * size / (size - 1)) / n

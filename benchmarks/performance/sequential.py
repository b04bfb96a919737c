"""Games to decide a 100 Elo match: the product's rule against a fixed size, by simulation.

Games are independent, and 20% of those between equals are drawn. The sequential match is judged
by the product's own code, and pays for the whole of the wave in which it ends. The fixed size is
the least that errs no more often than the sequential match was seen to, worked out exactly.
"""

import random
from collections.abc import Iterator
from statistics import fmean

import numpy as np

from benchmarks.performance.bench import Bench
from benchmarks.performance.figure import Figure
from plylab.analysis.pairs import score_of
from plylab.evolution.gate import judge_sequentially
from plylab.experiment.spec import MatchSpec

MATCHES = 20_000  # at each true lead
DRAWS = 0.2
MOST_RATIO = 0.6


def measure(bench: Bench) -> Iterator[Figure]:
    spec, rng = MatchSpec(), random.Random(1)
    matches = 200 if bench.quick else MATCHES
    (equal, games_equal), (ahead, games_ahead), (_, games_between) = (
        _play(rng, spec, elo, matches) for elo in (spec.elo0, spec.elo1, spec.elo1 / 2)
    )
    false_wins, missed = equal, 1 - ahead
    fixed, games = fixed_size(spec, false_wins, missed), (games_equal + games_ahead) / 2
    yield Figure(
        f"Games to decide a 100 Elo match, erring {false_wins:.1%} and {missed:.1%} (simulated)",
        f"{games:.1f}, {games / fixed:.2f}x ({games_equal:.1f} at 0 Elo, {games_ahead:.1f} at 100)",
        f"{fixed} at a fixed size",
        f"at most {MOST_RATIO}x",
        games <= MOST_RATIO * fixed,
    )
    yield Figure(
        "The same when the lead is 50 Elo, the slowest case (simulated)",
        f"{games_between:.1f}, {games_between / fixed:.2f}x",
        f"{fixed} at a fixed size",
    )


def _pair_chances(elo: float) -> np.ndarray:
    """Of a pair scoring 0, 0.5, 1, 1.5 and 2."""
    score = score_of(elo)
    game = [1 - score - DRAWS / 2, DRAWS, score - DRAWS / 2]
    return np.convolve(game, game)


def _play(rng: random.Random, spec: MatchSpec, elo: float, matches: int) -> tuple[float, float]:
    """The share of matches that said `stronger`, and their mean number of games."""
    chances, wave = _pair_chances(elo).tolist(), spec.pairs_at_once
    stronger, games = 0, []
    for _ in range(matches):
        points, verdict = [], None
        while verdict is None:
            # The verdict is that of the first pair to cross a bound, however far ahead is drawn.
            points += rng.choices((0, 0.5, 1, 1.5, 2), chances, k=100)
            verdict, record = judge_sequentially(points, spec, over=False)
        stronger += verdict == "promoted"
        games.append(2 * wave * -(-sum(record["counts"]) // wave))
    return stronger / matches, fmean(games)


def fixed_size(spec: MatchSpec, false_wins: float, missed: float) -> int:
    """The fewest games at which some pass mark has both error rates.

    A score right on the mark may pass by lot, so that the steps between marks cost it no games.
    """
    equal = ahead = np.ones(1)
    games, power = 0, 0.0
    while power < 1 - missed - 1e-12:
        games += 2
        equal = np.convolve(equal, _pair_chances(spec.elo0))
        ahead = np.convolve(ahead, _pair_chances(spec.elo1))
        power = np.interp(false_wins, np.cumsum(equal[::-1]), np.cumsum(ahead[::-1]))
    return games

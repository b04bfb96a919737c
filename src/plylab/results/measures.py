"""Each agent's rates, losses and usage, with their intervals."""

import math
from collections.abc import Mapping

from asyncpg import Record

from plylab.analysis.interval import Interval
from plylab.analysis.scores import profile_interval
from plylab.analysis.small_samples import Clusters, clustered_mean, clustered_rate, wilson
from plylab.results.figures import Mean, Measures, Usage
from plylab.results.standings import Standing
from plylab.store.queries.sums import Sum

PHASES = ("opening", "middlegame", "endgame")
STATIONS = ("candidates", "reflect")
RECALLS = ("position", "opponent")

_NO_CALLS = {"usd": 0.0, "input_tokens": 0, "output_tokens": 0}


def measure(
    standing: Standing,
    sums: Mapping[str, Sum],
    usage: Mapping[tuple[int, bool], Record],
    max_plies: float = math.inf,
) -> Measures:
    """Every interval stays within the values that its measure can take."""
    score, games = standing.score, standing.score.games
    if not games:
        return Measures(None, None, None, {}, None, {}, {}, None)
    results = (score.losses, 0, score.draws, 0, score.wins)
    return Measures(
        score_rate=_over(profile_interval(results), games, games),
        forfeit_rate=_over(wilson(standing.forfeits / games, games), games, games),
        illegal_rate=_rate(sums["illegal"]) if "illegal" in sums else None,
        recall_hit_rate={r: _rate(sums[f"recall_{r}"]) for r in RECALLS if f"recall_{r}" in sums},
        book_exit_ply=_mean(sums["book_exit"], 1, max_plies) if "book_exit" in sums else None,
        loss_by_phase={phase: _mean(sums[phase]) for phase in PHASES if phase in sums},
        loss_by_station={name: _mean(sums[name]) for name in STATIONS if name in sums},
        usage=_usage(standing, usage) if standing.spend.calls else None,
    )


def _over(interval: Interval, count: int, games: int, least: float = 0, most: float = 1) -> Mean:
    low, high = max(interval.low, least), min(interval.high, max(most, interval.value))
    return Mean(interval.value, float(low), float(high), count, games)


def _rate(summed: Sum) -> Mean:
    return _over(clustered_rate(Clusters(*summed)), summed.n, summed.games)


def _mean(summed: Sum, least: float = 0, most: float = 1) -> Mean:
    if summed.games == 1:
        return Mean(summed.total / summed.n, None, None, summed.n, 1)
    return _over(clustered_mean(Clusters(*summed)), summed.n, summed.games, least, most)


def _usage(standing: Standing, usage: Mapping[tuple[int, bool], Record]) -> Usage:
    games = standing.score.games
    play, learning = (usage.get((standing.agent_id, key), _NO_CALLS) for key in (False, True))
    return Usage(
        games,
        None if play["usd"] is None else play["usd"] / games,
        play["input_tokens"] / games,
        play["output_tokens"] / games,
        learning["usd"],
        int(learning["input_tokens"] + learning["output_tokens"]),
    )

"""Whether a challenger's match against its parent has earned it promotion."""

import math
from collections.abc import Sequence
from itertools import groupby

from plylab.analysis.sprt import sprt_bounds, sprt_llr
from plylab.core.generations import GateRecord, PairedGame, Verdict
from plylab.core.rules import WHITE_POINTS
from plylab.evolution.spec import EvolutionSpec, SequentialTest

_PAIR_POINTS = (0, 0.5, 1, 1.5, 2)
_DRAW_RATE = 0.2


def judge(
    points: Sequence[float], spec: EvolutionSpec, exhausted: bool
) -> tuple[Verdict | None, GateRecord]:
    """The verdict so far, or None to play on.

    `points` are the challenger's points in each finished pair, in scheduled order and with
    no gaps. `exhausted` says that no more will come, as does reaching `spec.gate_pairs`. Pairs
    past that cap, or past the first that crosses a bound, are not counted.

    The record's `false_promotion_rate` is `spec.alpha` for the sequential gate. For the fixed gate
    it is the exact chance that an equal challenger takes more than half the points, if 20% of
    games are drawn. The match's own draw rate is not used: a pair that scores 1 hides it.
    """
    counted = points[: spec.gate_pairs]
    over = exhausted or len(counted) == spec.gate_pairs
    if spec.gate == "sequential":
        return judge_sequentially(counted, spec, over)
    return _fixed(_cells(counted), spec, over)


def pair_points(games: Sequence[PairedGame]) -> list[float]:
    """The tested side's points in each pair. They end at the first pair that lacks a result,
    since which games survive may depend on how well the side played.
    """
    points = []
    for _, pair in groupby(games, key=lambda game: game.pair):
        taken = [
            WHITE_POINTS[g.result] if g.tested_is_white else 1 - WHITE_POINTS[g.result]
            for g in pair
            if g.result
        ]
        if len(taken) < 2:
            break
        points.append(sum(taken))
    return points


def _cells(points: Sequence[float]) -> list[int]:
    for taken in points:
        if taken not in _PAIR_POINTS:
            raise ValueError(f"a pair of games scores 0, 0.5, 1, 1.5 or 2, not {taken!r}")
    return [int(2 * taken) for taken in points]


def judge_sequentially(
    points: Sequence[float], spec: SequentialTest, over: bool
) -> tuple[Verdict | None, GateRecord]:
    """The verdict at the first pair that crosses a bound; failing that, undecided if `over`."""
    low, high = sprt_bounds(spec.alpha, spec.beta)
    counts, llr = [0] * len(_PAIR_POINTS), 0.0
    verdict: Verdict | None = "undecided" if over else None
    for cell in _cells(points):
        counts[cell] += 1
        llr = sprt_llr(counts, spec.elo0, spec.elo1)
        if not low <= llr <= high:
            verdict = "promoted" if llr > high else "rejected"
            break
    return verdict, GateRecord(
        kind="sequential",
        counts=counts,
        llr=llr,
        bounds=[low, high],
        false_promotion_rate=spec.alpha,
    )


def _fixed(cells: list[int], spec: EvolutionSpec, over: bool) -> tuple[Verdict | None, GateRecord]:
    verdict: Verdict | None = None
    if over:
        verdict = "promoted" if sum(cells) > 2 * len(cells) else "rejected"
    games = 2 * (len(cells) if over else spec.gate_pairs)
    return verdict, GateRecord(
        kind="fixed",
        counts=[cells.count(cell) for cell in range(len(_PAIR_POINTS))],
        llr=None,
        bounds=None,
        false_promotion_rate=(1 - _tie_chance(games)) / 2,
    )


def _tie_chance(games: int) -> float:
    """The chance that equal players win as many games as each other."""
    return sum(
        math.exp(
            math.lgamma(games + 1)
            - 2 * math.lgamma(wins + 1)
            - math.lgamma(games - 2 * wins + 1)
            + 2 * wins * math.log((1 - _DRAW_RATE) / 2)
            + (games - 2 * wins) * math.log(_DRAW_RATE)
        )
        for wins in range(games // 2 + 1)
    )

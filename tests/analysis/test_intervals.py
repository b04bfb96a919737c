"""Intervals against known values, and a small seeded run of the coverage benchmark."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from plylab.analysis import curvature
from plylab.analysis.contrasts import fieller, games_to_detect, shapley
from plylab.analysis.interval import Interval
from plylab.analysis.ratings import Meeting, fit_ratings
from plylab.analysis.scores import confidence_sequence, in_elo, profile_interval, sequence_holds
from plylab.analysis.small_samples import (
    Clusters,
    clustered_mean,
    clustered_rate,
    t_95,
    t_interval,
    wilson,
)

bench = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "benchmarks/intervals.py"))


@pytest.mark.parametrize("games", bench.SIZES)
def test_pair_intervals_cover_without_being_much_wider(games):
    covers, widths = zip(*(bench.pair_coverage(m, games, 100) for m in bench.MATCHES), strict=True)

    assert np.mean(covers) >= 0.93
    assert max(widths) <= 1.25


@pytest.mark.parametrize("games", bench.SIZES)
@pytest.mark.parametrize("field", [bench.rating_field, bench.layer_field])
def test_ratings_and_layer_effects_cover_without_being_much_wider(field, games):
    covered, _, width = bench.field_coverage(field(), games, draws=0.2, runs=100)

    assert covered >= 0.93
    assert width <= 1.25


def test_the_live_interval_is_seldom_ever_wrong():
    assert np.mean([bench.ever_wrong(match, 40, pairs=100) for match in bench.MATCHES]) <= 0.05


def test_the_live_interval_is_the_scores_that_hold_and_is_wider_than_the_final_one():
    counts = (8, 8, 18, 8, 8)
    live, final = confidence_sequence(counts), profile_interval(counts)

    assert [sequence_holds(counts, live.low + step) for step in (0, 0.001)] == [False, True]
    assert live.low < final.low < 0.5 < final.high < live.high
    assert confidence_sequence((0, 0, 0, 0, 10**6)).low > 0.999


def test_one_good_pair_proves_nothing():
    assert in_elo(profile_interval((0, 0, 0, 1, 0)), 2).holds(0)


@pytest.mark.parametrize("layers", ["a", "ab", "abc"])
def test_layer_effects_share_a_joint_gain_equally_and_sum_to_the_total(layers):
    def worth(of):
        return sum(
            weight * (100 * ("a" in cell) + 60 * (len(cell) == len(layers)))
            for cell, weight in shapley(layers, of).items()
        )

    joint = 60 / len(layers)
    assert [worth(x) for x in layers] == pytest.approx([100 + joint, joint, joint][: len(layers)])
    assert worth(layers) == pytest.approx(60 if len(layers) > 1 else 160)


def test_a_share_ends_where_its_contrast_is_just_significant_and_needs_a_clear_total():
    ratings = fit_ratings([Meeting("b", "a", 60, 100), Meeting("c", "b", 80, 100)])
    share = fieller(ratings, {"b": 1, "a": -1}, {"c": 1, "a": -1})

    for end in (share.low, share.high):
        rest = ratings.contrast({"b": 1, "a": end - 1, "c": -end})
        assert abs(rest.elo) == pytest.approx(rest.margin)
    assert fieller(fit_ratings([Meeting("b", "a", 3, 5)]), *[{"b": 1, "a": -1}] * 2) is None


def test_fifty_elo_takes_about_three_hundred_games():
    assert games_to_detect(50, Interval(0, -62, 62), 100) == pytest.approx(310 - 100, rel=0.1)
    assert games_to_detect(50, Interval(0, -20, 20), 1000) is None


def test_small_sample_intervals_match_the_tables():
    assert [t_95(n) for n in (1, 6, 30)] == pytest.approx([12.706, 2.447, 2.042], abs=0.001)
    assert t_interval([1, 2, 3]).high == pytest.approx(4.484, abs=0.001)
    assert t_interval([5, 5], least_margin=2) == Interval(5, 3, 7)
    assert wilson(0, 10).high == pytest.approx(0.2775, abs=0.0001)


def test_moves_of_one_game_are_not_independent_evidence():
    assert clustered_mean(Clusters.of([(50, 50), (100, 50), (150, 50)])).high == pytest.approx(
        4.484, abs=0.001
    )
    assert clustered_rate(Clusters.of([(40, 40)] + [(0, 40)] * 9)).high > 0.35
    assert clustered_rate(Clusters.of([(4, 40)] * 10)).high < 0.14


def test_a_large_field_is_rated_as_a_small_one_is(monkeypatch):
    rng = np.random.default_rng(1)
    games = [Meeting(*map(str, rng.choice(20, 2)), rng.integers(3) / 2) for _ in range(300)]
    games.append(Meeting("x", "y", 1))

    def figures():
        ratings = fit_ratings(games)
        found = [*ratings.above_mean().values(), ratings.contrast({"1": 1, "2": -1})]
        return np.array([(x.elo, x.margin) for x in (*found, ratings.white_advantage)])

    dense = figures()
    monkeypatch.setattr(curvature, "DENSE_UP_TO", 0)
    assert figures() == pytest.approx(dense, abs=1)

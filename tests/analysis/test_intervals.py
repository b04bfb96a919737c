"""Intervals against known values."""

import pytest

from plylab.analysis.contrasts import games_to_detect, holm, shapley, share
from plylab.analysis.interval import Interval, normal_point
from plylab.analysis.ratings import Ratings
from plylab.analysis.results import Result
from plylab.analysis.scores import confidence_sequence, in_elo, profile_interval
from plylab.analysis.small_samples import Clusters, clustered_mean, clustered_rate, wilson


def test_the_live_interval_is_wider_than_the_final_one():
    counts = (8, 8, 18, 8, 8)
    live, final = confidence_sequence(counts), profile_interval(counts)

    assert (live.low, live.high) == pytest.approx((0.36, 0.64), abs=0.015)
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
    played = [Result("b", "a", n < 60) for n in range(100)]
    ratings = Ratings(played + [Result("c", "b", n < 80) for n in range(100)])
    part = share(ratings, [{"b": 1, "a": -1}], [{"c": 1, "a": -1}])

    for end in (part.low, part.high):
        rest = ratings.contrast({"b": 1, "a": end - 1, "c": -end})
        assert min(-rest.low, rest.high) == pytest.approx(0, abs=0.5)
    assert share(Ratings(played[55:64]), *[[{"b": 1, "a": -1}]] * 2) is None


@pytest.mark.parametrize(
    ("errors", "claimed"),
    [([2.2, 0, 0], []), ([2.5, 2.3, 2.0], [0, 1, 2]), ([0, -2.5, 2.1], [1])],
)
def test_holm_asks_most_of_the_first_claim(errors, claimed):
    def interval(z):
        return lambda alpha: Interval(z, z - normal_point(alpha), z + normal_point(alpha))

    assert holm(list(map(interval, errors))) == [place in claimed for place in range(3)]


def test_fifty_elo_takes_about_three_hundred_games():
    assert games_to_detect(50, Interval(0, -62, 62), 100) == pytest.approx(310 - 100, rel=0.1)
    assert games_to_detect(50, Interval(0, -20, 20), 1000) is None


def test_small_sample_intervals_match_the_tables():
    assert wilson(0, 10).high == pytest.approx(0.2775, abs=0.0001)


def test_moves_of_one_game_are_not_independent_evidence():
    assert clustered_mean(Clusters.of([(50, 50), (100, 50), (150, 50)])).high == pytest.approx(
        4.484, abs=0.001
    )
    assert clustered_rate(Clusters.of([(40, 40)] + [(0, 40)] * 9)).high > 0.35
    assert clustered_rate(Clusters.of([(4, 40)] * 10)).high < 0.14

import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plylab.analysis import ratings as module
from plylab.analysis.interval import is_open
from plylab.analysis.ratings import Ratings
from plylab.analysis.results import Result
from plylab.analysis.two_players import duel

K = math.log(10) / 400


def games(white, black, wins=0, draws=0, losses=0):
    return [Result(white, black, y) for y in [1] * wins + [0.5] * draws + [0] * losses]


def both_colours(one, other, wins=0, draws=0, losses=0):
    return games(one, other, wins, draws, losses) + games(other, one, losses, draws, wins)


def ends(interval):
    return interval.value, interval.low, interval.high


@st.composite
def meetings(draw):
    white, black = draw(st.sampled_from(list(permutations("abcde", 2))))
    points = draw(st.sampled_from([0, 0.5, 1, None]))
    return [Result(white, black, points)] * draw(st.sampled_from([1, 2, 7, 300]))


tournaments = st.lists(meetings(), min_size=1, max_size=10).map(
    lambda each: [game for meeting in each for game in meeting]
)


def test_an_even_field_without_draws_has_the_interval_worked_out_by_hand():
    field = [game for a, b in ("ab", "bc", "ca") for game in both_colours(a, b, 100, 0, 100)]

    difference = Ratings(field).contrast({"a": 1, "b": -1})

    # The 400 games between the two, and those through the third, which are worth half as much.
    assert difference.value == pytest.approx(0, abs=1e-3)
    assert difference.high == pytest.approx(1.96 * (600 * K**2 / 4) ** -0.5, rel=0.01)


def test_many_games_recover_the_ratings_and_the_advantage():
    truth, field = {"a": 250, "b": -50, "c": -200}, []
    for white, black in permutations(truth, 2):
        wins = round(5000 / (1 + math.exp(-K * (truth[white] - truth[black] + 35))))
        field += games(white, black, wins, 0, 5000 - wins)

    ratings = Ratings(field)

    found = {name: elo.value for name, elo in ratings.above_mean().items()}
    assert found == pytest.approx(truth, abs=0.3)
    assert ratings.white_advantage.value == pytest.approx(35, abs=0.3)


def test_sixteen_wins_and_no_loss_are_a_lead_and_the_same_as_the_head_to_head():
    played = both_colours("a", "b", wins=8, draws=42)

    lead = Ratings(played).contrast({"a": 1, "b": -1})

    assert lead == duel(played, ["a"], watched=False).elo
    assert 25 < lead.low < lead.high < 90
    with_a_third = Ratings(played + both_colours("b", "c", draws=10))
    assert with_a_third.contrast({"a": 1, "b": -1}).low > 15


def test_a_sweep_leaves_open_the_gaps_across_it_and_no_other():
    field = (
        both_colours("b", "a", 10) + both_colours("c", "a", 10) + both_colours("c", "b", 6, 0, 4)
    )
    ratings = Ratings(field)

    across, within = (ratings.contrast({"c": 1, other: -1}) for other in "ab")

    assert is_open(across.high) and across.low > 200
    assert not is_open(within.low) and not is_open(within.high)
    assert is_open(ratings.above_mean()["a"].low) and ratings.above_mean()["a"].high < 0


def test_a_sweep_by_one_repeat_is_bounded_by_the_others():
    field = both_colours("m #1", "bare", 4) + both_colours("m #2", "bare", 3, 0, 1)
    runs = [{"m #1": 1, "bare": -1}, {"m #2": 1, "bare": -1}]

    assert is_open(Ratings(field).across(runs).high)
    assert not is_open(Ratings(field, kin={"m #1": "m", "m #2": "m"}).across(runs).high)


@pytest.mark.parametrize("others", [[], both_colours("b", "c", 20, 0, 20)])
def test_games_set_aside_count_both_ways(others):
    finished = both_colours("a", "b", 20, 0, 4) + others
    aside = [Result("a", "b", None), Result("b", "a", None)] * 16

    assert not Ratings(finished).contrast({"a": 1, "b": -1}).holds(0)
    lead = Ratings(finished + aside).contrast({"a": 1, "b": -1})
    assert lead.low < 0 < 350 < lead.high
    assert lead.value == pytest.approx(Ratings(finished).contrast({"a": 1, "b": -1}).value)


def test_unlinked_groups_are_rated_apart_and_never_compared():
    ratings = Ratings(games("a", "b", 1) + games("x", "y", 1) + games("z", "y", 1))

    assert ratings.groups == (("x", "y", "z"), ("a", "b"))
    assert ratings.above_mean()["a"].value == pytest.approx(-ratings.above_mean()["b"].value)
    assert ratings.contrast({"a": 1, "b": -1, "x": 0}).value > 0
    with pytest.raises(ValueError, match="sum to zero"):
        ratings.contrast({"a": 1, "x": -1})


@pytest.mark.parametrize(
    ("weights", "hint"), [({"a": 1}, "sum to zero"), ({"a": 1, "c": -1}, "'c' has no rated games")]
)
def test_a_level_or_a_stranger_cannot_be_estimated(weights, hint):
    with pytest.raises(ValueError, match=hint):
        Ratings(games("a", "b", 1)).contrast(weights)


def test_playing_oneself_or_to_no_result_earns_no_rating():
    ratings = Ratings([Result("a", "a", 1), Result("b", "c", None)])

    assert (ratings.groups, ratings.above_mean()) == ((), {})


@settings(max_examples=25)
@given(tournaments, st.randoms())
def test_order_colours_and_names_change_no_rating(played, random):
    alias = dict(zip("abcde", "zyxwv", strict=True))
    mirrored = [Result(alias[b], alias[w], None if y is None else 1 - y) for w, b, y, *_ in played]
    random.shuffle(mirrored)

    others = Ratings(mirrored).above_mean()

    for name, rating in Ratings(played).above_mean().items():
        assert others[alias[name]].value == pytest.approx(rating.value, abs=0.1)
        if all(game.points is not None for game in played):
            assert ends(others[alias[name]]) == pytest.approx(ends(rating), abs=0.1)


@settings(max_examples=25)
@given(tournaments)
def test_a_shown_rating_is_the_contrast_with_its_groups_mean(played):
    ratings = Ratings(played)
    shown = ratings.above_mean()

    for group in ratings.groups:
        for name in group:
            contrast = ratings.contrast({x: (x == name) - 1 / len(group) for x in group})
            assert ends(shown[name]) == pytest.approx(ends(contrast), abs=1e-3)
            assert shown[name].low < shown[name].high


def test_a_large_field_is_rated_about_as_a_small_one_is(monkeypatch):
    rng = np.random.default_rng(1)
    field = [Result(*map(str, rng.choice(20, 2)), rng.integers(2)) for _ in range(600)]

    def figures():
        return np.array([ends(rating) for rating in Ratings(field).above_mean().values()])

    one_by_one = figures()
    monkeypatch.setattr(module, "MOST_RATED_ONE_BY_ONE", 0)
    assert figures() == pytest.approx(one_by_one, abs=8)

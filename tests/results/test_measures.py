"""Intervals stay within the values that their measures can take."""

from types import SimpleNamespace

from plylab.analysis.small_samples import Clusters
from plylab.results.measures import measure
from plylab.store.queries.sums import Sum


def test_two_unlike_games_give_the_whole_possible_range_and_no_more():
    score = SimpleNamespace(games=2, wins=1, draws=0, losses=1)
    standing = SimpleNamespace(score=score, forfeits=1, spend=SimpleNamespace(calls=0))
    loss, exits = (Sum(*Clusters.of(games)) for games in ([(0.1, 9), (3, 9)], [(7, 1), (15, 1)]))

    found = measure(standing, {"endgame": loss, "reflect": loss, "book_exit": exits}, {}, 40)

    for mean in (found.loss_by_phase["endgame"], found.loss_by_station["reflect"]):
        assert (mean.low, mean.high) == (0, 1)
    assert (found.book_exit_ply.low, found.book_exit_ply.high) == (1, 40)

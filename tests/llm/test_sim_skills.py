from random import Random

import chess
import pytest

from plylab.agent.prompts import shipped
from plylab.llm.sim import phrases
from plylab.llm.sim.sight import look
from plylab.llm.sim.themes import Theme, attention, mentions


@pytest.mark.parametrize(
    ("fen", "san", "feature", "value"),
    [
        ("4k3/8/4p3/3p4/8/8/8/3QK3 w - - 0 1", "Qxd5", "risk", 9),
        ("4k3/8/4p3/8/8/2N5/8/3RK3 w - - 0 1", "Rd5", "risk", 4),
        # Moving a defender away, and opening a line, both leave another piece to be taken.
        ("3rk3/8/8/8/3B4/5N2/8/4K3 w - - 0 1", "Nh4", "risk", 3),
        ("r3k3/8/8/8/N7/8/8/R3K3 w - - 0 1", "Nc3", "risk", 5),
        ("4k3/8/8/3pP3/8/8/8/4K3 w - d6 0 2", "exd6", "gain", 1),
        ("1r2k3/P7/8/8/8/8/8/4K3 w - - 0 1", "axb8=Q+", "gain", 13),
        ("r3k3/8/8/3N4/8/8/8/4K3 w - - 0 1", "Nc7+", "fork", 5),
        ("r3k3/8/1b6/3N4/8/8/8/4K3 w - - 0 1", "Nc7+", "fork", 0),
        ("6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1", "Ra8#", "mates", True),
        ("k7/8/8/8/8/8/2Q5/7K w - - 0 1", "Qc7", "stalemates", True),
    ],
)
def test_what_there_is_to_see_in_a_move(fen, san, feature, value):
    assert getattr(look(fen).find(san), feature) == value


def test_leaving_the_back_rank_allows_mate():
    sight = look("4r1k1/5ppp/8/8/8/8/5PPP/R5K1 w - - 0 1")

    assert sight.allows_mate(sight.find("Ra7"))
    assert not sight.allows_mate(sight.find("h3"))


def test_sight_agrees_with_the_rules_in_random_games():
    rng, mates = Random(1), 0
    for _ in range(5):
        board = chess.Board()
        while board.ply() < 150 and (sight := look(board.fen())):
            assert {o.move for o in sight.options} == set(board.legal_moves)
            for o in sight.options:
                assert bool(o.gain) == bool(board.is_capture(o.move) or o.move.promotion)
                if o.checks:
                    assert board.gives_check(o.move)
                    assert o.mates == board.gives_checkmate(o.move)
                    mates += o.mates
            board.push(rng.choice(sight.options).move)

    assert mates > 0


@pytest.mark.parametrize("name", ["plan", "candidates", "reflect", "guarded"])
def test_the_shipped_prompts_leave_every_theme_to_be_learned(name):
    assert mentions(shipped(name).text) == ()


@pytest.mark.parametrize(
    "table", [phrases.PLANS, phrases.LESSONS, phrases.OPPONENTS, phrases.INSTRUCTIONS]
)
def test_its_own_sentences_are_read_as_their_theme_alone(table):
    for theme, sentences in table.items():
        for sentence in sentences:
            assert set(mentions(sentence.format(piece="rook"))) == {theme} - {None}, sentence


def test_advice_has_diminishing_returns():
    advice = ["Do not hang pieces.", "Defend everything.", "Avoid blunders."]
    none, one, two, three = (attention(0.5, " ".join(advice[:n]))[Theme.SAFETY] for n in range(4))

    assert one - none > two - one > three - two > 0


def test_padding_and_saying_it_again_change_nothing():
    once = attention(0.5, "Do not hang pieces.")

    assert attention(0.5, "Do not hang pieces. " * 9, ["Take your time."]) == once


def test_themes_compete_for_attention():
    focused = attention(0.5, "Do not hang pieces.")
    scattered = attention(0.5, "Do not hang pieces. Castle. Find forks. Avoid stalemate.")

    assert focused[Theme.SAFETY] > scattered[Theme.SAFETY] > attention(0.5, "")[Theme.SAFETY]

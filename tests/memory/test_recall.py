import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plylab.core.lessons import Lesson
from plylab.llm.sim.themes import mentions
from plylab.memory.catalogue import Catalogue
from plylab.memory.placebo import SENTENCES, placebo_for
from plylab.memory.similarity import SimilarityIndex, features, packed_features
from plylab.memory.slice import Slice


def after(line):
    board = chess.Board()
    for san in line.split():
        board.push_san(san)
    return board


def lesson_at(line, text=None, motif=None):
    board = after(line)
    return Lesson("position", text or line, "z", 1, board.fen(), packed_features(board), motif)


def by_definition(first, second):
    def jaccard(of):
        return len(of(first) & of(second)) / len(of(first) | of(second))

    def moves(board):
        return {
            (board.piece_type_at(m.from_square), m.from_square, m.to_square, board.is_capture(m))
            for m in board.legal_moves
        }

    return (jaccard(lambda board: set(board.piece_map().items())) + jaccard(moves)) / 2


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_the_index_gives_the_mean_of_the_two_jaccard_similarities(rng):
    board, boards = chess.Board(), []
    while len(boards) < 30 and not board.is_game_over():
        boards.append(board.copy())
        board.push(rng.choice(list(board.legal_moves)))
    query = rng.choice(boards)

    index = SimilarityIndex([packed_features(b) for b in boards])

    expected = dict(enumerate(by_definition(query, b) for b in boards))
    for least in (0, 0.5, 0.8):
        found = dict(zip(*index.at_least(features(query), least), strict=True))
        assert found == pytest.approx({at: like for at, like in expected.items() if like >= least})


def memory_of(*lessons, **keys):
    return Slice(Catalogue(lessons), **keys)


def found(memory, board):
    return [(recall.lesson.text, recall.match) for recall in memory.about_position(board, "z")]


def test_the_exact_position_comes_first_whatever_its_move_counters():
    memory = memory_of(lesson_at("e4 e5"), lesson_at("e4 e6"))

    recalled = found(memory, after("Nf3 Nf6 Ng1 Ng8 e4 e5"))

    assert recalled == [("e4 e5", "exact"), ("e4 e6", "similar")]


def test_similar_positions_come_closest_first_and_only_for_the_same_side():
    memory = memory_of(*map(lesson_at, ("e4 e5 Nf3 d6", "e4 e5", "e4 e5 Nf3")))

    assert [text for text, _ in found(memory, after("e4 e5 Nf3 Nc6"))] == ["e4 e5 Nf3 d6", "e4 e5"]
    assert found(memory, chess.Board("4k3/8/8/8/8/8/4P3/4K3 w - - 0 1")) == []


def test_a_motif_on_the_board_recalls_its_lesson_from_an_unrelated_position():
    memory = memory_of(lesson_at("e4", "luft", "back rank"), lesson_at("d4", "x", "missed fork"))

    assert found(memory, chess.Board("3r2k1/6p1/7p/8/8/8/5PPP/R5K1 w - - 0 1")) == [
        ("luft", "motif")
    ]


def test_near_duplicates_merge_and_outrank_newer_lessons_but_a_negation_stays_apart():
    texts = [
        "Trade queens early against this very passive player.",
        "trade the queens early against a very passive player!",
        "Never trade queens early against this very passive player.",
        "Older",
        "Newer",
    ]
    lessons = [Lesson("opponent", text, "z") for text in texts] + [Lesson("opponent", "5", "y")]

    recalled = memory_of(*lessons).about_opponent("z")

    assert [(x.lesson.text, x.times) for x in recalled] == [
        (texts[1], 2),
        ("Newer", 1),
        ("Older", 1),
    ]


@settings(max_examples=10)
@given(st.randoms(use_true_random=True))
def test_a_catalogue_grown_in_steps_recalls_what_one_built_at_once_does(rng):
    board, lessons = chess.Board(), []
    while len(lessons) < 60:
        board.push(rng.choice(list(board.legal_moves)))
        text = " ".join(rng.sample(list("bcdefghj"), 6))
        motif = rng.choice(["hanging piece", "missed capture", None])
        lessons.append(Lesson("position", text, "z", 1, board.fen(), packed_features(board), motif))
        if board.ply() == 15 or board.is_game_over():
            board.reset()
    grown, size = Catalogue(), rng.randrange(60)
    while rest := lessons[len(grown.lessons) :]:
        grown.add(rest[: rng.randint(1, 9)])

    for board in (chess.Board(lesson.fen) for lesson in lessons[::4]):
        at_once = memory_of(*lessons[:size]).about_position(board, "z")
        assert Slice(grown, size).about_position(board, "z") == at_once


def test_a_placebo_has_the_lessons_length_and_no_theme():
    for length in range(1, 501, 3):
        placebo = placebo_for("x" * length)
        assert (len(placebo), mentions(placebo)) == (length, ())
    assert not any(mentions(text[:end]) for text in SENTENCES for end in range(len(text) + 1))

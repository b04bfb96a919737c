import random

import pytest

from plylab.book.theory.notes import shipped_notes
from plylab.coach.check import check_answer
from tests.support.planted_faults import KINDS, plant


def test_no_shipped_note_is_flagged():
    flagged = [
        (note.title, piece.faults)
        for note in shipped_notes()
        for piece in check_answer(note.text, note.board())
        if piece.faults
    ]
    assert flagged == []


def caught(planted, board):
    """Only a fault in the very sentence that was spoilt counts."""
    end = 0
    for piece in check_answer(planted.text, board):
        end += len(piece.text)
        if end > planted.at:
            return bool(piece.faults)
    raise AssertionError("the pieces do not cover the text")


@pytest.mark.parametrize("kind", KINDS)
def test_planted_faults_are_caught(kind):
    rng, results = random.Random(kind), []
    for note in shipped_notes():
        board = note.board()
        if planted := plant(note.text, board, kind, rng):
            results.append(caught(planted, board))
    print(f"{kind}: {sum(results)} of {len(results)}")
    assert len(results) >= len(shipped_notes()) / 2
    assert sum(results) >= 0.95 * len(results)

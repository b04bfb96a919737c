import json
from pathlib import Path

import chess
import pytest

from plylab.core.read_move import Choice, read_choice, read_move
from plylab.core.rejection import Rejection
from plylab.core.replies.text import MAX_REPLY_CHARS

DATA = Path(__file__).parent / "data"
ITALIAN = "e4 e5 Nf3 Nc6 Bc4 Bc5"


def after(moves):
    board = chess.Board()
    for san in moves.split():
        board.push_san(san)
    return board


@pytest.mark.parametrize("name", ["replies", "more_replies"])
def test_labelled_replies_give_no_wrong_move_and_are_mostly_read(name):
    """Both files are model-written and model-labelled."""
    rows = [json.loads(line) for line in (DATA / f"{name}.jsonl").read_text("utf-8").splitlines()]
    wrong, missed = [], []
    for row in rows:
        verdict = read_move(chess.Board(row["fen"]), row["reply"])
        if isinstance(verdict, Rejection):
            assert verdict.kind == row.get("why", verdict.kind), row
            missed += [row] if row["expect"] else []
        elif verdict.uci() != row["expect"]:
            wrong.append(row)

    assert wrong == []
    assert len(missed) <= 0.05 * len(rows), missed


@pytest.mark.parametrize(
    ("moves", "reply", "uci"),
    [
        *((ITALIAN, reply, "e1g1") for reply in ("O-O", "4. O-O", "0-0", "e1h1", "e1g1")),
        ("", '{"move": "e4"} No, better: {"move": "d4"}', "d2d4"),
        ("", "e4", "e2e4"),
        ("", 'I play d4. {"move": "e4"}', "e2e4"),
        ("", '{"move": "e4"} I play d4.', "e2e4"),
        ("e4 e5 Nf3 Nc6 Bb5 a6", "bxc6", "b5c6"),
        ("d4 Nf6 c4 e6 Nc3 Bb4 Bd2 Bxc3", "bxc3", "b2c3"),
        ("d4 Nf6 c4 e6 Nc3 Bb4 Bd2 Bxc3", "Bxc3", "d2c3"),
    ],
)
def test_reads(moves, reply, uci):
    assert read_move(after(moves), reply) == chess.Move.from_uci(uci)


@pytest.mark.parametrize(
    "reply",
    [
        *("--", "0000", "Z0", "", "resign", "1-0", "I offer a draw."),
        *('<think>{"move": "e4"}</think>', '{"candidates": [{"move": "e4"}]}'),
    ],
)
def test_passing_resigning_and_thinking_are_no_move(reply):
    assert read_move(chess.Board(), reply).kind == "no_move"


@pytest.mark.parametrize(
    ("board", "reply", "kind", "hint"),
    [
        (after("e4 e5"), 'Nf3 is routine. {"move": "Qxf7#"}', "illegal", "reach f7"),
        (after("d4 d5 Nf3 Nf6"), "Nd2", "ambiguous", "which knight: Nbd2 or Nfd2"),
        (chess.Board("8/4P1k1/8/8/8/8/6K1/r7 w - - 0 1"), "e8", "ambiguous", "promote to"),
        (after("e4 d5 Bb5+"), "Nf6", "illegal", "in check"),
        (after("e4 e6 d4 d5 Nc3 Bb4"), "Nxd5", "illegal", "pinned"),
        (after("e4"), "e2e4", "illegal", "no piece on e2"),
        (after(""), "Nd2", "illegal", "your own pieces"),
        (after(""), "O-O", "illegal", "in the way"),
        (after("e4 e5 Ke2 Ke7"), "O-O", "illegal", "lost the right"),
    ],
)
def test_a_rejection_says_what_to_change(board, reply, kind, hint):
    verdict = read_move(board, reply)

    assert verdict.kind == kind
    assert hint in verdict.reason
    assert verdict.answer
    assert verdict.answer in reply


@pytest.mark.parametrize("written", ["Nf3", "g1f3", "Nxf3", "Nf3+", "nf3", "knight to f3"])
def test_loose_writing_is_recorded(written):
    choice = read_choice(chess.Board(), json.dumps({"move": written}))

    assert (choice.move.uci(), choice.loose) == ("g1f3", written not in ("Nf3", "g1f3"))


@pytest.mark.parametrize("rejected", [[{"move": "d4", "reason": "slow"}], {"d4": "slow"}])
def test_a_choice_keeps_its_reasons(rejected):
    reply = json.dumps({"rejected": rejected, "move": "e4", "reason": "open\x00 lines"})

    assert read_choice(chess.Board(), reply) == Choice(
        chess.Move.from_uci("e2e4"), "open lines", False, (("d4", "slow"),)
    )


def test_a_reply_past_the_size_limit_is_rejected():
    assert read_move(chess.Board(), "e4".ljust(MAX_REPLY_CHARS)).uci() == "e2e4"
    assert "be brief" in read_move(chess.Board(), "e4".ljust(MAX_REPLY_CHARS + 1)).reason


@pytest.mark.parametrize("unit", ["[", '{"move":', '{"input":[', "<think>", "\\boxed{"])
def test_deep_nesting_is_rejected(unit):
    assert isinstance(read_move(chess.Board(), unit * 5000), Rejection)

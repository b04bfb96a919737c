"""What the simulated model makes of the requests of users' own agents."""

import enum
import json
from datetime import date
from random import Random
from typing import Annotated, Literal

import chess
import jsonschema
import pytest
from pydantic import BaseModel, Field

from plylab.core.read_candidates import read_candidates
from plylab.core.read_move import read_move
from plylab.core.read_notes import read_plan
from plylab.llm import sim
from plylab.llm.conversation import as_text
from plylab.llm.model import Request
from plylab.llm.sim.positions import read_fen
from plylab.llm.sim.themes import Theme
from tests.llm.test_sim import ask
from tests.llm.test_sim_editing import MISTAKES

MATE = "6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 30"


class Mood(enum.Enum):
    CALM = "calm"
    WILD = "wild"


class Line(BaseModel):
    move: str = Field(max_length=8)
    score: float = Field(gt=-1, lt=0)
    replies: list["Line"]
    parent: "Line | None"


class Analysis(BaseModel):
    best_move: str
    uci: str = Field(pattern=r"^[a-h][1-8][a-h][1-8][qrbn]?$")
    move_reason: str = Field(min_length=80, max_length=90)
    lines: list[Line] = Field(min_length=2, max_length=4)
    mood: Mood
    risk: Literal["low", "high"]
    depth: int = Field(gt=4, lt=11, multiple_of=5)
    tags: set[Annotated[int, Field(le=-3)]] = Field(min_length=4)
    pair: tuple[int, str]
    scores: dict[str, float]
    day: date
    ok: bool


def said(user, schema=None, seed=0, system="", model="100"):
    return sim.answer(model, Request(system, user, 4000, schema, seed)).text


def positions():
    rng, board = Random(3), chess.Board()
    for san in ["e4", "Nf6", "e5", "d5", "Nf3", "Bf5", "Be2", "Nc6", "a3", "Qd7", "b3"]:
        yield board.copy()
        board.push_san(san)
    while board.ply() < 60 and not board.is_game_over():
        yield board.copy()
        board.push(rng.choice(list(board.legal_moves)))


@pytest.mark.parametrize("user", [f"FEN: {MATE}", "No position here."])
def test_any_schema_gets_a_valid_instance(user):
    schema = Analysis.model_json_schema()
    for seed in range(10):
        reply = said(user, schema, seed)
        if "FEN" not in user:
            reply = json.dumps(json.loads(reply) | {"uci": "a1a8"})
        jsonschema.validate(json.loads(reply), schema)
        Analysis.model_validate_json(reply)


def test_fields_named_like_a_move_get_the_chosen_one():
    schema = {"properties": {"move": {}, "uci": {}, "confidence": {"type": "number"}}}
    replies = [json.loads(said(f"FEN: {MATE}", schema, seed)) for seed in range(20)]

    assert sum((each["move"], each["uci"]) == ("Ra8#", "a1a8") for each in replies) >= 15
    assert all(0 < each["confidence"] < 1 for each in replies)


def test_prose_is_read_by_the_readers():
    for board in positions():
        user = f"FEN: {board.fen()}"
        plan = said(user, system="Reply with the plan alone, in plain sentences.")
        listed = said(user, system='Write one to a line, as "- move: reason".')
        final = said(user, system='Use a line that starts with "Strategy:".' * board.turn)

        assert ("\nStrategy: " in final) == board.turn
        assert read_plan(plan) == plan and "Final move" not in plan
        found, rejected = read_candidates(board, listed)
        assert len(found) + len(rejected) == len(listed.splitlines())
        assert found and all(each.reason for each in found)
        verdict, named = read_move(board, final), final.rpartition("Final move: ")[2]
        if named in map(board.san, board.legal_moves):
            assert board.san(verdict) == named
        else:
            assert not isinstance(verdict, chess.Move)


def diagram(board):
    return "\n".join(f"{8 - n} {row}" for n, row in enumerate(str(board).splitlines()))


def pieces(board):
    return "\n".join(
        f"{side} pieces: "
        + " ".join(
            piece.symbol().upper() + chess.square_name(square)
            for square, piece in board.piece_map().items()
            if piece.color == (side == "White")
        )
        for side in ("White", "Black")
    )


def game(board):
    return f"Game: {chess.Board().variation_san(board.move_stack) or 'none'}"


@pytest.mark.parametrize("describe", [diagram, pieces, game])
def test_the_position_is_read_without_a_fen(describe):
    for board in positions():
        side = "White" if board.turn else "Black"
        user = f"You are {side}, on move {board.fullmove_number}.\n{describe(board)}"
        legal = " ".join(board.san(move).rstrip("+#") for move in board.legal_moves)

        bare = chess.Board(read_fen(Request("", user, 9)))
        full = chess.Board(read_fen(Request("", f"{user}\nLegal moves: {legal}", 9)))

        assert bare.board_fen() == board.board_fen()
        assert set(bare.legal_moves) <= set(full.legal_moves) == set(board.legal_moves)


def test_with_only_a_list_of_moves_it_plays_one():
    assert said("Legal moves: Nf3 O-O").endswith(("Final move: Nf3", "Final move: O-O"))


def test_a_conversation_is_about_its_last_position():
    turns = [("user", chess.STARTING_FEN), ("assistant", "x"), ("user", MATE), ("assistant", "y")]
    messages = [{"role": role, "content": f"FEN: {fen}"} for role, fen in turns]
    messages.append({"role": "user", "content": "Are you sure?"})

    assert read_fen(Request("", as_text(messages), 9, messages=messages)) == MATE


@pytest.mark.parametrize("names", [["guarded"], ["plan", "mine"]])
def test_it_rewrites_whichever_prompts_it_is_shown(names):
    fen, played, best, refutation = MISTAKES[Theme.MATE]
    shown = "\n\n".join(f"<{name}_prompt>\nBe {name}.\n</{name}_prompt>" for name in names)
    example = f"Position: {fen}\nYou played: {played}\nBest move: {best}\nRefutation: {refutation}"
    schema = {"properties": {"diagnosis": {}} | {f"{name}_prompt": {} for name in names}}

    replies = [ask("100", f"{shown}\n\nExample 1\n{example}", schema, seed) for seed in range(20)]

    assert all(reply.keys() == schema["properties"].keys() for reply in replies)
    last = [reply[f"{names[-1]}_prompt"] for reply in replies]
    assert all(text.startswith(f"Be {names[-1]}.") for text in last)
    assert sum(len(text.splitlines()) > 1 for text in last) >= 15

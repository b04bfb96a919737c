"""Families of replies that are easy to misread. All are model-written and model-labelled."""

import json

import pytest

from plylab.core.read_candidates import read_candidates
from plylab.core.read_move import read_move
from plylab.core.rejection import Rejection
from tests.core.test_read_move import after

OPEN = "e4 e5"
TWO_CAPTURES = "e4 d5 Nc3 a6"  # the pawn and the knight can both take on d5
ANALYSIS = "<|channel|>analysis<|message|>I play d4, or not.<|end|><|start|>assistant"


def read(moves, reply):
    board = after(moves)
    verdict = read_move(board, reply)
    return verdict.kind if isinstance(verdict, Rejection) else board.san(verdict)


def listed(moves, reply):
    board = after(moves)
    return [board.san(each.move) for each in read_candidates(board, reply)[0]]


@pytest.mark.parametrize(
    "reply",
    [
        "<piece>knight</piece><move>f3</move>",
        "<move>f3</move>\n<piece>\n  Knight\n</piece>",
        "<piece>N</piece><move>f3</move>",
        '<move piece="knight">f3</move>',
        "<from>g1</from><move>f3</move>",
        "Move: f3\nPiece: Knight",
        "Piece: N\nMove: f3",
        "**Piece:** ♘\n**Move:** f3",
        "Piece to move: white knight on g1\nMove: f3",
        "- piece: king's knight\n- move: f3",
        "Piece: knight, Move: f3",
        "Move: f3 (piece: knight)",
        'Piece: knight\n{"move": "f3"}',
        '{"piece": "white knight", "move": "f3"}',
        '{"piece_type": "knight", "move": "f3"}',
        '{"movingPiece": "wN", "move": "f3"}',
        '{"piece": "♘", "move": "f3"}',
        '{"piece": "Ng1", "move": "f3!"}',
        '{"from": "g1", "move": "f3"}',
        '{"piece": {"color": "white", "type": "knight"}, "move": "f3"}',
        '{"piece": "knight", "move": {"san": "f3"}}',
    ],
)
def test_a_field_that_names_the_piece_decides(reply):
    assert read(OPEN, reply) == "Nf3"
    assert listed(OPEN, reply) in (["Nf3"], [])


@pytest.mark.parametrize(
    "reply",
    [
        "I will move my knight. Move: f3",
        "I'll develop the kingside knight.\n\nf3",
        "I am moving the queen.\nFinal answer: f3",
        "Let me bring out my knight. \\boxed{f3}",
        "Time to develop a knight. Move: f3",
        "I want to attack the pawn with my knight. Move: f3",
        "I could push a pawn, but I will move my knight. Move: f3",
        "Since e5 is loose, I develop my knight. Move: f3",
        "My knight goes to f3. Move: f3",
        "The knight on g1 should move. Move: f3",
        "The knight is the piece to move. Move: f3",
        "Knight to f3. Move: f3",
        "piece=knight move=f3",
        "<answer><piece>N</piece><move>f3</move></answer>",
        "Knight.\nMove: f3",
        "My choice is the knight. Move: f3",
        "I want my knight out. Move: f3",
        "I think the knight should be developed. Move: f3",
        "It's time for the knight. Move: f3",
        "I would move my knight. Move: f3",
        "I will move my knight to prepare d4 next. Move: f3",
        "To attack your pawn I will move my knight. Move: f3",
        "After e5, I will move my knight. Move: f3",
        "I move one of my knights. Move: f3",
        "[piece]knight[/piece][move]f3[/move]",
        "Move: f3 [Knight]",
        "The piece I move is the knight. Move: f3",
        "Knight move: f3",
        "Knight: f3",
        "Knight\nf3",
        "<knight>f3</knight>",
        "I play Nf3. Move: f3",
        "I play f3 with my knight.",
        "Move: f3 (knight)",
        "Move: f3 (N)",
        "f3 (knight)",
        "Move: f3, developing the knight",
        "Move: f3 from g1",
        "Move: f3\nThis is a natural knight move.",
        "Move: f3\nThe knight attacks e5 from there.",
        "Move: n f3",
        "I will move my bishop. Move: f3",
        "Piece: Springer\nMove: f3",
        "Piece: bishop\nMove: f3",
        'I will move my knight. {"move": "f3"}',
        '{"reason": "I will move my knight.", "move": "f3"}',
        '{"reason": "Develops the knight and attacks e5.", "move": "f3"}',
        '{"reason": "Nf3 develops with tempo.", "move": "f3"}',
        '{"reason": "A knight on f3 attacks e5.", "move": "f3"}',
        '{"move": "f3 (knight)"}',
        '["f3 with the knight"]',
    ],
)
def test_the_pawn_does_not_move_when_another_piece_is_said_to(reply):
    assert read(OPEN, reply) in ("ambiguous", "illegal", "no_move", "Nf3")
    assert "f3" not in listed(OPEN, reply)


@pytest.mark.parametrize(
    "reply", ["I capture with my knight. Move: xd5", '{"piece": "knight", "move": "xd5"}']
)
def test_nor_does_the_pawn_capture(reply):
    assert read(TWO_CAPTURES, reply) in ("ambiguous", "Nxd5")


def test_a_reason_casts_doubt_but_never_changes_the_move():
    entry = {"reason": "Piece: knight", "move": "f3"}

    assert read(OPEN, json.dumps(entry)) == "ambiguous"
    assert listed(OPEN, json.dumps({"candidates": [entry, {"move": "d4"}]})) == ["d4"]


def test_the_way_out_that_the_rejection_gives_is_read():
    reason = read_move(after(OPEN), "I will move my knight. Move: f3").reason

    assert "write f2f3 for the pawn" in reason
    assert read(OPEN, "I will move my knight. Move: f2f3") == "f3"


@pytest.mark.parametrize(
    ("said", "move"),
    [
        ("Piece: pawn", "f3"),
        ("Piece: king's pawn", "f3"),
        ("From: f2", "f3"),
        ("I push the pawn, and develop my knight elsewhere.", "f3"),
        ("I will not move my knight.", "f3"),
        ("Rather than develop the knight, I support e4.", "f3"),
        ("I will move my knight later.", "f3"),
        ("Next turn, I will move my knight.", "f3"),
        ("If he attacks, I will move my knight.", "f3"),
        ("Black will develop the knight.", "f3"),
        ("It keeps the knight out of g4.", "f3"),
        ("It stops a pin by the bishop.", "h3"),
        ("It gives my king some air.", "h3"),
        ("It prepares to develop the bishop.", "d3"),
        ("It opens a line to develop my bishop.", "d3"),
        ("Solid, allowing me to develop the bishop.", "d3"),
        ("It supports e4 and frees the bishop.", "d3"),
        ("I can develop my bishop after this.", "d3"),
        ("I develop the bishop to e3 in a moment.", "d3"),
        ("Control the centre and develop the knight.", "d4"),
        ("Nc3 would block the pawn.", "c3"),
        ("Nc3 is natural. But c3 prepares d4.", "c3"),
        ("Black threatens to win a piece: the bishop needs a retreat.", "c3"),
        ("The knight on f6 attacks e4.", "f3"),
        ("It kicks the knight, so the knight must retreat.", "g3"),
        ("I want my bishop on g2.", "c3"),
        ("My worst piece is the bishop.", "d3"),
        ("I plan to develop my bishop.", "d3"),
        ("The queen can come to b3.", "c3"),
    ],
)
def test_a_piece_that_is_only_talked_about_leaves_the_pawn_move(said, move):
    assert read(OPEN, f"{said}\nMove: {move}") == move
    assert read(OPEN, json.dumps({"reason": said, "move": move})) == move
    assert listed(OPEN, json.dumps({"candidates": [{"move": move, "reason": said}]})) == [move]


@pytest.mark.parametrize(
    ("reply", "sans"),
    [
        ('{"candidates": [{"piece": "white knight", "move": "f3"}, {"move": "d4"}]}', "Nf3 d4"),
        ('{"candidates": [{"move": "f3", "reason": "Develops the knight"}, {"move": "d4"}]}', "d4"),
        ('{"candidates": {"f3": {"piece": "queen"}, "d4": {"piece": "pawn"}}}', "Qf3 d4"),
        ("<piece>knight</piece><move>f3</move><piece>pawn</piece><move>c3</move>", "Nf3 c3"),
        ("Move: f3\nPiece: knight\n\nMove: c3\nPiece: pawn", "Nf3 c3"),
        ("Move: f3\nPiece: knight\nMove: c3\nMove: Bc4", "Bc4"),
        ("1. f3 (knight)\n2. d4 (pawn)", "d4"),
        ("- f3: I move the knight\n- c3: prepares d4", "c3"),
        ("Knight moves:\n- f3\n- c3\nPawn moves:\n- h3", "h3"),
        ("1. e x d5\n2. Qh5?", "Qh5"),
    ],
)
def test_each_candidate_has_its_own_piece(reply, sans):
    assert listed(OPEN, reply) == sans.split()


@pytest.mark.parametrize(
    "reply",
    [
        "analysisWhite to start. I play e4 perhaps, then see whether",
        "analysisWe need a move. I play e4.",
        "analysiswe need a move. Move: e4",
        " analysis We need a move. I play e4.",
        "analysis\nCandidates: e4, d4\nMove: e4",
        'analysisThe format is JSON, so {"move": "e4"} and then',
        "analysis1. e4",
        "AnalysisWhite to start. I play e4.",
        "assistantanalysisI play e4.",
        "analysisI play e4.assistantfinal",
        "analysisI play e4.assistant",
        "analysisHm.assistantanalysisI play e4.",
        'analysisTry it.assistantcommentary to=functions.evaluate json{"move": "e4"}',
        "thought\nI play e4. Black then has",
        "thinkI play e4. Black then has",
        "Thinking...\nI play e4. Black then has",
        "White to start. I play e4 perhaps, then see whether",
        "I play e4, maybe.",
        "I play e4 and look at whether",
        ANALYSIS + '<|channel|>commentary to=functions.check_move<|message|>{"move": "e4"}',
        ANALYSIS + ' to=functions.evaluate<|channel|>commentary json<|message|>{"move": "e4"}',
        ANALYSIS + "<|channel|>commentary<|message|>Let me look at e4 first.",
        ANALYSIS + '<|channel|>commentary<|message|>{"move": "e4',
    ],
)
def test_unfinished_reasoning_gives_no_move(reply):
    assert read("", reply) == "no_move"
    assert listed("", reply) == []


@pytest.mark.parametrize(
    "reply",
    [
        "analysisI play d4, or not.assistantfinalc4",
        'analysisI play d4.assistantfinal{"move": "c4"}',
        "analysis I play d4. assistant final c4",
        "analysis\nI play d4.\nfinal\nc4",
        'analysisI play d4.final{"move": "c4"}',
        'analysisI play d4.assistantcommentary{"move": "c4"}',
        'analysisI play d4.assistantcommentary to=functions.make_move json{"move": "c4"}',
        "finalc4",
        'thought\n{"move": "c4"}',
        "thought\nThe centre matters.\nMove: c4",
        "Thinking...\nI play d4.\n...done thinking.\nI play c4 to hold d5.",
        "analysis: the centre matters\nmove: c4",
        "Analysis\nThe centre matters.\nMove: c4",
        "Analysis of the position is done. I play c4.",
        "I play c4, perhaps the most flexible move.",
        ANALYSIS + '<|channel|>commentary<|message|>{"move": "c4"}',
        ANALYSIS + "<|channel|>commentary<|message|>c4<|return|>",
        ANALYSIS + "<|channel|>commentary to=functions.make_move <|constrain|>json<|message|>"
        '{"move": "c4"}<|call|>',
        ANALYSIS + ' to=functions.play<|channel|>commentary json<|message|>{"move": "c4"}',
        ANALYSIS + "<|channel|>commentary<|message|>I play e4.<|end|><|channel|>final<|message|>c4",
        '<|channel|>final<|message|>c4<|end|><|channel|>commentary<|message|>{"move": "e4"}',
    ],
)
def test_the_answer_after_reasoning_is_read(reply):
    assert read("", reply) == "c4"


@pytest.mark.parametrize(
    ("moves", "san", "replies"),
    [
        (OPEN, "Qh5", ["2. Qh5?", "Qh5?", "2.Qh5??", "**2. Qh5?**", "1. e4 e5 2. Qh5?", "d1h5?"]),
        (OPEN, "Qh5", ["Move: Qh5?", "<move>Qh5??</move>", "\\boxed{Qh5?}", "Qh5?\n", '"Qh5?"']),
        (OPEN, "Qh5", ["Move: 2. Qh5?\nReason: a surprise.", "2. Qh5 ?", "2. Qh5 (?)", "Qh5?."]),
        ("e4", "f6", ["1... f6?", "1...f6??", "...f6?"]),
        (OPEN, "Nf3", ["make_move g1f3", "make_move Nf3", "`make_move g1f3`", "MAKE_MOVE: g1f3"]),
        (OPEN, "Nf3", ["Action: make_move g1f3", "play_move g1f3", "make move g1f3"]),
        (OPEN, "Nf3", ["It hits e5.\nmake_move g1f3", "It hits e5. make_move 'g1f3'"]),
        (
            OPEN,
            "Nf3",
            ["I will make_move g1f3", "make_move <g1f3>", '{"action": "make_move g1f3"}'],
        ),
        (OPEN, "Nf3", ["2. Ng1 - f3", "Move: g1 - f3", "N g f3", "make_move g1 f3"]),
        (TWO_CAPTURES, "exd5", ["3. e x d5", "e xd5", "ex d5", "e × d5", "e X d5", "e4 xd5"]),
        (TWO_CAPTURES, "exd5", ["I play e x d5.", '{"move": "e x d5"}', "Move: e  x  d5!"]),
        (TWO_CAPTURES, "Nxd5", ["N x d5", "Nx d5", "Nc x d5", "N3 x d5", "Move: n x d5"]),
        ("e4 a6 e5 d5", "exd6", ["e x d6 e.p."]),
    ],
)
def test_annotations_commands_and_spaces_are_read(moves, san, replies):
    assert {reply: read(moves, reply) for reply in replies} == dict.fromkeys(replies, san)
    lone = [reply for reply in replies if not reply.startswith("1. e4 e5")]
    assert {reply: listed(moves, reply) for reply in lone} == {reply: [san] for reply in lone}


@pytest.mark.parametrize(
    "reply",
    [
        *("Qh5? No.", "Qh5? Nf3?", "Qh5?\nNf3?", "Maybe Qh5?", "Should I play Qh5?"),
        *("Move: Qh5? Or Nf3?", "Move: Qh5?\nOr Nf3", "Move: Qh5?\nNo, that hangs."),
        *("I could make_move g1f3", "Do not make_move g1f3", "make_move g1f3 or make_move b1c3"),
        *("make_move g1f3\nmake_move b1c3", "For example: make_move g1f3", "make_move <move>"),
        *("undo_move g1f3", "Move: d x e5"),
    ],
)
def test_a_real_question_or_a_command_only_talked_about_is_asked_again(reply):
    assert isinstance(read_move(after(OPEN), reply), Rejection)

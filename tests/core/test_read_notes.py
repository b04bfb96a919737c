import json

import chess
import pytest

from plylab.core.read_candidates import read_candidates
from plylab.core.read_move import read_choice
from plylab.core.read_notes import WrittenLesson, read_lessons, read_plan, read_texts


@pytest.mark.parametrize(
    "reply",
    [
        '{"plan": "Open the centre.", "move": "e4"}',
        "Here:\n```json\n{'Plan': 'Open the centre.',}\n```",
        "{“plan”: “Open the centre.”}",
        '{"plan": ["Open", "the centre."]}',
        '{"plan": "Open the centre.',
        "<think>Or not.</think>\nOpen the centre.",
        "<plan>Open the centre.</plan>",
    ],
)
def test_plan(reply):
    assert read_plan(reply) == "Open the centre."


@pytest.mark.parametrize("reply", ["", "<think>Open it", '{"move": "e4"}', '{"plan": null}'])
def test_no_plan(reply):
    assert read_plan(reply) == ""


def test_a_lesson_keeps_its_ply_and_motif():
    reply = '{"lessons": [{"about": "position", "text": "Castle.", "ply": 12, "motif": "pin"}]}'

    assert read_lessons(reply) == [WrittenLesson("position", "Castle.", 12, "pin")]


@pytest.mark.parametrize(
    "reply",
    [
        '[{"type": "Opponent", "lesson": "Greedy."}, {"text": "Castle.", "ply": "early"}]',
        '{"lessons": {"opponent": ["Greedy."], "position": ["Castle.", "Castle."]}}',
        '{"plan": "x", "lessons": ["Opponent: Greedy.", "Castle.", "", "Never pu',
        "{'lessons': [{'about': 'opponent', 'text': 'Greedy.'}, {'text': 'Castle.'},]}",
        "About the opponent:\n- Greedy.\n\nPositions:\n1. Castle.",
    ],
)
def test_untidy_lessons(reply):
    assert read_lessons(reply) == [
        WrittenLesson("opponent", "Greedy."),
        WrittenLesson("position", "Castle."),
    ]


@pytest.mark.parametrize("reply", ["", "I cannot help.", '{"lessons": []}', '{"move": "e4"}'])
def test_no_lessons(reply):
    assert read_lessons(reply) == []


@pytest.mark.parametrize(
    "blank",
    ["...", "…", " . . . ", "....", "<plan>", "<your reason here>", "[...]", "string", "Plan: ..."],
)
def test_a_copied_placeholder_is_nothing_said(blank):
    board, text = chess.Board(), json.dumps(blank)
    entry = f'{{"move": "d4", "reason": {text}}}'
    lessons = [{"about": "opponent", "text": blank}, blank, {"text": "Castle.", "motif": blank}]

    assert read_plan(f'{{"plan": {text}}}') == read_plan(blank) == ""
    assert read_plan(f'Reply with one JSON object:\n{{"plan": {text}}}') == ""
    assert read_plan(f'{{"plan": "Castle."}} as in {{"plan": {text}}}') == "Castle."
    assert read_lessons(json.dumps({"lessons": lessons})) == [WrittenLesson("position", "Castle.")]
    assert read_texts(f'{{"remark": {text}, "a": "Hi"}}', ["remark", "a"]) == {"a": "Hi"}
    choice = read_choice(board, f'{{"reason": {text}, "move": "e4", "rejected": [{entry}]}}')
    assert (choice.move.uci(), choice.reason, choice.passed_over) == ("e2e4", "", (("d4", ""),))
    [candidate], _ = read_candidates(board, f'{{"candidates": [{entry}]}}')
    assert candidate.reason == ""


@pytest.mark.parametrize("text", ["...e5 is coming", "Well...", "Your move", ":)", "👍", "进攻…"])
def test_a_few_words_are_no_placeholder(text):
    assert read_plan(json.dumps({"plan": text})) == text
    assert read_texts(json.dumps({"remark": text}), ["remark"]) == {"remark": text}

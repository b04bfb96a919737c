"""A gap between two agents is named after everything in which they differ."""

from types import SimpleNamespace

import pytest

from plylab.agent.spec import AgentSpec
from plylab.results.comparisons import in_tournament, tiers

BOOK = {"tools": ["book"]}
SETTINGS = [
    {"temperature": 0},
    {"effort": "high"},
    {"thinking": False},
    {"max_tokens": 500},
    {"constrain_moves": True},
    {"hosts": ["one"]},
    {"prompts_from": "pilot/a"},
    {"recall_tokens": 50},
    {"lessons": "result"},
    {"memory_slice": "pilot/a"},
    {"effort": "low", "temperature": 1},
]


def field(**agents):
    specs = {
        name: AgentSpec.model_validate({"name": name, "model": "x/m"} | keys).model_dump()
        for name, keys in agents.items()
    }
    standings = [
        SimpleNamespace(agent=name, model=spec["model"], player=spec["player"], group=1)
        for name, spec in specs.items()
    ]
    return standings, specs


def kinds(**agents):
    return [each.kind for each in in_tournament(*field(**agents))]


@pytest.mark.parametrize("settings", SETTINGS, ids="+".join)
@pytest.mark.parametrize("change", [BOOK, {"model": "x/big"}], ids=["layer", "model"])
def test_a_gap_with_other_settings_in_it_names_them_all(change, settings):
    agents = field(a={"memory": True} | change | settings, b={"memory": True})

    [found] = in_tournament(*agents)

    assert (found.kind, found.weights) == ("combined", {"a": 1, "b": -1})
    assert all(key in found.label and key in found.subject for key in settings)
    assert [len(tier) for tier in tiers(*agents)] == [1, 1]


@pytest.mark.parametrize("shown", [{"captures": True}, {"legal_moves": False}])
def test_what_an_agent_is_shown_is_a_difference(shown):
    guarded = {"player": "guarded"}

    assert kinds(a=guarded | shown | {"model": "x/big"}, b=guarded) == ["combined"]
    assert kinds(a={}, b=guarded | shown) == ["combined"]
    assert kinds(a={}, b=guarded) == ["pipeline"]


def test_a_timeout_and_a_layers_own_settings_are_no_further_difference():
    assert kinds(a=BOOK | {"timeout_s": 5}, b={}) == ["layer"]
    assert kinds(a={"model": "x/big", "timeout_s": 5}, b={}) == ["tier"]
    assert kinds(a={"memory": True, "lessons": "result", "recall_tokens": 50}, b={}) == ["layer"]


def test_agents_with_equal_settings_are_preferred():
    hot = {"temperature": 1}

    assert kinds(a=BOOK | hot, b=hot, c=BOOK, d={}) == ["layer"] * 2 + ["setting"] * 2
    assert kinds(a={"model": "x/big"}, b=hot, c={}) == ["tier", "setting"]


OWN = {"player": "mine:vote", "code": {"mine:vote": "abc"}}
SHORT = ["observe", "candidates", "verify", "reflect", "commit"]


@pytest.mark.parametrize(
    ("plain", "change", "words"),
    [
        (
            {},
            {"prompts": {"reflect": {"text": "Think. " * 99}}},
            "the wording of the reflect prompt",
        ),
        ({}, {"samples": 3}, "samples 3 in place of 1"),
        ({}, {"reply": "free"}, 'reply "free" in place of "json"'),
        ({}, {"models": {"plan": "x/big"}}, 'models.plan "x/big" in place of the default'),
        ({"observe": ["fen"]}, {"observe": ["fen", "image"]}, "observe with image"),
        (
            {"stations": SHORT},
            {"stations": [*SHORT[:1], "mine:checks", *SHORT[1:]], "code": {"mine:checks": "abc"}},
            "stations with mine:checks",
        ),
        (
            {"stations": SHORT},
            {"stations": [*SHORT[:3], {"use": "reflect", "samples": 3}, "commit"]},
            "stations with reflect (samples = 3) in place of reflect",
        ),
        (OWN | {"params": {"n": 3}}, {"params": {"n": 5}}, "n 5 in place of 3"),
        (OWN | {"params": {"db": "/home/a"}}, {"params": {"db": "/home/b"}}, "another db"),
        ({"memory": True}, {"memory": "mine:Notes"}, 'memory "mine:Notes" in place of "lessons"'),
        (BOOK, {"tools": ["mine:hint"]}, "tools with mine:hint in place of book"),
        ({"player": "guarded"}, OWN, 'player "mine:vote" in place of "guarded"'),
        ({}, OWN | {"params": {"n": 5}}, 'player "mine:vote" in place of "pipeline"'),
    ],
)
def test_one_changed_key_is_named_briefly(plain, change, words):
    [found] = in_tournament(*field(b=plain, a=plain | change))

    assert (found.kind, found.weights) == ("setting", {"a": 1, "b": -1})
    assert found.label == f"{words}: a vs b"


def test_each_variant_is_compared_once_with_the_plainest_agent_like_it():
    variants = {name: {"prompts": {"plan": {"text": name}}} for name in "abc"}
    both = {"d": {"samples": 3, "reply": "free"}}

    found = list(in_tournament(*field(**variants, **both, plain={})))

    assert [each.weights for each in found] == [{name: 1, "plain": -1} for name in "abcd"]
    assert [each.name for each in found] == ["prompts"] * 3 + ["reply+samples"]


def test_a_changed_pipeline_against_one_call_names_the_change():
    [found] = in_tournament(*field(a={"stations": SHORT}, b={"player": "guarded"}))

    assert (found.kind, found.name) == ("combined", "pipeline+stations")

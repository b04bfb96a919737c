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

    assert kinds(a=BOOK | hot, b=hot, c=BOOK, d={}) == ["layer", "layer"]
    assert kinds(a={"model": "x/big"}, b=hot, c={}) == ["tier"]

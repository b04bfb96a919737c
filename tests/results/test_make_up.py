"""What is said of an agent from its stored spec alone."""

import json

import pytest

from plylab.results.make_up import identity, public_make_up

SPEC = {"name": "a", "player": "mine:vote", "model": "x/m", "code": {"mine:vote": "abc"}}


def test_a_name_a_timeout_and_the_order_of_keys_leave_the_identity_alone():
    other = dict(reversed(SPEC.items())) | {"name": "b", "timeout_s": 5, "params": None}

    assert identity(other, "p", None) == identity(SPEC, "p", None)


def test_settings_code_prompts_and_program_each_change_the_identity():
    found = [
        identity(SPEC, "p", None),
        identity(SPEC | {"temperature": 0}, "p", None),
        identity(SPEC | {"code": {"mine:vote": "abd"}}, "p", None),
        identity(SPEC, "q", None),
        identity(SPEC, "p", "engine"),
    ]

    assert len(set(found)) == len(found)


@pytest.mark.parametrize(
    "params",
    [
        {"file": "/home/private/x"},
        {"file": "private.sqlite"},
        {"files": ["C:\\private"]},
        {"server": {"url": "http://private"}},
        {"token": "private"},
    ],
)
def test_no_path_address_or_credential_is_shown(params):
    params |= {"depth": 3}
    shown = public_make_up(SPEC | {"params": params, "stations": [{"use": "mine:s", **params}]})

    assert "private" not in json.dumps(shown)
    assert "depth = 3" in shown["params"]
    assert "depth = 3" in shown["stations"][0]

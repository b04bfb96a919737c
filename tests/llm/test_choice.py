import subprocess
import sys
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plylab.core.errors import BadInput
from plylab.llm.choice import Price, Provider, Settings, choose
from plylab.llm.model import Usage
from plylab.llm.room import Room
from tests.support.provider_rules import LIST_PRICES, charge

CLAUDES = [model for model in LIST_PRICES if model.startswith("claude")]
PRICE = Price(Decimal(1), Decimal(5))


def chosen(model, providers=None, prices=None, **settings):
    return choose(model, Settings(**settings), providers or {}, prices or {})


def refusal(*args, **settings):
    with pytest.raises(BadInput) as caught:
        chosen(*args, **settings)
    return str(caught.value)


@pytest.mark.parametrize(
    ("model", "hint"),
    [
        ("antropic/claude-haiku-4-5", 'Did you mean "anthropic"?'),
        ("claude-haiku-4-5", '"anthropic/claude-haiku-4-5"'),
        ("anthropic/", "a slash"),
        ("claude-cli/--help", "a slash"),
        ("anthropic/claude-sonet-4-6", 'Did you mean "anthropic/claude-sonnet-4-6"?'),
        ("anthropic/claude-sonnet-9", '[prices."anthropic/claude-sonnet-9"]\ninput ='),
        ("claude-cli/sonnet", "is not known"),
        ("openrouter/nobody/nothing", '[prices."openrouter/nobody/nothing"]'),
    ],
)
def test_a_mistaken_model_is_refused_with_the_fix(model, hint):
    message = refusal(model)

    assert message.startswith("model: ")
    assert hint in message


@pytest.mark.parametrize(
    ("model", "settings", "key"),
    [
        ("anthropic/claude-opus-4-7", {"temperature": 0}, "temperature"),
        ("anthropic/claude-haiku-5-5-20261101", {"temperature": 1}, "temperature"),
        ("anthropic/claude-haiku-4-5", {"temperature": 1.5}, "temperature"),
        ("anthropic/claude-haiku-4-5", {"temperature": 0.5, "thinking": True}, "temperature"),
        ("claude-cli/claude-haiku-4-5", {"temperature": 0.5}, "temperature"),
        ("anthropic/claude-haiku-4-5-20251001", {"effort": "low"}, "effort"),
        ("anthropic/claude-sonnet-4-6", {"effort": "xhigh"}, "effort"),
        ("anthropic/claude-opus-5", {"effort": "hihg"}, "effort"),
        ("anthropic/claude-opus-5", {"thinking": 2048}, "thinking"),
        ("anthropic/claude-sonnet-5-5", {"thinking": False}, "thinking"),
        ("anthropic/claude-opus-5-6", {"thinking": False}, "thinking"),
        ("anthropic/claude-haiku-4-5", {"thinking": 1000}, "thinking"),
        ("anthropic/claude-haiku-4-5", {"thinking": 2000, "max_tokens": 2000}, "thinking"),
        ("anthropic/claude-haiku-4-5", {"thinking": True, "max_tokens": 500}, "thinking"),
        ("anthropic/claude-haiku-4-5", {"max_tokens": 100_000}, "max_tokens"),
        ("openai/gpt-5", {"temperature": 0.2}, "temperature"),
        ("openai/gpt-4o", {"effort": "low"}, "effort"),
        ("openrouter/openai/gpt-5", {"effort": "low", "thinking": 2000}, "thinking"),
        ("ollama/qwen3", {"effort": "high", "thinking": False}, "thinking"),
        ("ollama/qwen3", {"max_tokens": 0}, "max_tokens"),
        ("ollama/qwen3", {"timeout_s": float("nan")}, "timeout_s"),
    ],
)
def test_a_setting_that_the_model_rejects_is_refused_by_its_key(model, settings, key):
    assert refusal(model, **settings).startswith(key)


@pytest.mark.parametrize(
    ("name", "provider", "hint"),
    [
        ("mine", Provider("anthropic", "http://localhost:80/v1/"), 'Write "http://localhost:80"'),
        ("mine", Provider("openai", "http://localhost/v1/chat/completions"), 'localhost/v1"'),
        ("mine", Provider("openai", "localhost:8080/v1"), "not a web address"),
        ("mine", Provider("openai", "http://localhost:port/v1"), "not a web address"),
        ("mine", Provider("openai", "http://me:secret@localhost/v1"), "no password"),
        ("mine", Provider("openai", "http://localhost/v1", "sk-secret"), "name of an environment"),
        ("anthropic", Provider("openai", "http://localhost/v1"), 'api = "anthropic"'),
        ("sim", Provider("openai", "http://localhost/v1"), "another name"),
    ],
)
def test_a_mistaken_provider_is_refused_without_repeating_secrets(name, provider, hint):
    message = refusal(f"{name}/m", {name: provider})

    assert message.startswith(f"providers.{name}")
    assert hint in message
    assert "secret" not in message


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]", "192.168.1.9", "gpu.local"])
@pytest.mark.parametrize("key_env", [None, "MY_KEY"])
def test_a_private_server_without_a_price_is_unpriced_not_free(host, key_env):
    choice = chosen("mine/org/m", {"mine": Provider("openai", f"http://{host}:80/v1", key_env)})

    assert (choice.unpriced, choice.charges, choice.key_env) == (True, False, key_env)
    assert choice.model_id == "org/m"


def test_a_public_server_needs_a_price():
    providers = {"mine": Provider("openai", "https://models.example.com/v1")}

    assert '[prices."mine/gpt-5"]' in refusal("mine/gpt-5", providers)
    assert chosen("mine/gpt-5", providers, {"mine/gpt-5": PRICE}).charges


def test_ollama_is_free_until_the_file_prices_it():
    free = chosen("ollama/m")

    assert (free.charges, free.unpriced) == (False, False)
    assert chosen("ollama/m", prices={"ollama/m": PRICE}).charges


def test_the_files_price_wins_and_its_missing_cache_prices_err_high():
    name = "anthropic/claude-opus-5"
    tariff = chosen(name, prices={name: PRICE}).tariff

    assert tariff.cost_usd(Usage(10**6, 10**6, 10**6, 10**6)) == Decimal("8.25")
    assert refusal(name, prices={name: Price(Decimal(-1), Decimal(1))}).startswith("prices.")


def test_an_entry_moves_a_built_in_but_keeps_its_key_and_prices():
    moved = chosen("openai/gpt-5", {"openai": Provider("openai", "http://localhost:1/v1")})

    assert (moved.key_env, moved.charges) == ("OPENAI_API_KEY", True)
    assert moved.endpoint.address({"OPENAI_BASE_URL": "http://other/v1"}) == "http://localhost:1/v1"


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":8000", "http://127.0.0.1:8000/v1"),
        ("gpu:9", "http://gpu:9/v1"),
        ("https://gpu/v1/", "https://gpu/v1"),
    ],
)
def test_ollama_host_is_read_in_all_its_forms(host, url):
    assert chosen("ollama/m").endpoint.address({"OLLAMA_HOST": host}) == url


@pytest.mark.parametrize(
    ("model", "settings", "room"),
    [
        ("anthropic/claude-haiku-4-5", {}, (2_000, 16_000)),
        ("anthropic/claude-haiku-4-5", {"thinking": 10_000}, (12_000, 64_000)),
        ("anthropic/claude-haiku-5-5", {}, (16_000, 128_000)),
        ("anthropic/claude-haiku-5-5", {"thinking": False}, (2_000, 16_000)),
        ("anthropic/claude-opus-5", {"max_tokens": 100}, (100, 800)),
        ("openai/gpt-4o", {"max_tokens": 4_000}, (4_000, 16_384)),
    ],
)
def test_room_suits_the_model(model, settings, room):
    choice = chosen(model, **settings)

    rooms = Room(choice)
    assert (rooms.after(0), rooms.after(room[1] - 1), rooms.after(room[1])) == (*room, None)
    assert len({choice, chosen(model, **settings)}) == 1


@given(
    st.sampled_from(CLAUDES),
    st.sampled_from(["", "-20261221"]),
    st.tuples(*[st.integers(0, 60_000)] * 4),
)
def test_prices_equal_the_published_ones_and_stay_under_the_ceiling(model, date, counts):
    tariff = chosen(f"anthropic/{model}{date}").tariff

    cost = tariff.cost_usd(Usage(*counts))

    assert cost == charge(model, {}, *counts)
    assert cost <= tariff.ceiling_usd(sum(counts[:3]), counts[3])


def test_haiku_5_5_costs_five_times_as_much_above_100000_prompt_tokens():
    tariff = chosen("anthropic/claude-haiku-5-5").tariff

    assert tariff.cost_usd(Usage(100_000)) == Decimal("0.01")
    assert tariff.cost_usd(Usage(100_000, cache_read_tokens=1)) == Decimal("0.05000005")


def test_a_free_model_loads_no_sdk_and_no_price_data():
    program = (
        "import sys; from plylab.llm.choice import *; from plylab.llm.providers import *;"
        "require_access(choose('ollama/m', Settings(), {}, {}), {});"
        "print({'anthropic', 'openai', 'genai_prices'} & sys.modules.keys())"
    )

    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"

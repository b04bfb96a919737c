import json
import random
import string
from urllib.parse import quote, quote_plus

import pytest

from plylab.core.secrets import hide, hide_variables, mask, path_tokens

CHESS = (
    '{"move": "e2e4", "plan": "none; 1. e4 e5 2. Nf3, the Sicilian is not-needed, anything wins", '
    '"candidates": ["O-O-O", "Qxe7#", "e7e8=Q"], "key": "e4", "line": "e2e4 e7e5 1/2-1/2", '
    '"fen": "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1", "nodes": 12345678} '
    "ollama at http://127.0.0.1:11434/api/v1 wants a password, x"
)


@pytest.mark.parametrize(
    "placeholder",
    [
        *("", "x", "none", "ollama", "e4", "EMPTY", "/api/v1", "anything", "not-needed"),
        *("password", "Sicilian", "candidates", "12345678", "e2e4 e7e5", "1. e4 e5 2. Nf3"),
        *("rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR", "<secret>"),
    ],
)
def test_a_placeholder_key_damages_no_chess_and_no_word(placeholder):
    hide(placeholder)

    assert mask(CHESS) == CHESS


def test_a_key_that_could_be_a_word_is_masked_where_it_is_called_a_key():
    hide("swordfish")

    said = mask('Bearer swordfish, {"x-api-key": "swordfish"}, a swordfish')

    assert said == 'Bearer <secret>, {"x-api-key": "<secret>"}, a swordfish'


def test_any_key_is_masked_in_every_spelling_and_masking_twice_changes_nothing():
    rng = random.Random(1)
    for _ in range(100):
        letters = string.ascii_letters + string.digits + "-_/+=\"\\ %&'é😀"
        key = "k9" + "".join(rng.choices(letters, k=rng.randint(14, 40))) + "z"
        hide(f" {key}\n")
        once = json.dumps(key)[1:-1]
        for spelling in (
            *(key, once, once.replace("/", "\\/"), json.dumps(once)[1:-1], repr(key)[1:-1]),
            *(quote(key), quote(key, safe=""), quote_plus(key), quote(quote(key, safe=""))),
        ):
            masked = mask(f"Nf3 {spelling}, then{spelling}e4")

            assert masked == "Nf3 <secret>, then<secret>e4" == mask(masked)
    assert mask(CHESS) == CHESS


def test_a_key_that_holds_another_is_masked_whole():
    hide("made-up-0123456789")
    hide("made-up-0123456789-and-more")

    assert mask("made-up-0123456789-and-more") == "<secret>"


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("OPENAI_API_KEY_2", "Zq81hfk20dm", "Zq81hfk20dm"),
        ("LICHESS_TOKEN", "lip_Zq81hfk20dm", "lip_Zq81hfk20dm"),
        ("PGPASSWORD", "a1b2c3d4e5", "a1b2c3d4e5"),
        ("PLYLAB_DATABASE_URL", "postgresql://me:Zq81%40fk20@db/x", "Zq81@fk20"),
        ("PLYLAB_DATABASE_URL", "host=db password=Zq81hfk20dm", "Zq81hfk20dm"),
        ("PLYLAB_WEBHOOK_URL", "https://hooks.example/a/Zq81hfk20dm", "Zq81hfk20dm"),
        ("OPENAI_BASE_URL", "https://proxy.example/Zq81hfk20dm/v1", "Zq81hfk20dm"),
        ("OLLAMA_HOST", "box:11434/Zq81hfk20dm", "Zq81hfk20dm"),
    ],
)
def test_variables_give_their_secrets(name, value, secret):
    hide_variables({name: value, "HOME": "/home/somebody9", "KEY_DIR": "/home/somebody9"})

    assert mask(f"{secret} in /home/somebody9") == "<secret> in /home/somebody9"


def test_a_password_in_any_url_is_masked():
    assert mask("postgresql://me:p@ss@db/x") == "postgresql://me:<secret>@db/x"


@pytest.mark.parametrize(
    "path",
    [
        *("", "/v1", "/api/v1", "/v1beta/openai", "/compatible-mode/v1", "/engines/llama.cpp/v1"),
        *("/openai/deployments/gpt-4o-mini", "/serving-endpoints", "/inference/v1", "/anthropic"),
        *("/models/Meta-Llama-3.1-70B-Instruct/v1", "/claude-sonnet-4-20250514", "/<secret>/v1"),
    ],
)
def test_an_ordinary_path_holds_no_token(path):
    assert path_tokens(f"https://a1b2c3d4e5f6.example:8443{path}") == []


@pytest.mark.parametrize(
    "token",
    [
        *("550e8400-e29b-41d4-a716-446655440000", "a3f9c2e1", "tok-abc123", "my-secret-path"),
        *("AbCdEfGhIjKl", "qzkxwvtrplm", "bot123456:ABC-DEF", "correct-horse-battery-staple"),
        *("dG9rZW4%2Bdg==", "8492017465", "PATHTOKEN"),
    ],
)
def test_a_token_in_a_path_is_found(token):
    assert path_tokens(f"http://localhost/api/{token}/v1/") == [token]

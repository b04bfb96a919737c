"""Nine-station agents on a real language model. docs/models.md says how to switch this on."""

import json
import os
import time
from collections import Counter
from decimal import Decimal
from urllib.parse import urlsplit

import chess
import psycopg
import pytest
from psycopg.rows import dict_row

from plylab.pipeline.graph import NINE
from tests.support.isolation import require_loopback

SERVER = os.environ.get("PLYLAB_TEST_LLAMA_URL", "").rstrip("/").removesuffix("/v1")
PLIES = 2
PATIENCE_S = 1800

pytestmark = [
    pytest.mark.skipif(not SERVER, reason="PLYLAB_TEST_LLAMA_URL names no llama.cpp server"),
    pytest.mark.timeout(PATIENCE_S + 60),
]

EXPERIMENT = """
name = "real"
pairs = 1
openings = "start"
max_plies = {plies}
tries = 2
out_of_tries = "random"

[budget]
total_usd = 5

[providers.llama]
api = "{api}"
base_url = "{base_url}"

[prices."llama/default"]
input = 2
output = 10
cache_read = 0.5
cache_write = 3
"""
AGENT = """
[[agents]]
name = "{name}"
model = "llama/default"
max_tokens = 64
temperature = 0.3
constrain_moves = {constrain}
tools = true
memory = true
"""


def priced(call):
    return (
        2 * call["input_tokens"]
        + 10 * call["output_tokens"]
        + Decimal("0.5") * call["cache_read_tokens"]
        + 3 * call["cache_write_tokens"]
    ) / 10**6


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_a_short_tournament(api, cli, database_url, tmp_path):
    require_loopback(urlsplit(SERVER).hostname)
    # llama.cpp holds a model to a schema on the OpenAI API only.
    constrained = api == "openai"
    base_url = f"{SERVER}/v1" if api == "openai" else SERVER
    (tmp_path / "real.toml").write_text(
        EXPERIMENT.format(api=api, base_url=base_url, plies=PLIES)
        + "".join(AGENT.format(name=name, constrain=json.dumps(constrained)) for name in "ab")
    )

    started = time.monotonic()
    run = cli("run", "real.toml", timeout=PATIENCE_S)
    seconds = round(time.monotonic() - started)

    with psycopg.connect(database_url, row_factory=dict_row) as conn:
        experiments, games, moves, turns, stations, calls, debriefs, lessons = (
            conn.execute(f"SELECT * FROM chess.{table}").fetchall()
            for table in (
                *("experiments", "games", "moves ORDER BY ply", "turns"),
                *("stations ORDER BY place", "calls ORDER BY id", "debriefs", "lessons"),
            )
        )
    kept = tmp_path / "record.json"
    record = {"calls": calls, "turns": turns, "lessons": lessons}
    kept.write_text(json.dumps(record, default=str, indent=1))
    print(
        f"\n{api}: {seconds} s; games {dict(Counter(game['status'] for game in games))}; "
        f"moves {dict(Counter(move['source'] for move in moves))}; "
        f"calls {dict(Counter(call['stop'] or call['state'] for call in calls))}; "
        f"{sum(turn['rejected'] for turn in turns)} answers rejected; {len(lessons)} lessons; "
        f"raw replies in {kept}"
    )

    assert run.returncode == 0, run.stdout + run.stderr
    assert [game["status"] for game in games] == ["finished", "finished"]
    assert [debrief["done"] for debrief in debriefs] == [True] * 4
    for game in games:
        board = chess.Board()
        for move in moves:
            if move["game_id"] == game["id"]:
                board.push_uci(move["uci"])
        assert board.fen() == game["fen"]
        assert board.ply() == PLIES
    if constrained:
        assert any(move["source"] == "player" for move in moves)

    assert len(turns) == 2 * PLIES
    for turn in turns:
        ply = (turn["game_id"], turn["ply"])
        own = {row["station"]: row for row in stations if (row["game_id"], row["ply"]) == ply}
        assert list(own) == NINE.split()
        for name in ("plan", "candidates"):
            assert any(own[name]["replies"])
            assert own[name]["input_tokens"] > 100
            assert own[name]["cost_usd"] > 0

    answered = [call for call in calls if call["state"] == "answered"]
    assert {"probe", "plan", "candidates", "debrief"} <= {call["station"] for call in answered}
    for call in answered:
        assert 0 < call["output_tokens"] <= call["max_tokens"]
        assert call["cost_usd"] == priced(call)
        assert call["cost_usd"] <= call["reserved_usd"]
    assert experiments[0]["committed_usd"] == sum(call["cost_usd"] for call in calls)

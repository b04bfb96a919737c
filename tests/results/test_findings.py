import io
import json
import re

import pytest
from rich.console import Console

from plylab.reports.layout import full_report
from plylab.reports.render.terminal import render_terminal
from plylab.results.findings import load_findings
from tests.support import rows

LAYERS = {"tools": ["book", "engine"], "memory": True, "memory_placebo": True, "evolution": True}
CLASSES = {"best": 5, "good": 2, "inaccuracies": 0, "mistakes": 2, "blunders": 1}
SCREEN = {"parent_loss": 0.777, "challenger_loss": 0.111, "proposals": []}
GATE = {"kind": "fixed", "counts": [1, 2, 3, 4, 0], "false_promotion_rate": 0.25}


@pytest.fixture
async def findings(pool):
    experiment = await rows.add_experiment(pool)
    memory = (await rows.insert(pool, "slices", name="s"))["id"]
    a = await rows.add_agent(pool, experiment, "[b]a", spec=LAYERS, slice_id=memory)
    b = await rows.add_agent(pool, experiment, "bare")
    game, _ = [await rows.add_game(pool, experiment, a, b, "1-0") for _ in range(2)]

    search = {"engine": "Fish", "depth": 12, "search": "", "critical_plies": []}
    await rows.insert(pool, "graded_games", game_id=game, **search)
    means = {"accuracy": 81.5, "average_loss_cp": 44, "candidates_loss": 0.03, "reflect_loss": 0.01}
    side = {"color": "white", "moves": 10, "split_moves": 9}
    await rows.insert(pool, "graded_sides", game_id=game, **side | means | CLASSES)

    mine = {"game_id": game, "agent_id": a}
    for hits in (0, 0, 0, 2):
        recall = {"station": "recall_position", "elapsed_ms": 1, "hits": hits}
        await rows.insert(pool, "memory_events", **mine | recall)
    await rows.insert(pool, "debriefs", done=True, mode="result", **mine)
    await rows.add_turn(pool, game, 7, a, left_book=True)

    await rows.add_generation(pool, b, 0)
    parent = await rows.add_generation(pool, a, 0)
    verdict = {"parent_id": parent, "state": "rejected", "screen": SCREEN, "gate": GATE}
    challenger = await rows.add_generation(pool, a, 1, **verdict)
    await rows.add_gate_game(pool, experiment, a, challenger, parent, "0-1")
    await rows.add_call(pool, experiment, a, cost_usd=0.5, generation_id=challenger)
    return await load_findings(pool, experiment)


def test_json_gives_each_figure_with_its_count_and_null_for_nothing(findings):
    report = json.loads(json.dumps(findings.to_json(), allow_nan=False))

    a, bare = report["standings"]
    assert a["layers"].items() >= (LAYERS | {"engine_advice": True}).items()
    assert a["quality"].items() >= (CLASSES | {"games": 1, "moves": 10, "accuracy": 81.5}).items()
    assert a["recall"]["position"] == {"recalls": 4, "hits": 1, "hit_rate": 0.25}
    assert a["recall"]["opponent"]["hit_rate"] is None
    assert a["book_exit"] == {"games": 1, "mean_ply": 7}
    assert (bare["quality"], bare["recall"], bare["book_exit"]) == (None, None, None)
    assert report["games_ungraded"] == 1
    _, tried = report["generations"]
    assert (tried["gate"], tried["cost_usd"]) == (GATE | {"games": 20, "points": 10}, 0.5)


def test_the_terminal_labels_the_layers_and_never_shows_a_screens_loss(findings):
    console = Console(file=io.StringIO(), width=160)
    console.print(render_terminal(full_report(findings)))

    text = " ".join(console.file.getvalue().split())
    for said in (
        "[b]a tools (book, engine advice), placebo memory, evolution",
        "[b]a 1 10 81.5% 44",
        "[b]a 5 2 0 2 1",
        "[b]a 3.0 1.0",
        "1 finished game. `plylab grade pilot` catches up",
        "[b]a 25% (1% to 88%)",
        "1 from the result alone",
        "[b]a 7.0",
        "10/20 $0.50 rejected",
        "False-promotion rate: 25%",
        "$0.50 went on evolution",
    ):
        assert said in text
    assert not re.search(r"777|77\.7|111|11\.1", text)


@pytest.mark.parametrize(
    ("settings", "used", "idle"),
    [
        ({}, ["code"], ["engine", "tablebase"]),
        ({}, [], ["tablebase"]),
        ({"syzygy_path": "/tables"}, ["code", "engine"], []),
        ({"lichess_tablebase": True, "lichess_cloud_eval": True}, ["code"], []),
    ],
)
async def test_a_tool_without_a_source_gets_no_credit(pool, settings, used, idle):
    experiment = await rows.add_experiment(pool, spec={"tools": settings})
    tools = ["book", "engine", "tablebase"]
    a = await rows.add_agent(pool, experiment, "a", model="x/m", spec={"tools": tools})
    b = await rows.add_agent(pool, experiment, "b", model="x/m")
    await rows.add_game(pool, experiment, a, b, "1-0")
    for what in used:
        await rows.insert(pool, "versions", experiment_id=experiment, what=what, value="1")

    findings = await load_findings(pool, experiment)

    layers = findings.agents["a"].layers
    assert layers.tools == [tool for tool in tools if tool not in idle]
    assert layers.tools_without_source == idle
    assert [limit.split()[1] for limit in findings.limits if "no source" in limit] == idle
    assert layers.engine_advice == ("engine" not in idle)
    assert [e.kind for e in findings.effects] == ["layer" if "engine" in idle else "engine_advice"]

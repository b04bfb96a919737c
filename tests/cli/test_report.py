import json
from pathlib import Path

import pytest

from plylab.cli.report import command
from plylab.core.errors import BadInput
from tests.support.rows import add_agent, add_call, add_experiment, add_game


async def test_report_prints_json_for_scripts_and_tables_on_any_terminal(cli, pool):
    experiment = await add_experiment(pool)
    a = await add_agent(pool, experiment, "棋", simulated=True)
    b = await add_agent(pool, experiment, "small")
    await add_game(pool, experiment, a, b, "1-0")
    await add_call(pool, experiment, a, cost_usd=1.25)

    as_json = cli("report", "pilot", "--json", env={"PYTHONIOENCODING": "ascii"})
    table = cli("report", "pilot", env={"PYTHONIOENCODING": "ascii"})

    assert (as_json.returncode, as_json.stderr, table.returncode, table.stderr) == (0, "", 0, "")
    report = json.loads(as_json.stdout)
    whole = {"name": "pilot", "state": "finished", "games_finished": 1, "games_scheduled": 1}
    assert report.items() >= (whole | {"cost_usd": 1.25, "simulated": True}).items()
    winner = report["standings"][0]
    score = {"games": 1, "wins": 1, "draws": 0, "losses": 0, "points": 1.0, "forfeits": 0}
    assert winner.items() >= (score | {"agent": "棋", "cost_usd": 1.25, "simulated": True}).items()
    assert winner["elo_low"] < winner["elo"] < winner["elo_high"]
    assert "pilot: finished" in table.stdout
    assert "(sim)" in table.stdout


async def test_figures_go_to_a_new_folder_and_a_file_in_its_place_is_refused(cli, pool, tmp_path):
    experiment = await add_experiment(pool)
    a, b = [await add_agent(pool, experiment, name) for name in "ab"]
    for result in ("1-0", "0-1", "1/2-1/2"):
        await add_game(pool, experiment, a, b, result)
    folder = tmp_path / "paper" / "figures"

    written = cli("report", "pilot", "--figures", str(folder), "--full")
    refused = cli("report", "pilot", "--figures", str(folder / "ratings.pdf"))

    assert written.returncode == 0 and "Crosstable" in written.stdout
    assert (folder / "ratings.pdf").read_bytes().startswith(b"%PDF")
    assert {path.suffix for path in folder.glob("standings.*")} == {".csv", ".md", ".tex"}
    assert refused.returncode == 2 and "Give --figures a folder" in refused.stderr


async def test_an_unknown_name_is_bad_input(cli, pool):
    await add_experiment(pool)

    done = cli("report", "pliot", "--json")

    assert (done.returncode, done.stdout) == (2, "")
    assert "Did you mean 'pilot'?" in done.stderr


async def test_html_goes_to_a_file_as_utf_8(cli, pool, tmp_path):
    await add_experiment(pool, "棋")
    page = tmp_path / "page.html"

    written = cli("report", "棋", "--html", str(page), env={"PYTHONIOENCODING": "ascii"})

    assert (written.returncode, written.stdout, written.stderr) == (0, "", "")
    assert page.read_bytes().startswith(b"<!doctype html>")
    assert "<h1>棋</h1>" in page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"as_json": True, "as_html": True}, "Give one"),
        ({"output": Path("notes.txt")}, "Add --html or --json"),
        ({"as_html": True, "file": Path("pilot.toml")}, "--output FILE"),
    ],
)
def test_an_unclear_request_is_refused_with_the_fix(options, fix):
    with pytest.raises(BadInput, match=fix):
        command("pilot", **options)

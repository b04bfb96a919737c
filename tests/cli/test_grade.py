import asyncio
import signal

import pytest

from tests.support import rows


@pytest.mark.stockfish
async def test_grading_is_interrupted_resumed_and_deepened(cli, pool):
    experiment = await rows.add_experiment(pool, spec={"grading": {"depth": 2, "processes": 1}})
    agents = [await rows.add_agent(pool, experiment, name) for name in "ab"]
    await rows.add_game(pool, experiment, *agents, "0-1", moves="f3 e5 g4 Qh4#")

    endless = cli.start("grade", "pilot", "--depth", 60)
    assert "Games to go: 1" in endless.stderr.readline()
    async with asyncio.timeout(30):
        while not await pool.fetch("SELECT FROM chess.leases"):
            await asyncio.sleep(0.02)
    endless.send_signal(signal.SIGINT)
    assert endless.communicate(timeout=30)[1] == "Stopped. The same command carries on from here.\n"
    assert endless.returncode == 130
    assert not await pool.fetch("SELECT FROM chess.leases")

    for flags, depth in (([], 2), (["--depth", 4, "--hash", 1], 4)):
        done = cli("grade", "pilot", *flags)
        assert done.stdout == f"1 of 1 finished games are graded at depth {depth} or more.\n"
        assert await pool.fetchval("SELECT array_agg(depth) FROM chess.grades") == [depth] * 4


def test_a_missing_stockfish_is_named(cli):
    done = cli("grade", "pilot", env={"STOCKFISH_PATH": "nowhere"})

    assert done.returncode == 2
    assert "STOCKFISH_PATH" in done.stderr


MOVERS = """
name = "pilot"
pairs = 3
max_plies = 10
agents = [{{ name = "a", player = "random" }}, {{ name = "b", player = "random" }}]
grading = {{ depth = {depth}, background = {background} }}
"""


@pytest.mark.stockfish
@pytest.mark.parametrize(("background", "graded"), [("true", 6), ("false", 0)])
async def test_run_finishes_its_grading(cli, pool, tmp_path, background, graded):
    file = tmp_path / "pilot.toml"
    file.write_text(MOVERS.format(depth=6, background=background))

    done = cli("run", file)

    assert done.returncode == 0, done.stderr
    assert await pool.fetchval("SELECT count(*) FROM chess.graded_games") == graded


@pytest.mark.stockfish
async def test_ctrl_c_skips_the_grading_and_still_prints_the_report(cli, pool, tmp_path):
    file = tmp_path / "pilot.toml"
    file.write_text(MOVERS.format(depth=60, background="true"))

    endless = cli.start("run", file)
    assert any("Games to go: 6" in line for line in endless.stderr)
    endless.send_signal(signal.SIGINT)
    report, notices = endless.communicate(timeout=60)

    assert endless.returncode == 0, notices
    assert "6 of 6 finished games are not graded" in notices
    assert "pilot" in report
    assert not await pool.fetch("SELECT FROM chess.leases")

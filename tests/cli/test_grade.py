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

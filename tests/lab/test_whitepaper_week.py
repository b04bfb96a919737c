"""A week of the packaged `whitepaper` schedule, on a clock that the test controls."""

import os
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from plylab.analysis.ladder import shipped_ladder
from plylab.experiment.calibration_rungs import FIRST_SPREAD
from plylab.experiment.file import read_experiment
from plylab.lab import calibration
from plylab.lab import worker_loop as shift
from plylab.lab.timekeeper import keep_time

MONDAY = datetime(2027, 3, 1, tzinfo=UTC)
OWN_GAMES = "FROM chess.games WHERE experiment_id = 1"


@pytest.mark.stockfish
async def test_a_week_has_24_games_a_day_and_one_calibration_on_sunday(lab, monkeypatch):
    monkeypatch.setattr(shift, "POLL_S", 0.03)
    ladder = replace(shipped_ladder(), rules={"openings": "start", "max_plies": 1})
    monkeypatch.setattr(calibration, "shipped_ladder", lambda: ladder)
    # Its timetable and budgets as packaged, with the simulated model and games of one ply.
    week = read_experiment("whitepaper", budget_usd=100).spec.stored()
    week |= {"max_plies": 1, "grading": {"background": False, "depth": 1}}
    week["prices"] = {"sim/novice": {"input": 0.01, "output": 0.01}}
    week["agents"] = [agent | {"model": "sim/novice", "tools": []} for agent in week["agents"]]
    await lab.set_clock(MONDAY)
    await lab.submit(week)

    async with lab.working():
        for day in range(7):
            for hour in range(12):
                await lab.set_clock(MONDAY + timedelta(days=day, hours=hour))
                if hour == 0:
                    await keep_time(lab.pool, os.environ)
                played = 24 * day + 2 * (hour + 1)
                await lab.until(f"SELECT count(finished_at) >= {played} {OWN_GAMES}")
        assert await lab.pool.fetchval("SELECT count(*) FROM chess.calibrations") == 0
        await lab.set_clock(MONDAY + timedelta(days=6, hours=12))
        await keep_time(lab.pool, os.environ)
        await keep_time(lab.pool, os.environ)
        await lab.until("SELECT count(*) = 4 FROM chess.progress WHERE state = 'finished'")

    games = await lab.games("whitepaper")
    assert Counter(game["admitted_at"].day for game in games) == dict.fromkeys(range(1, 8), 24)
    for board in ("Board 1", "Board 2"):
        times = sorted(game["admitted_at"] for game in games if game["board"] == board)
        assert min(later - earlier for earlier, later in pairwise(times)) == timedelta(hours=1)
    rungs = "SELECT substr(name, 8) FROM chess.agents WHERE name LIKE 'ladder:%'"
    assert {rung for (rung,) in await lab.pool.fetch(rungs)} == set(FIRST_SPREAD)
    committed = await lab.pool.fetchval("SELECT committed_usd FROM chess.experiments WHERE id = 1")
    assert committed == await lab.pool.fetchval("SELECT sum(cost_usd) FROM chess.calls") > 0
    tried = "SELECT count(*) FROM chess.generations WHERE number > 0 AND state <> 'due'"
    assert await lab.pool.fetchval(tried) == 6

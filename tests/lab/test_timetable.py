"""Recurring experiments, on a clock that the test controls."""

import json
import os
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web

from plylab.analysis.ladder import shipped_ladder
from plylab.experiment.timetable_spec import next_time
from plylab.lab import calibration
from plylab.lab.stopping import Stop
from plylab.lab.timekeeper import keep_time
from plylab.lab.worker import start_worker
from plylab.results.status import load_status
from plylab.store.play import control
from tests.lab.test_calibration import decide
from tests.support.lab import agent, experiment
from tests.support.provider_server import Status, default_script

MONDAY = datetime(2027, 3, 1, tzinfo=UTC)
MOVERS = agent("a", "random"), agent("b", "random")


def played(count):
    return f"SELECT count(*) = {count} FROM chess.games WHERE status = 'finished'"


def test_a_daily_time_comes_once_a_day_through_both_changes_of_the_clocks():
    time, days = datetime(2027, 1, 1, tzinfo=UTC), []
    for _ in range(365):
        time = next_time("30 2 * * *", "Europe/Paris", time.astimezone(UTC))
        days.append(time.timetuple().tm_yday)

    assert days == list(range(1, 366))
    assert next_time("0 9 * * MON", "Asia/Tokyo", MONDAY) == MONDAY + timedelta(days=7)


async def test_missed_runs_happen_once_and_memory_carries_across_them(lab, server, tmp_path):
    (tmp_path / "book.pgn").write_text("1. e4 *\n\n1. d4 *")
    agents = agent("a", "pipeline", memory=True, lessons="result"), agent("z", "random")
    schedule = {"cron": "0 0 * * *", "occurrences": 2}
    pilot = experiment(server, *agents, openings="book.pgn", max_plies=2, schedule=schedule)
    await lab.set_clock(MONDAY)
    experiment_id = await lab.submit(pilot)
    async with lab.working():
        await lab.until(played(2))
        await lab.until("SELECT bool_and(done) FROM chess.debriefs")
    assert not any("Your lessons" in seen.user for seen in server.seen)

    await lab.set_clock(MONDAY + timedelta(days=5))
    await lab.submit(pilot)
    (tmp_path / "book.pgn").unlink()
    await keep_time(lab.pool, {})
    await keep_time(lab.pool, {})
    report = await lab.work(experiment_id)

    assert (report.state, report.games_finished) == ("finished", 4)
    assert {game["sans"][0] for game in await lab.games()} == {"e4", "d4"}
    assert any("Your lessons" in seen.user for seen in server.seen)


async def test_an_occurrence_waits_for_the_last_one_to_be_played(lab):
    await lab.set_clock(MONDAY)
    await lab.submit(experiment(None, *MOVERS, schedule={"cron": "0 * * * *", "start_now": False}))
    assert await lab.games() == []

    for hours in (1, 2, 3):
        await lab.set_clock(MONDAY + timedelta(hours=hours))
        await keep_time(lab.pool, {})

    assert len(await lab.games()) == 2


async def test_the_pace_holds_across_workers(lab):
    boards = [{"name": "A", "games_per_hour": 1.0}, {"name": "B", "games_per_hour": 1.0}]
    await lab.set_clock(MONDAY)
    await lab.submit(
        experiment(None, *MOVERS, pairs=3, boards=boards, schedule={"games_per_day": 3})
    )

    async with lab.working(), lab.working():
        for hours, games in ((0, 2), (0.9, 2), (1, 3), (5, 3), (24, 5), (25, 6)):
            await lab.set_clock(MONDAY + timedelta(hours=hours))
            await lab.until(played(games))

    began = [(g["admitted_at"] - MONDAY) / timedelta(hours=1) for g in await lab.games()]
    assert sorted(began) == [0, 0, 1, 24, 24, 25]
    assert len({(g["board"], g["admitted_at"]) for g in await lab.games()}) == 6


async def test_one_broken_schedule_does_not_hold_up_the_others(lab, caplog):
    schedule = {"cron": "0 * * * *", "start_now": False}
    await lab.set_clock(MONDAY)
    for name in ("broken", "pilot"):
        await lab.submit(experiment(None, *MOVERS, name=name, schedule=schedule))
    await lab.pool.execute("UPDATE chess.experiments SET spec = '{}' WHERE name = 'broken'")

    await lab.set_clock(MONDAY + timedelta(hours=1))
    await keep_time(lab.pool, {})

    assert len(await lab.games()) == 2
    assert "occurrence of broken could not be added" in caplog.text


@pytest.fixture
async def calibrated(lab, server, monkeypatch):
    """An experiment in its only occurrence, whose hourly calibration has just fallen due."""
    ladder = replace(shipped_ladder(), rules={"openings": "start", "max_plies": 2})
    monkeypatch.setattr(calibration, "shipped_ladder", lambda: ladder)
    schedule = {"cron": "@daily", "occurrences": 1, "calibrate": "@hourly"}
    schedule["calibration_rungs"] = ["random"]
    pilot = experiment(server, agent("a"), agent("z", "random"), max_plies=2, schedule=schedule)
    await lab.set_clock(MONDAY)
    await lab.submit(pilot)
    await lab.set_clock(MONDAY + timedelta(hours=1))
    return pilot


async def newest(lab):
    return await lab.pool.fetchval("SELECT max(id) FROM chess.experiments")


async def states(lab):
    rows = await lab.pool.fetch("SELECT state FROM chess.progress ORDER BY experiment_id")
    return [state for (state,) in rows]


@pytest.mark.stockfish
async def test_a_calibration_stays_due_until_a_worker_has_the_key(lab, calibrated, monkeypatch):
    calibrated["providers"]["local"]["api_key_env"] = "LOCAL_KEY"
    monkeypatch.setenv("LOCAL_KEY", "not-a-real-key")
    await lab.submit(calibrated)
    await lab.set_clock(MONDAY + timedelta(hours=2.5))

    await keep_time(lab.pool, os.environ | {"LOCAL_KEY": ""})
    [only] = (await load_status(lab.pool)).experiments
    assert "calibration is overdue" in only.waiting[-1].text
    await keep_time(lab.pool, os.environ)
    assert await states(lab) == ["running", "running"]
    await lab.work(await newest(lab))
    await keep_time(lab.pool, os.environ)
    assert await states(lab) == ["running", "finished"]


@pytest.mark.stockfish
async def test_a_run_plays_out_a_calibration_that_outlasts_its_payer(lab, calibrated):
    await keep_time(lab.pool, os.environ)
    await lab.work(1)

    async with start_worker(lab.pool, os.environ, Stop()) as worker:
        await worker.see_through(1)

    assert await states(lab) == ["finished", "finished"]


@pytest.mark.stockfish
async def test_a_calibration_keeps_its_payers_cap_and_resumes_when_that_is_raised(lab, calibrated):
    await keep_time(lab.pool, os.environ)
    await lab.pool.execute("UPDATE chess.experiments SET per_move_usd = 0.00001 WHERE id = 1")

    assert (await lab.work(2)).games_set_aside == 2
    await lab.submit(calibrated)
    assert (await lab.work(2)).state == "finished"


@pytest.mark.stockfish
async def test_no_calibration_follows_a_stop_in_the_last_occurrence(lab, calibrated):
    await lab.pool.execute("UPDATE chess.games SET status = 'active'")
    await control.stop(lab.pool, 1)

    await keep_time(lab.pool, os.environ)

    assert await states(lab) == ["running"]


@pytest.fixture
async def webhook():
    heard = []

    async def listen(request):
        heard.append(json.loads(await request.text()))
        return web.Response()

    runner = web.ServerRunner(web.Server(listen))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield {"PLYLAB_WEBHOOK_URL": f"http://127.0.0.1:{runner.addresses[0][1]}/secret"}, heard
    await runner.cleanup()


async def test_a_worker_tries_again_after_an_outage_and_the_webhook_hears_of_it(
    lab, server, webhook
):
    env, heard = webhook
    server.script = lambda seen: Status(503)
    await lab.set_clock(MONDAY)
    await lab.submit(experiment(server, agent("a"), agent("z", "random"), retries=0))

    async with lab.working(env):
        await lab.until("SELECT pause_reason FROM chess.experiments")
        server.script = default_script
        await lab.set_clock(MONDAY + timedelta(minutes=10))
        await keep_time(lab.pool, {})
        await lab.until("SELECT count(*) FROM chess.notices WHERE kind = 'finished'")

    assert [(n["event"], n["experiment"]) for n in heard] == [
        ("paused", "pilot"),
        ("finished", "pilot"),
    ]
    assert "503" in heard[0]["text"]


@pytest.mark.stockfish
async def test_the_webhook_hears_of_drift_once(lab, calibrated, webhook):
    env, heard = webhook
    calibrated["schedule"]["calibration_pairs"] = 20
    await lab.submit(calibrated)
    ids = []
    for hours, beaten in ((2, ["random"]), (3, [])):
        await lab.set_clock(MONDAY + timedelta(hours=hours))
        await keep_time(lab.pool, os.environ)
        ids.append(await newest(lab))
        await decide(lab, ids[-1], beaten)

    async with start_worker(lab.pool, os.environ | env, Stop()) as worker:
        for experiment_id in ids * 2:
            await worker.work_on(experiment_id)

    [drift] = [notice for notice in heard if notice["event"] == "drift"]
    assert drift["experiment"] == "pilot calibration 2"
    assert "plays weaker" in drift["text"]


async def test_an_end_that_its_worker_never_announced_is_announced_by_another(lab, webhook):
    env, heard = webhook
    experiment_id = await lab.submit(experiment(None, *MOVERS))
    async with start_worker(lab.pool, os.environ, Stop()) as dying:
        await dying.run_loop(experiment_id)
    assert not await lab.pool.fetch("SELECT FROM chess.notices")

    async with lab.working(env):
        await lab.until("SELECT count(*) FROM chess.notices")
        await keep_time(lab.pool, {})

    assert [notice["text"] for notice in heard] == ["pilot: Finished, after 2 games."]


async def test_a_mistyped_webhook_costs_only_a_warning(lab, monkeypatch, caplog):
    monkeypatch.setenv("PLYLAB_WEBHOOK_URL", "http://127.0.0.1:99999/secret")

    assert (await lab.run(experiment(None, *MOVERS))).state == "finished"
    assert "webhook in PLYLAB_WEBHOOK_URL failed" in caplog.text
    assert "/secret" not in caplog.text


async def test_a_game_that_keeps_crashing_is_set_aside_with_its_error(lab):
    experiment_id = await lab.submit(experiment(None, *MOVERS))
    await lab.pool.execute("UPDATE chess.games SET opening_moves = '{e2e5}' WHERE number = 1")

    report = await lab.work(experiment_id)

    assert (report.games_finished, report.games_set_aside) == (1, 1)
    assert "keeps crashing: IllegalMoveError" in report.set_aside[0].reason

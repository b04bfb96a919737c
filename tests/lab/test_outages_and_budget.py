"""A provider's failure or a spent budget pauses the run. Neither is ever a result."""

import asyncio
from decimal import Decimal

import pytest

from plylab.lab.live import LiveRunner
from tests.support.lab import agent, board_of, experiment, station_of
from tests.support.provider_server import (
    CutOff,
    Drop,
    ErrorIn200,
    Hang,
    Status,
    default_script,
    in_turn,
)


def failing_at_ply_3(fault):
    def script(seen):
        playing = station_of(seen) != "probe"
        return fault if playing and board_of(seen).ply() == 2 else default_script(seen)

    return script


@pytest.mark.parametrize(
    "fault", [Status(429), Status(503), ErrorIn200(), Drop(), Hang()], ids=repr
)
async def test_a_passing_failure_is_retried_then_pauses_and_resumes(lab, server, fault):
    def pilot(**keys):
        return experiment(server, agent("a", **keys), agent("z", "random"), retries=2)

    server.script = failing_at_ply_3(fault)
    impatient = {"timeout_s": 1.0} if isinstance(fault, Hang) else {}
    report = await lab.run(pilot(**impatient))

    assert report.state == "paused"
    assert "Still failing after" in report.pause_reason
    first, _ = await lab.games()
    assert (first["result"], first["ply"]) == (None, 2)

    server.script = default_script
    assert (await lab.run(pilot())).state == "finished"
    assert {game["termination"] for game in await lab.games()} == {"ply_limit"}
    assert await lab.pool.fetchval("SELECT sum(rejected) FROM chess.turns") == 0


async def test_a_brief_outage_passes_unnoticed(lab, server):
    server.script = in_turn(Status(529), Status(429, retry_after=0), Status(500))

    report = await lab.run(experiment(server, agent("a"), agent("z", "random"), api="anthropic"))

    assert report.state == "finished"
    assert report.cost_usd == pytest.approx(float(server.bill_usd), abs=1e-9)


@pytest.mark.parametrize("status", [401, 402, 404])
async def test_a_lasting_failure_pauses_at_the_probe_before_any_game(lab, server, status):
    server.script = lambda seen: Status(status)

    report = await lab.run(experiment(server, agent("a"), agent("b")))

    assert (report.state, len(server.seen)) == ("paused", 2)
    assert {game["status"] for game in await lab.games()} == {"scheduled"}


async def test_each_model_is_probed_once_and_a_finished_experiment_spends_nothing(lab, server):
    agents = agent("a"), agent("twin", model="local/a"), agent("b")
    await lab.run(experiment(server, *agents, max_plies=1))
    calls = len(server.seen)

    await lab.run(experiment(server, *agents, max_plies=1))
    assert len(server.seen) == calls
    await lab.run(experiment(server, *agents, max_plies=1, pairs=2))

    assert [seen.model for seen in server.seen if station_of(seen) == "probe"] in (
        ["a", "b"],
        ["b", "a"],
    )
    assert [station_of(seen) for seen in server.seen[:2]] == ["probe", "probe"]


async def test_workers_that_start_together_buy_one_probe(lab, server):
    server.script = in_turn(Hang())
    experiment_id = await lab.submit(experiment(server, agent("a"), agent("z", "random")))

    async with lab.working() as first, lab.working() as second:
        while not (first.duties and second.duties and server.seen):
            await asyncio.sleep(0.02)
        # Time enough for the other worker to send its own.
        await asyncio.sleep(0.3)
        server.release()
        await lab.until(
            "SELECT state = 'finished' FROM chess.progress WHERE experiment_id = $1", experiment_id
        )

    assert [station_of(seen) for seen in server.seen].count("probe") == 1


async def test_a_lasting_error_of_the_system_is_not_taken_for_the_databases(lab, monkeypatch):
    async def read_a_missing_file(self, turn):
        (lab.folder / "missing").read_text()

    monkeypatch.setattr(LiveRunner, "decide", read_a_missing_file)
    report = await lab.run(experiment(None, agent("a", "random"), agent("z", "random")))

    assert (report.state, report.games_set_aside) == ("paused", 2)
    assert "keeps crashing: FileNotFoundError" in report.set_aside[0].reason


async def test_a_request_too_long_affects_only_its_game(lab, server):
    too_long = Status(400, "This model's maximum context length is 512 tokens.")
    server.script = failing_at_ply_3(too_long)

    report = await lab.run(experiment(server, agent("a"), agent("z", "random")))

    assert [game["status"] for game in await lab.games()] == ["set_aside", "finished"]
    assert "context length" in report.set_aside[0].reason


async def test_the_cap_holds_with_many_games_on_two_workers_and_across_a_resume(lab, server):
    def pilot(total_usd):
        agents = agent("a", max_tokens=50), agent("b", max_tokens=50)
        keys = {"pairs": 8, "concurrency": 8, "openings": "balanced", "max_plies": 6}
        return experiment(server, *agents, budget={"total_usd": total_usd}, **keys)

    # Every other reply uses all its room, so that calls cost nearly what was reserved.
    server.script = lambda seen: CutOff() if seen.max_tokens == 50 else default_script(seen)
    for cap in ("0.01", "0.02"):
        experiment_id = await lab.submit(pilot(float(cap)))
        await asyncio.gather(lab.work(experiment_id), lab.work(experiment_id))
        report = await lab.work(experiment_id)

        assert report.state == "paused"
        assert "total_usd" in report.pause_reason
        # It stops only when one more call could not fit, and not while others are in flight.
        assert Decimal(cap) - Decimal("0.004") < server.bill_usd <= Decimal(cap)

    report = await lab.run(pilot(1.0))
    assert report.state == "finished"
    assert {game["termination"] for game in await lab.games()} == {"ply_limit"}
    committed = await lab.pool.fetchval("SELECT committed_usd FROM chess.experiments")
    assert committed == server.bill_usd


async def test_a_call_of_unknown_outcome_counts_at_its_reservation(lab, server):
    server.script = in_turn(Drop())

    report = await lab.run(experiment(server, agent("a"), agent("z", "random")))

    committed = await lab.pool.fetchval("SELECT committed_usd FROM chess.experiments")
    assert report.spend.reserved_calls == 1
    assert float(committed - server.bill_usd) == pytest.approx(report.spend.reserved_usd)


async def test_a_resumed_ply_reuses_the_replies_it_paid_for(lab, server):
    pilot = experiment(server, agent("a", "pipeline"), agent("z", "random"), max_plies=1)
    server.script = lambda seen: (
        Status(402) if station_of(seen) == "reflect" else default_script(seen)
    )
    await lab.run(pilot)

    server.script = default_script
    await lab.run(pilot)

    stations = [station_of(seen) for seen in server.seen]
    assert stations == ["probe", "plan", "candidates", "reflect", "reflect"]


async def test_vanishing_calls_pause_the_run_before_they_eat_the_budget(lab, server):
    server.script = lambda seen: default_script(seen) if station_of(seen) == "probe" else Drop()

    report = await lab.run(experiment(server, agent("a"), agent("b", model="local/a"), pairs=4))

    assert "after 5 retries" in report.pause_reason
    assert report.spend.reserved_calls <= 8 + 5


async def test_a_model_that_is_always_cut_off_pauses_the_run_and_its_limit_can_be_mended(
    lab, server
):
    def pilot(max_tokens):
        agents = agent("a", max_tokens=max_tokens), agent("b", model="local/a")
        return experiment(server, *agents, pairs=6, concurrency=1)

    server.script = failing_at_ply_3(CutOff())
    report = await lab.run(pilot(100))
    assert (report.state, report.games_set_aside) == ("paused", 8)

    server.script = default_script
    assert (await lab.run(pilot(200))).state == "finished"

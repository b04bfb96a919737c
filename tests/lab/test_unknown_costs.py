"""No usage figure or outage passes a cap or uses it up, and a real bill settles the unknown."""

import asyncio
import time
from dataclasses import replace
from decimal import Decimal

import pytest

from plylab.llm.choice import Settings, choose
from plylab.llm.metering import Meter, ProviderLimits
from plylab.llm.model import Request
from plylab.llm.retries import Patience
from plylab.llm.tool_calls import Tool
from tests.support.fake_claude import FakeClaude
from tests.support.lab import agent, experiment, station_of
from tests.support.provider_server import CutOff, Edited, Status, default_script
from tests.support.reply_faults import claiming

COMMITTED = "SELECT committed_usd FROM chess.experiments"


@pytest.mark.parametrize("tokens", [0, 2 * 10**9])
async def test_false_usage_counts_at_its_reservation(lab, server, tokens):
    server.script = lambda seen: Edited(claiming(tokens, tokens))
    agents = agent("a", max_tokens=100), agent("z", "random")

    report = await lab.run(experiment(server, *agents, pairs=20, budget={"total_usd": 0.02}))

    assert (report.state, report.spend.reserved_calls) == ("paused", len(server.seen))
    assert server.bill_usd < await lab.pool.fetchval(COMMITTED) <= Decimal("0.02")


async def test_an_outage_holds_little_more_than_the_calls_in_flight(lab, server, cli):
    agents = agent("a", max_tokens=20_000), agent("b", model="local/a", max_tokens=20_000)
    pilot = experiment(server, *agents, pairs=8, budget={"total_usd": 5.0})
    server.script = lambda seen: Status(504) if seen.number else "{}"

    for _ in range(3):
        assert (await lab.run(pilot)).state == "paused"

    one_call = await lab.pool.fetchval("SELECT max(reserved_usd) FROM chess.calls")
    assert await lab.pool.fetchval(COMMITTED) < one_call * Decimal("8.3")

    server.script = default_script
    assert (await lab.run(pilot)).state == "finished"
    too_much = cli("settle", "pilot", "--billed", "50")
    assert (too_much.returncode, "cannot be this experiment's" in too_much.stderr) == (2, True)
    # As a worker that was killed leaves its calls.
    await lab.pool.execute("UPDATE chess.calls SET state = 'pending' WHERE state = 'unknown'")
    bill = server.bill_usd + Decimal("0.03")
    assert "at $0.0300" in cli("settle", "pilot", "--billed", str(bill)).stdout
    report = await lab.work(1)
    assert (report.spend.reserved_calls, report.cost_usd) == (0, pytest.approx(float(bill)))
    assert await lab.pool.fetchval(COMMITTED) == pytest.approx(bill)


async def test_the_room_shrinks_to_what_the_cap_on_a_move_leaves(lab, server):
    agents = agent("a", "pipeline", max_tokens=8_000), agent("b", max_tokens=100_000)
    budget = {"total_usd": 10.0, "per_move_usd": 0.2}
    pilot = experiment(server, *agents, budget=budget, concurrency=1)
    server.script = lambda seen: (
        CutOff()
        if station_of(seen) == "plan" and seen.max_tokens == 8_000
        else default_script(seen)
    )

    assert (await lab.run(pilot)).state == "finished"

    dearest = "SELECT max(reserved_usd) FROM chess.calls WHERE ply IS NOT NULL"
    assert Decimal("0.19") < await lab.pool.fetchval(dearest) <= Decimal("0.2")


@pytest.mark.parametrize(
    ("limit", "billed"),
    [
        ({"status": "allowed_warning", "utilization": 0.95}, False),
        ({"status": "rejected", "isUsingOverage": True}, True),
    ],
)
async def test_a_subscription_rests_before_extra_usage(lab, tmp_path, monkeypatch, limit, billed):
    with FakeClaude(tmp_path) as claude:
        monkeypatch.setenv("PATH", claude.path)
        claude.rate_limit = limit | {"overageStatus": "allowed", "resetsAt": time.time() + 7200}
        agents = agent("a", model="claude-cli/claude-haiku-4-5"), agent("z", "random")
        await lab.submit(experiment(None, *agents, budget={"total_usd": 5.0}))

        async with lab.working() as worker:
            while not any("extra usage" in why for duty in worker.duties for why in duty["waits"]):
                await asyncio.sleep(0.05)

    assert len(claude.seen) == 1
    assert await lab.pool.fetchval("SELECT notional FROM chess.calls") != billed
    assert await lab.pool.fetchval("SELECT blocked_until > now() + '2 hours' FROM chess.providers")


def test_a_stored_reply_is_found_only_by_its_whole_request():
    class Keys:
        bought = staticmethod(lambda key: key)

    meter = Meter(choose("sim/club", Settings(), {}, {}), None, Patience(0, 0), ProviderLimits())
    plain = Request("system", "user", 100)
    changes = {
        "system": "s",
        "user": "u",
        "seed": 1,
        "schema": {},
        "tools": {"book": Tool("Reads.")},
    }
    requests = [plain, *(replace(plain, **{key: value}) for key, value in changes.items())]

    assert len({meter.bought(request, Keys) for request in requests}) == len(requests)

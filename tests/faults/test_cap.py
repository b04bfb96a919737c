"""The provider's own bill, with many games reserving money at once on several workers."""

from decimal import Decimal

from tests.support.lab import agent, experiment, station_of
from tests.support.provider_server import default_script

CAP_USD = Decimal(3)
ROOM = 4000


def using_all_room(seen):
    reply = default_script(seen)
    return reply if station_of(seen) == "probe" else reply.ljust(4 * seen.max_tokens)


async def test_the_bill_never_passes_the_cap_with_64_games_on_3_workers(rig, provider):
    provider.script = using_all_room
    agents = agent("a", max_tokens=ROOM), agent("b", model="local/a", max_tokens=ROOM)
    keys = {"pairs": 32, "concurrency": 22, "max_plies": 40, "openings": "balanced"}
    provider.allowance = 0
    await rig.submit(experiment(provider, *agents, budget={"total_usd": float(CAP_USD)}, **keys))
    workers = rig.start_workers(3)
    rig.until(lambda: provider.held == 1)
    provider.allowance = 1  # the probe, which the three share
    rig.until(lambda: provider.answered == 1 and provider.held == 64)
    assert all(rig.in_flight(rig.id_of(worker)) for worker in workers)

    # These are billed, and their worker never learns of it.
    workers[0].kill()
    provider.allowance = float("inf")
    rig.until(lambda: rig.state() == "paused" and not provider.held)

    print(f"billed ${provider.bill_usd} of ${CAP_USD} for {provider.answered} calls")
    assert "total_usd" in rig.value("SELECT pause_reason FROM chess.experiments")
    assert rig.value("SELECT max(output_tokens) FROM chess.calls") == ROOM
    assert CAP_USD * Decimal("0.97") < provider.bill_usd <= CAP_USD

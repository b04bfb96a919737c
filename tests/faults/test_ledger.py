"""Reservations that are retried, or asked for by a worker that has lost its job."""

import asyncio
import uuid
from decimal import Decimal

import asyncpg
import pytest

from plylab.core.calls import Order
from plylab.core.errors import ClaimLost
from plylab.store.play.ledger import Accounts
from plylab.store.server.batch import Batcher
from tests.support.lab import agent, experiment

WORKER = 7


def order(station):
    return Order(
        key="the same request",
        agent_id=1,
        ply=None,
        station=station,
        model="local/a",
        prompt="",
        request="",
        max_tokens=1,
        reserved_usd=Decimal(1),
        notional=False,
        provider="local",
        calls_at_once=None,
        calls_per_minute=None,
    )


@pytest.fixture
async def accounts(lab, server):
    experiment_id = await lab.submit(experiment(server, agent("a"), agent("b")))
    return Accounts(lab.pool, experiment_id, WORKER, None)


async def test_a_retried_reservation_finds_its_own_call_and_no_other_game_s(accounts):
    first = await accounts.reserve(order("guarded"), {"game_id": 1})

    assert await accounts.reserve(order("guarded"), {"game_id": 2, "again": True}) != first
    assert await accounts.reserve(order("guarded"), {"game_id": 1, "again": True}) == first
    assert await accounts.pool.fetchval("SELECT committed_usd FROM chess.experiments") == 2


@pytest.mark.parametrize(
    ("job", "station", "charged_to"),
    [("debrief 1 1", "debrief", {"game_id": 1}), ("generation 1", "plan", {"generation_id": 1})],
)
async def test_only_the_worker_with_the_job_can_pay_for_learning(
    accounts, job, station, charged_to
):
    await accounts.pool.execute(
        "INSERT INTO chess.pgqueuer (priority, status, entrypoint, dedupe_key, queue_manager_id) "
        "VALUES (0, 'picked', 'experiment 1', $1, $2)",
        job,
        uuid.UUID(int=WORKER + 1),
    )

    with pytest.raises(ClaimLost):
        await accounts.reserve(order(station), charged_to)


async def test_a_batch_that_may_have_been_committed_is_not_sent_again():
    sent = []

    async def write(items):
        sent.append(items)
        raise asyncpg.ConnectionDoesNotExistError

    batcher = Batcher(write)
    errors = await asyncio.gather(*map(batcher.submit, "ab"), return_exceptions=True)

    assert sent == [["a", "b"]]
    assert all(isinstance(error, asyncpg.ConnectionDoesNotExistError) for error in errors)

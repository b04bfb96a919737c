"""A notice reaches the webhook, or the failure is reported and a later worker sends it."""

import asyncio
import os
from dataclasses import dataclass, field

import pytest
from aiohttp import web

from plylab.core.secrets import hide
from plylab.lab import webhook
from plylab.lab.stopping import Stop
from plylab.lab.worker import start_worker
from plylab.store.play import notices
from plylab.store.server.chores import Failures
from tests.support.lab import agent, experiment

MOVERS = agent("a", "random"), agent("z", "random")
FINISHED = "pilot: Finished, after 2 games."


@dataclass
class Receiver:
    """Answers with each of `statuses` and then with 200. None never answers."""

    statuses: list = field(default_factory=list)
    accepted: list = field(default_factory=list)
    asked: asyncio.Event = field(default_factory=asyncio.Event)

    async def listen(self, request):
        text = (await request.json())["text"]
        self.asked.set()
        status = self.statuses.pop(0) if self.statuses else 400 if "poison" in text else 200
        if status is None:
            await asyncio.Event().wait()
        if status == 200:
            self.accepted.append(text)
        return web.Response(status=status)


@pytest.fixture
async def receiver(monkeypatch):
    receiver = Receiver()
    runner = web.ServerRunner(web.Server(receiver.listen), shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    monkeypatch.setenv(webhook.VARIABLE, f"http://127.0.0.1:{runner.addresses[0][1]}/hook")
    monkeypatch.setattr(webhook, "LAST_WAITS_S", (0, 0))
    yield receiver
    await runner.cleanup()


async def age(lab, interval):
    await lab.pool.execute(
        f"UPDATE chess.notices SET at = at - interval '{interval}';"
        f"UPDATE chess.webhook SET since = since - interval '{interval}'"
    )


async def idle_run(lab):
    async with start_worker(lab.pool, os.environ, Stop()):
        pass


@pytest.mark.parametrize("statuses", [[503], [429, 502], [302], [None]])
async def test_a_passing_failure_is_outlasted_by_the_same_run(
    lab, receiver, monkeypatch, caplog, statuses
):
    if statuses == [None]:
        monkeypatch.setattr(webhook, "TIMEOUT_S", 1)
    receiver.statuses = list(statuses)

    await lab.run(experiment(None, *MOVERS))

    assert set(receiver.accepted) == {FINISHED}
    assert "has yet to get" not in caplog.text


@pytest.mark.parametrize("later", ["0", "5 days"])
async def test_a_lasting_failure_is_reported_and_a_later_run_sends_it(lab, receiver, caplog, later):
    receiver.statuses = [503] * 9

    assert (await lab.run(experiment(None, *MOVERS))).state == "finished"

    assert receiver.accepted == []
    assert "failed (HTTP 503)" in caplog.text
    assert "has yet to get 1 notice." in caplog.text
    receiver.statuses = []
    await age(lab, later)
    await idle_run(lab)
    await idle_run(lab)
    assert receiver.accepted == [FINISHED]


async def test_a_worker_that_dies_while_it_posts_loses_nothing(lab, receiver):
    await notices.post(lab.pool, await lab.submit(experiment(None, *MOVERS)), "paused", "", "Why.")
    receiver.statuses = [None]
    hook = await webhook.open_webhook(lab.pool, os.environ, Failures())
    dying = asyncio.create_task(hook.deliver())
    await receiver.asked.wait()
    await hook.deliver(only_due=False)
    assert receiver.accepted == [], "Another worker has it."

    dying.cancel()
    await asyncio.wait([dying])
    await hook.deliver()

    assert receiver.accepted == ["pilot: Why."]


async def test_any_later_run_announces_an_end_that_its_worker_did_not(lab, receiver):
    await lab.run(experiment(None, *MOVERS))
    await lab.pool.execute("DELETE FROM chess.notices")
    receiver.accepted.clear()

    await idle_run(lab)

    assert receiver.accepted == [FINISHED]


async def test_a_refused_notice_holds_up_no_other_and_secrets_stay_out(lab, receiver):
    experiment_id = await lab.submit(experiment(None, *MOVERS))
    hide("sk-hook-4f9a1c77d2")
    for text in ("poison", "Bad key sk-hook-4f9a1c77d2."):
        await notices.post(lab.pool, experiment_id, "paused", text[:3], text)

    await idle_run(lab)

    assert receiver.accepted == ["pilot: Bad key <secret>."]


async def test_a_new_webhook_hears_of_the_last_day_only(lab, receiver):
    experiment_id = await lab.submit(experiment(None, *MOVERS))
    for text in ("Old.", "New."):
        await notices.post(lab.pool, experiment_id, "paused", text, text)
        await age(lab, "13 hours")

    await idle_run(lab)

    assert receiver.accepted == ["pilot: New."]

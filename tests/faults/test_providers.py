"""One tournament over both APIs, through a seeded series of every kind of provider fault.

PLYLAB_TEST_FAULTS=1 runs the long version; `-s` shows its figures.
"""

import random
from collections import Counter
from decimal import Decimal

import pytest

from plylab.lab.replay.experiment import replay
from tests.faults.rig import LONG
from tests.support.lab import agent, experiment, station_of
from tests.support.provider_server import default_script
from tests.support.reply_faults import CUT_OFF, EVERY, STRANGER

CAP_USD = 8.0 if LONG else 1.5
PLAY = """
SELECT number, result, termination, sans, rejected, lessons FROM chess.games g,
LATERAL (SELECT array_agg(san ORDER BY ply) AS sans FROM chess.moves WHERE game_id = g.id) m,
LATERAL (SELECT sum(rejected) AS rejected FROM chess.turns WHERE game_id = g.id) t,
LATERAL (SELECT array_agg(text ORDER BY text) AS lessons FROM chess.lessons WHERE game_id = g.id) l
WHERE experiment_id = $1 ORDER BY number
"""


def tournament(server, name):
    learner = {"player": "pipeline", "memory": True, "lessons": "result", "max_tokens": 400}
    agents = (
        agent("a", **learner),
        agent("b", max_tokens=400),
        agent("c", model="messages/c", **learner),
        agent("d", model="messages/d", max_tokens=400),
    )
    size = {"pairs": 3, "max_plies": 20} if LONG else {"pairs": 1, "max_plies": 6}
    data = experiment(server, *agents, name=name, openings="balanced", **size)
    data["providers"]["messages"] = {"api": "anthropic", "base_url": server.url}
    data["prices"] |= {f"messages/{each}": {"input": 1.0, "output": 5.0} for each in "cd"}
    return data | {"budget": {"total_usd": CAP_USD}, "retries": 40}


class Faults:
    """Half of all calls meet a fault. Each API goes through every kind in a shuffled order."""

    def __init__(self):
        self.met = Counter()
        self._random = random.Random(1)
        self._decks = {"openai": [], "anthropic": []}
        self._limited = set()

    def __call__(self, seen):
        first_probe = station_of(seen) == "probe" and seen.system
        if first_probe or self._random.random() < 0.5:
            return default_script(seen)
        deck = self._decks[seen.api]
        deck += [] if deck else self._random.sample(list(EVERY), len(EVERY))
        # A request has only so much more room, and a model that keeps changing has changed.
        if deck[-1] in CUT_OFF | STRANGER:
            request = (seen.model, seen.system, seen.user)
            if request in self._limited or station_of(seen) == "probe":
                return default_script(seen)
            self._limited.add(request)
        self.met[seen.api, deck[-1]] += 1
        return EVERY[deck.pop()](seen)


@pytest.mark.timeout(1200 if LONG else 240)
async def test_provider_faults_change_no_game_and_the_bill_stays_under_the_cap(lab, server):
    calm = await lab.submit(tournament(server, "calm"))
    await lab.work(calm)
    calm_usd, server.script = server.bill_usd, (faults := Faults())

    stormy = await lab.submit(tournament(server, "stormy"))
    report = await lab.work(stormy)

    billed = server.bill_usd - calm_usd
    print(f"{faults.met.total()} faults, ${billed:.2f} billed against ${calm_usd:.2f} without")
    assert (report.state, report.games_set_aside) == ("finished", 0), report.pause_reason
    assert len(faults.met) == 2 * len(EVERY)
    assert faults.met.total() >= (1000 if LONG else 100)
    assert await lab.pool.fetch(PLAY, stormy) == await lab.pool.fetch(PLAY, calm)
    query = "SELECT committed_usd FROM chess.experiments WHERE id = $1"
    assert billed <= await lab.pool.fetchval(query, stormy) <= Decimal(str(CAP_USD))
    assert (await replay(lab.pool, stormy)).matches

"""Real workers, a Postgres that may be restarted, and a provider whose pace the test sets."""

import asyncio
import os
import random
import re
import signal
import time
from collections import Counter

import psycopg

from plylab.store.server.embedded import EmbeddedServer
from plylab.store.server.migrate import migrate
from plylab.store.server.pool import open_pool
from tests.support.cli import Cli
from tests.support.lab import Lab, agent, experiment, station_of
from tests.support.provider_server import ProviderServer

LONG = bool(os.environ.get("PLYLAB_TEST_FAULTS"))

# Commits still reach the kernel before they are reported, so they outlive the server's processes.
SETTINGS = {"fsync": "off"}

_GAMES = """
SELECT number, status, result, termination, ply,
       ARRAY(SELECT ply || ' ' || uci FROM chess.moves WHERE game_id = g.id ORDER BY ply),
       ARRAY(SELECT (data ->> 'ply') || ' ' || (data ->> 'uci') FROM chess.events
             WHERE game_id = g.id AND kind = 'chess_move' ORDER BY id),
       (SELECT count(*) FROM chess.events WHERE game_id = g.id AND kind = 'chess_game_end'),
       (SELECT count(*) FROM chess.turns WHERE game_id = g.id),
       ARRAY(SELECT text FROM chess.lessons WHERE game_id = g.id ORDER BY id)
FROM chess.games g ORDER BY number
"""


def tournament(server, guarded, **keys):
    """So many guarded agents, and one that learns between rounds."""
    learner = agent("learner", "pipeline", memory=True, lessons="result")
    agents = (agent(f"guarded-{n}") for n in range(guarded))
    patience = {"retries": 1000, "retry_wait_s": 0.05}
    return experiment(server, learner, *agents, openings="balanced", **patience, **keys)


def games_in(url):
    """All that a fault must not change: results, moves, their announcements, and lessons."""
    with psycopg.connect(url) as conn:
        return conn.execute(_GAMES).fetchall()


def bought(server):
    """The requests that the provider billed, by its own log. Probes are left out."""
    billed = (seen for seen in server.seen if seen.cost_usd and station_of(seen) != "probe")
    return Counter((seen.model, seen.user) for seen in billed)


class PacedProvider(ProviderServer):
    """Takes a moment over each reply, and holds the latest once past its `allowance`."""

    def __init__(self):
        super().__init__()
        self.allowance = float("inf")
        self._waiting = []
        self.answered = 0
        self._delays = random.Random(0)

    @property
    def held(self):
        return len(self._waiting)

    async def _handle(self, request):
        await request.read()
        self._waiting.append(place := object())
        await asyncio.sleep(self._delays.uniform(0, 0.1))
        while self.answered + self._waiting.index(place) >= self.allowance:
            await asyncio.sleep(0.05)
        self._waiting.remove(place)
        before = self.bill_usd
        response = await super()._handle(request)
        self.answered += self.bill_usd > before
        return response

    async def _stop(self):
        self.allowance = float("inf")
        await super()._stop()


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.postgres = EmbeddedServer(folder / "server")
        self.url = self.postgres.start(SETTINGS)
        with psycopg.connect(self.url, autocommit=True) as conn:
            migrate(conn)
        self.cli = Cli(folder, {"PLYLAB_DATABASE_URL": self.url})
        self.log = folder / "workers.log"
        self._conn = psycopg.connect(self.url, autocommit=True)

    def close(self):
        self.cli.close()
        self._conn.close()
        self.postgres.stop()

    def rows(self, query, *values):
        if self._conn.closed:
            self._conn = psycopg.connect(self.url, autocommit=True)
        cursor = self._conn.execute(query, values or None)
        return cursor.fetchall() if cursor.description else []

    def value(self, query, *values):
        return next((row[0] for row in self.rows(query, *values)), None)

    def until(self, holds, patience_s=90):
        """Wait until the condition holds, and return how many seconds that took."""
        started = time.monotonic()
        while not holds():
            assert time.monotonic() - started < patience_s, self.said()[-4000:]
            time.sleep(0.05)
        return time.monotonic() - started

    def said(self):
        return self.log.read_text()

    def complaints(self):
        """The lines in which a worker took a fault for a bug."""
        return re.findall(r".*(?:Traceback|crashed|cannot play|Error).*", self.said())

    def state(self):
        return self.value("SELECT state FROM chess.progress")

    async def submit(self, data):
        async with open_pool(self.url) as pool:
            await Lab(pool, self.folder).submit(data)

    def start(self, *arguments):
        with self.log.open("a") as log:
            return self.cli.start(*arguments, stdout=log, stderr=log)

    def start_workers(self, count):
        workers = [self.start("worker") for _ in range(count)]
        self.until(lambda: all(map(self.id_of, workers)))
        return workers

    def id_of(self, worker):
        return self.value("SELECT id FROM chess.workers WHERE pid = %s", worker.pid)

    def jobs_of(self, worker_id):
        return self.value(
            "SELECT count(*) FROM chess.pgqueuer "
            "WHERE queue_manager_id = lpad(to_hex(%s::integer), 32, '0')::uuid",
            worker_id,
        )

    def in_flight(self, worker_id):
        """Its calls whose outcome is not stored, by id, in the form that `bought` counts."""
        rows = self.rows(
            "SELECT id, split_part(model, '/', 2), request FROM chess.calls "
            "WHERE worker_id = %s AND elapsed_ms IS NULL",
            worker_id,
        )
        return {call_id: (model, request) for call_id, model, request in rows}

    def skip_silence(self, worker_id):
        """Take away a frozen worker's sign of life, to spare a short test the 20 seconds."""
        self.rows(
            "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' "
            "AND classid = hashtext('plylab worker')::oid AND objid = %s::integer",
            worker_id,
        )

    def stop_postgres(self, immediate):
        """An immediate stop is a crash: no goodbyes, and recovery at the next start."""
        self._conn.close()
        if immediate:
            pid = (self.postgres.data / "postmaster.pid").read_text().split()[0]
            os.kill(int(pid), signal.SIGQUIT)
            self.until(lambda: not self.postgres.running())
        self.postgres.stop()

    def start_postgres(self):
        self.postgres.start(SETTINGS)

    def restart_postgres(self, immediate, down_s):
        self.stop_postgres(immediate)
        time.sleep(down_s)
        self.start_postgres()

"""Commands that run for long start the embedded database again when it dies."""

import os
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from plylab.store.server.embedded import EmbeddedServer
from tests.support.cli import Cli
from tests.support.lab import agent, experiment, write_toml


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("recovery")
    yield home
    EmbeddedServer(home).stop()


@pytest.fixture
def postgres(home):
    server = EmbeddedServer(home)
    server.start({"fsync": "off"})  # Commits still reach the kernel, and so outlive a kill.
    return server


@pytest.fixture
def plylab(home, postgres, tmp_path):
    program = Cli(tmp_path, {"PLYLAB_HOME": str(home)})
    yield program
    program.close()


def pid_of(postgres):
    return int((postgres.data / "postmaster.pid").read_text().split()[0])


def until(condition):
    while not condition():
        time.sleep(0.02)


def holds(url, query):
    try:
        with psycopg.connect(url) as conn:
            return conn.execute(query).fetchone()[0]
    except psycopg.Error:
        return False


def read_until(process, pattern):
    return next(found for line in process.stderr if (found := re.search(pattern, line)))


def test_a_run_finishes_although_its_database_is_killed(plylab, postgres, tmp_path):
    url = postgres.start()
    agents = agent("a", model="sim/novice@100ms"), agent("b", model="sim/club@100ms")
    file = write_toml(tmp_path / "pilot.toml", experiment(None, *agents, max_plies=12))
    run = plylab.start("run", file)
    until(lambda: holds(url, "SELECT count(*) FROM chess.moves"))

    os.kill(pid_of(postgres), signal.SIGKILL)
    _, said = run.communicate(timeout=120)

    assert run.returncode == 0, said
    assert said.count("was started again") == 1
    assert holds(url, "SELECT count(*) FROM chess.games WHERE status = 'finished'") == 2
    assert plylab("replay", "pilot").returncode == 0


def test_a_dashboard_recovers_from_a_kill_and_waits_out_a_stop(plylab, postgres):
    serve = plylab.start("serve", "--port", 0)
    address = read_until(serve, r"http://\S+")[0]

    os.kill(pid_of(postgres), signal.SIGKILL)
    read_until(serve, "was started again")
    until(lambda: httpx.get(f"{address}health").status_code == 200)

    assert plylab("db", "stop").returncode == 0
    read_until(serve, "stopped on purpose")
    assert not postgres.running()

    assert plylab("status").returncode == 0
    until(lambda: httpx.get(f"{address}health").status_code == 200)


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGINT, "socket removed"])
def test_of_several_that_notice_at_once_one_restarts_it(postgres, home, fault):
    url = postgres.start()
    if fault == "socket removed":
        shutil.rmtree(Path(conninfo_to_dict(url)["host"]))
    else:
        os.kill(pid_of(postgres), fault)
        until(lambda: not postgres.running())

    with ThreadPoolExecutor(4) as threads:
        states = list(threads.map(lambda _: EmbeddedServer(home).recover(), range(4)))

    assert sorted(states) == ["restarted", "running", "running", "running"]
    assert holds(url, "SELECT true")


def test_no_database_is_made_in_place_of_one_that_was_moved_away(tmp_path):
    assert EmbeddedServer(tmp_path / "gone").recover() == "stopped"
    assert not (tmp_path / "gone").exists()

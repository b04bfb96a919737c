"""Workers on a network of the test's own making. Needs root, iproute2 and PLYLAB_TEST_NETNS=1.

Postgres and the provider are in one namespace, with a cable to each worker's. No namespace has
a route to anywhere else, and the machine's own network is not touched.
"""

import ctypes
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web

from tests.faults.rig import SETTINGS, PacedProvider, bought, games_in, tournament
from tests.support.cli import EXECUTABLE

pytestmark = pytest.mark.skipif(
    not os.environ.get("PLYLAB_TEST_NETNS") or os.geteuid() != 0,
    reason="needs PLYLAB_TEST_NETNS and root",
)

HUB, *HOSTS = (f"plylab-test-{os.getpid()}-{name}" for name in ("hub", "a", "b", "c"))
HUB_ADDRESS = "10.77.0.1"
CLONE_NEWNET = 0x40000000


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


@pytest.fixture
def network():
    made = []
    try:
        for name in (HUB, *HOSTS):
            ip(f"netns add {name}")
            made.append(name)
            ip(f"-n {name} link set dev lo up")
        ip(f"-n {HUB} address add {HUB_ADDRESS}/32 dev lo")
        for n, host in enumerate(HOSTS, 1):
            ip(f"-n {HUB} link add name cable{n} type veth peer name cable netns {host}")
            for name, device, end in ((HUB, f"cable{n}", 1), (host, "cable", 2)):
                ip(f"-n {name} address add 10.77.{n}.{end}/30 dev {device}")
                ip(f"-n {name} link set dev {device} up")
            ip(f"-n {host} route add {HUB_ADDRESS}/32 via 10.77.{n}.1")
        yield
    finally:
        for name in made:
            ip(f"netns delete {name}")


class HubProvider(PacedProvider):
    async def _start(self):
        # This moves the server's own thread, and no other.
        with Path("/run/netns", HUB).open() as hub:
            assert ctypes.CDLL(None).setns(hub.fileno(), CLONE_NEWNET) == 0
        port = await super()._start()
        await web.TCPSite(self._runner, HUB_ADDRESS, port).start()
        return port


@pytest.fixture
def provider(network):
    with HubProvider() as running:
        running.openai_url = running.openai_url.replace("127.0.0.1", HUB_ADDRESS)
        yield running


def move_postgres_to_hub(rig):
    """The test goes on using its Unix socket, which belongs to no network."""
    rig.stop_postgres(immediate=False)
    (rig.postgres.data / "pg_hba.conf").write_text(
        "local all all trust\nhost all all 10.77.0.0/16 trust\n"
    )
    settings = SETTINGS | {"listen_addresses": HUB_ADDRESS}
    start = (
        "import sys, pathlib; from plylab.store.server.embedded import EmbeddedServer; "
        f"EmbeddedServer(pathlib.Path(sys.argv[1])).start({settings!r})"
    )
    command = [sys.executable, "-c", start, rig.postgres.folder.parent]
    subprocess.run(["ip", "netns", "exec", HUB, *command], check=True)


@pytest.fixture
def start_worker_on(rig):
    url = f"postgresql://plylab@{HUB_ADDRESS}:5432/plylab?sslmode=disable"
    started = []

    def start(host):
        command = ["ip", "netns", "exec", host, EXECUTABLE, "worker"]
        env = os.environ | {"PLYLAB_DATABASE_URL": url}
        with rig.log.open("a") as log:
            started.append(subprocess.Popen(command, env=env, stdout=log, stderr=log))
        return started[-1]

    yield start
    for worker in started:
        worker.kill()
        worker.wait()


@pytest.mark.timeout(600)
async def test_workers_on_three_networks_finish_a_tournament_when_one_is_cut_off(
    lab, server, database_url, rig, provider, start_worker_on
):
    size = {"guarded": 3, "pairs": 3, "max_plies": 8, "concurrency": 3}
    await lab.run(tournament(server, **size))
    needed = bought(server)
    move_postgres_to_hub(rig)
    provider.allowance = 0
    await rig.submit(tournament(provider, **size))
    workers = [start_worker_on(host) for host in HOSTS]
    rig.until(lambda: provider.held == len(HOSTS))
    provider.allowance = needed.total() // 3
    rig.until(lambda: provider.answered >= provider.allowance)
    ids = [rig.id_of(worker) for worker in workers]
    rig.until(lambda: rig.in_flight(ids[0]))
    clients = rig.rows("SELECT DISTINCT host(client_addr) FROM pg_stat_activity")
    assert {address for (address,) in clients} == {None, "10.77.1.2", "10.77.2.2", "10.77.3.2"}

    ip(f"-n {HUB} link set dev cable1 down")
    provider.allowance = float("inf")
    took_s = rig.until(lambda: not rig.jobs_of(ids[0]))
    rig.until(lambda: rig.state() == "finished")

    twice = bought(provider) - needed
    print(f"handed on after {took_s:.1f} s, {twice.total()} of {needed.total()} bought twice")
    assert took_s < 30
    assert games_in(rig.url) == games_in(database_url)
    assert not twice - Counter(rig.in_flight(ids[0]).values())
    payers = rig.rows("SELECT DISTINCT worker_id FROM chess.calls WHERE ply IS NOT NULL")
    assert sorted(payers) == sorted(zip(ids))

    ip(f"-n {HUB} link set dev cable1 up")
    back_s = rig.until(lambda: rig.id_of(workers[0]), patience_s=200)
    print(f"back {back_s:.1f} s after its cable")
    for worker in workers:
        worker.terminate()
    assert [worker.wait(60) for worker in workers] == [0, 0, 0], rig.said()
    assert games_in(rig.url) == games_in(database_url)
    assert not rig.complaints()

import os
import pwd
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from plylab.core.errors import BadInput, PlylabError
from plylab.store.server import embedded_programs
from plylab.store.server.embedded import EmbeddedServer

AWKWARD = 'it\'s a "home" $HOME `x` %s, é棋/' + "/".join(["long" * 20] * 4)
START = (
    "import sys, pathlib; from plylab.store.server.embedded import EmbeddedServer; "
    "print(EmbeddedServer(pathlib.Path(sys.argv[1])).start())"
)


def ask(url, sql):
    with psycopg.connect(url, autocommit=True) as conn:
        cursor = conn.execute(sql)
        return cursor.fetchone()[0] if cursor.description else None


def postmaster(server):
    return int((server.data / "postmaster.pid").read_bytes().split()[0])


def start_in_another_process(server):
    return subprocess.Popen(
        [sys.executable, "-c", START, server.folder.parent],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        env={**os.environ, "LC_ALL": "POSIX", "PGDATA": "elsewhere"},
    )


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One server for the module: under a private folder, at an awkward path, with one row.

    Three commands create it at once, over the remains of an interrupted initdb.
    """
    server = EmbeddedServer(tmp_path_factory.mktemp("private") / AWKWARD)
    (server.folder / "data.new" / "base").mkdir(parents=True)
    (server.folder / "data.new" / "PG_VERSION").write_text("18\n")
    try:
        commands = [start_in_another_process(server) for _ in range(3)]
        # This would hang if the server held a command's pipe.
        [url] = {command.communicate(timeout=120)[0].strip() for command in commands}
        assert [command.returncode for command in commands] == [0, 0, 0]
        ask(url, "CREATE TABLE kept AS SELECT '♞é' AS text")
        yield server
    finally:
        server.stop()


def test_a_running_server_is_reused(server):
    url, pid = server.start(), postmaster(server)

    assert server.start() == url
    assert postmaster(server) == pid


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SHOW listen_addresses", ""),
        ("SHOW fsync", "on"),
        ("SHOW synchronous_commit", "on"),
        ("SHOW full_page_writes", "on"),
        ("SHOW server_encoding", "UTF8"),
        ("SELECT upper(text) FROM kept", "♞É"),
    ],
)
def test_it_is_durable_unicode_and_off_the_network(server, sql, expected):
    assert ask(server.start(), sql) == expected


def test_only_its_owner_can_reach_the_socket(server):
    gate = Path(conninfo_to_dict(server.start())["host"]).parent.stat()

    assert (gate.st_uid, gate.st_mode & 0o777) == (os.geteuid(), 0o700)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_it_runs_unprivileged_and_opens_up_no_parent(server, tmp_path_factory):
    server.start()
    status = Path(f"/proc/{postmaster(server)}/status").read_text()
    uid = os.geteuid() or pwd.getpwnam("nobody").pw_uid

    assert f"Uid:\t{uid}\t{uid}\t{uid}\t{uid}\n" in status
    assert "CapEff:\t0000000000000000\n" in status
    assert tmp_path_factory.getbasetemp().stat().st_mode & 0o777 == 0o700


def test_it_is_outside_the_process_group_of_the_command(server):
    server.stop()
    command = start_in_another_process(server)
    url = command.communicate(timeout=120)[0].strip()

    with pytest.raises(ProcessLookupError):
        os.killpg(command.pid, 0)
    assert ask(url, "SELECT text FROM kept") == "♞é"


def test_it_recovers_from_kill_9_with_every_commit(server):
    url = server.start()
    ask(url, "CREATE TABLE just_before AS SELECT 42")
    os.kill(postmaster(server), signal.SIGKILL)
    with pytest.raises(psycopg.OperationalError):
        ask(url, "SELECT 1")

    assert server.start() == url
    assert ask(url, "SELECT * FROM just_before") == 42


def test_a_stale_pid_file_harms_no_process_that_took_its_number(server):
    server.start()
    stale = (server.data / "postmaster.pid").read_bytes().partition(b"\n")[2]
    assert server.stop()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        (server.data / "postmaster.pid").write_bytes(b"%d\n%s" % (bystander.pid, stale))

        assert not server.running()
        assert not server.stop()
        assert ask(server.start(), "SELECT text FROM kept") == "♞é"
        assert bystander.poll() is None


def test_it_comes_back_at_the_same_url_after_the_temp_folder_is_wiped(server):
    url = server.start()
    shutil.rmtree(Path(conninfo_to_dict(url)["host"]).parent.parent)

    assert server.start() == url
    assert ask(url, "SELECT text FROM kept") == "♞é"


def test_it_runs_from_programs_in_a_private_awkward_folder(server, tmp_path, monkeypatch):
    package = embedded_programs.installed("18").parent
    site = tmp_path / 'site "$packages"'
    for part in (package / "pginstall18", package / ".dylibs", package.with_suffix(".libs")):
        if part.exists():
            copy = site / part.relative_to(package.parent)
            shutil.copytree(part, copy, ignore=shutil.ignore_patterns("include", "*.a"))
    monkeypatch.setattr(
        embedded_programs, "installed", lambda major: site / package.name / "pginstall18"
    )
    server.stop()

    ask(server.start(), "DO $$ BEGIN PERFORM FROM kept; END $$")

    assert ask(server.start(), "SELECT text FROM kept") == "♞é"
    assert tmp_path.stat().st_mode & 0o777 == 0o700


def test_a_failed_start_shows_the_servers_own_reason(server):
    server.stop()

    with pytest.raises(PlylabError, match=r"(?s)did not start.*work_mem"):
        server.start({"work_mem": "plenty"})


def test_data_of_an_unknown_version_is_left_alone(tmp_path):
    server = EmbeddedServer(tmp_path)
    server.data.mkdir(parents=True)
    (server.data / "PG_VERSION").write_text("99\n")

    with pytest.raises(PlylabError, match="needs Postgres 99"):
        server.start()
    server.stop()

    assert [path.name for path in server.data.iterdir()] == ["PG_VERSION"]


def test_a_home_that_is_a_file_names_the_variable(tmp_path):
    (tmp_path / "file").touch()

    with pytest.raises(BadInput, match="PLYLAB_HOME"):
        EmbeddedServer(tmp_path / "file").start()

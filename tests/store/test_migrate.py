from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from plylab.core.errors import BadInput
from plylab.store.server.migrate import migrate


@pytest.fixture
def url(new_database):
    with new_database(empty=True) as url:
        yield url


@pytest.fixture
def conn(url):
    with psycopg.connect(url, autocommit=True) as conn:
        yield conn


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "sql [1]"
    folder.mkdir()
    (folder / "0001_first.sql").write_text("CREATE TABLE chess.t (n int);")
    return folder


def numbers(conn):
    return [n for (n,) in conn.execute("SELECT n FROM chess.t")]


def test_commands_that_start_together_apply_each_file_once(url, conn, folder):
    (folder / "0002_row.sql").write_text("INSERT INTO chess.t VALUES (2);")

    def command(_):
        with psycopg.connect(url, autocommit=True) as own:
            migrate(own, folder)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(command, range(4)))

    assert numbers(conn) == [2]


def test_the_lock_of_a_killed_run_is_cleared(conn, folder):
    migrate(conn, folder)
    conn.execute("INSERT INTO chess.yoyo_lock VALUES (1, now(), 12345)")
    (folder / "0002_row.sql").write_text("INSERT INTO chess.t VALUES (2);")

    migrate(conn, folder)

    assert numbers(conn) == [2]
    assert not conn.execute("SELECT * FROM chess.yoyo_lock").fetchall()


@pytest.mark.parametrize(
    "failure",
    [
        "SELECT 1 / 0;",
        # The file itself succeeds, and then the record of it cannot be written.
        "ALTER TABLE chess._yoyo_migration ADD CHECK (migration_id <> '0002_row');",
    ],
)
def test_a_failed_file_leaves_nothing_behind(conn, folder, failure):
    (folder / "0002_row.sql").write_text(f"INSERT INTO chess.t VALUES (1); {failure}")
    with pytest.raises(psycopg.Error):
        migrate(conn, folder)
    (folder / "0002_row.sql").write_text("INSERT INTO chess.t VALUES (2);")

    migrate(conn, folder)

    assert numbers(conn) == [2]


def test_a_database_of_a_newer_release_is_refused(conn, folder):
    (folder / "0002_row.sql").write_text("INSERT INTO chess.t VALUES (2);")
    migrate(conn, folder)
    (folder / "0002_row.sql").unlink()

    with pytest.raises(BadInput, match=r"newer Plylab.*0002_row"):
        migrate(conn, folder)


def test_another_programs_yoyo_tables_are_left_alone(conn, folder):
    conn.execute("CREATE TABLE yoyo_lock AS SELECT 1 AS locked")
    conn.execute("CREATE TABLE _yoyo_migration AS SELECT 'theirs' AS migration_id")

    migrate(conn, folder)

    assert numbers(conn) == []
    assert conn.execute("SELECT * FROM public.yoyo_lock").fetchall() == [(1,)]

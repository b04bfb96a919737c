"""Backing up and restoring the embedded database."""

import shutil

import psycopg
import pytest

from plylab.core.errors import BadInput
from plylab.store.play import workers
from plylab.store.server import migrate
from plylab.store.server.backup import back_up, restore
from plylab.store.server.embedded import EmbeddedServer
from plylab.store.server.pool import open_pool

ADD = "INSERT INTO chess.experiments (name, spec) VALUES (%s, '{}')"


@pytest.fixture
def embedded(tmp_path):
    server = EmbeddedServer(tmp_path / "a home")
    yield server
    server.stop()


def names(url):
    with psycopg.connect(url) as conn:
        return [n for (n,) in conn.execute("SELECT name FROM chess.experiments ORDER BY id")]


async def test_an_older_backup_replaces_the_data_only_when_whole_and_asked_to(embedded, tmp_path):
    older, file, cut = tmp_path / "older", tmp_path / "-my lab.dump", tmp_path / "cut.dump"
    older.mkdir()
    for path in sorted(migrate.FOLDER.glob("0*"))[:7]:
        shutil.copy(path, older)
    url = embedded.start({"fsync": "off"})
    with psycopg.connect(url, autocommit=True) as conn:
        migrate.migrate(conn, older)
        conn.execute(ADD, ["before ♞"])
        back_up(embedded, file)
        migrate.migrate(conn)
        conn.execute(ADD, ["after"])
    cut.write_bytes(file.read_bytes()[:-200])

    with pytest.raises(BadInput, match="--replace"):
        restore(embedded, file, replace=False)
    with pytest.raises(BadInput, match="as it was"):
        restore(embedded, cut, replace=True)
    async with open_pool(url) as pool, workers.enlisted(pool):
        with pytest.raises(BadInput, match="worker is alive"):
            restore(embedded, file, replace=True)
        back_up(embedded, busy := tmp_path / "busy.dump")
    assert names(url) == ["before ♞", "after"]

    assert restore(embedded, file, replace=True) == 1

    with psycopg.connect(url) as conn:
        assert conn.execute("SELECT stopped_at FROM chess.experiments").fetchall() == [(None,)]
    assert file.stat().st_mode & 0o777 == 0o600
    assert restore(embedded, busy, replace=True) == 2
    assert names(url) == ["before ♞", "after"]


def test_the_wrong_file_is_refused_before_anything_starts(embedded, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine")

    with pytest.raises(BadInput, match="no database"):
        back_up(embedded, tmp_path / "new.dump")
    with pytest.raises(BadInput, match="not a backup"):
        restore(embedded, notes, replace=True)
    with pytest.raises(BadInput, match="No such file"):
        restore(embedded, tmp_path / "missing.dump", replace=True)
    embedded.data.mkdir(parents=True)
    with pytest.raises(BadInput, match="not a backup"):
        back_up(embedded, notes)

    assert (notes.read_text(), embedded.running()) == ("mine", False)

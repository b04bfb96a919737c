"""Backing up the embedded database to one file, and restoring it."""

import subprocess
import tempfile
from pathlib import Path

import psycopg

from plylab.core.errors import BadInput, PlylabError
from plylab.core.quoting import one_line
from plylab.store.server import embedded_programs
from plylab.store.server.embedded import EmbeddedServer
from plylab.store.server.migrate import migrate

_MAGIC = b"PGDMP"
_SWAP_TRIES = 3


def back_up(server: EmbeddedServer, path: Path) -> None:
    """Write one moment of the database, while workers play on.

    The file takes its name only once it is whole and on disk, and replaces only another backup.
    """
    if not server.data.exists():
        raise BadInput(f"There is no database in {server.folder.parent}. Check PLYLAB_HOME.")
    try:
        if path.exists() and not (_is_backup(path) or (path.is_file() and not path.stat().st_size)):
            raise BadInput(f"{str(path)!r} exists and is not a backup. Choose another name.")
        target, url = path.resolve(), server.start()
        with tempfile.TemporaryDirectory(prefix=".plylab-", dir=target.parent) as folder:
            partial = Path(folder, "partial")
            partial.touch(mode=0o600)
            # pg_dump flushes the file to disk itself.
            options = ("--format=custom", f"--file={partial}", f"--dbname={url}")
            if said := _run(server, "pg_dump", *options):
                raise PlylabError(f"The backup failed, and no file was changed. {said}")
            partial.replace(target)
    except OSError as error:
        raise BadInput(
            f"Cannot write to {str(path)!r}: {error.strerror}. Name a file that you can write."
        ) from None


def restore(server: EmbeddedServer, path: Path, replace: bool) -> int:
    """Make the backup the database, and return how many experiments it holds.

    It is loaded and migrated under another name, so a failure leaves the old one as it was.
    """
    try:
        if not _is_backup(path):
            path.stat()
            raise BadInput(f"{str(path)!r} is not a backup. Name a file from `plylab db backup`.")
    except OSError as error:
        raise BadInput(f"Cannot read {str(path)!r}: {error.strerror}. Check the name.") from None
    url = server.start()
    try:
        with psycopg.connect(url, dbname="postgres", autocommit=True) as admin:
            admin.execute("SELECT pg_advisory_lock(hashtext('plylab'), hashtext('restore'))")
            _refuse_if_in_use(url, replace)
            _drop_spares(admin)
            try:
                admin.execute("CREATE DATABASE plylab_new TEMPLATE template0")
                count = _load(server, url.replace("/plylab?", "/plylab_new?"), path)
                # Loading takes a while, in which a worker may have started.
                _refuse_if_in_use(url, replace)
                _swap(admin)
            finally:
                _drop_spares(admin)
    except psycopg.Error as error:
        raise PlylabError(
            f"The restore failed: {one_line(str(error), 300)}. The server's log is {server.log}."
        ) from None
    return count


def _is_backup(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def _exists(conn: psycopg.Connection, table: str) -> bool:
    return conn.execute("SELECT to_regclass(%s)", [table]).fetchone() != (None,)


def _refuse_if_in_use(url: str, replace: bool) -> None:
    with psycopg.connect(url, autocommit=True) as conn:
        if _exists(conn, "chess.live_workers") and (
            worker := conn.execute("SELECT host, pid FROM chess.live_workers").fetchone()
        ):
            raise BadInput(
                f"A worker is alive (pid {worker[1]} on {worker[0]}). Stop every worker, then "
                "restore again. One that was killed counts as alive for up to 20 seconds."
            )
        if not replace and _exists(conn, "chess.experiments"):
            query = "SELECT EXISTS (TABLE chess.experiments) OR EXISTS (TABLE chess.slices)"
            if conn.execute(query).fetchone() == (True,):
                raise BadInput(
                    "The database holds experiments or memory, which a restore would delete. Add "
                    "--replace to do so, or set PLYLAB_HOME to a new folder and restore there."
                )


def _load(server: EmbeddedServer, url: str, path: Path) -> int:
    options = ("--single-transaction", "--no-owner", "--no-privileges", f"--dbname={url}")
    if said := _run(server, "pg_restore", *options, str(path.resolve())):
        raise BadInput(
            f"Cannot restore {str(path)!r}, and the database is as it was. The file may be cut "
            f"short, or the disk full. {said}"
        )
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as conn:
        if not _exists(conn, "chess._yoyo_migration"):
            raise BadInput(f"{str(path)!r} is a backup, but not of Plylab. Name one that is.")
        migrate(conn)
        # Those who were at work then. The next worker takes over their jobs.
        conn.execute("DELETE FROM chess.workers")
        conn.execute("ANALYZE")
        [(count,)] = conn.execute("SELECT count(*) FROM chess.experiments")
    return int(count)


def _swap(admin: psycopg.Connection) -> None:
    """Both names change in one transaction. A dashboard may reconnect just before it."""
    for _ in range(_SWAP_TRIES):
        admin.execute(
            """
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE datname = 'plylab' AND backend_type = 'client backend'
            """
        )
        try:
            with admin.transaction():
                admin.execute("ALTER DATABASE plylab RENAME TO plylab_old")
                admin.execute("ALTER DATABASE plylab_new RENAME TO plylab")
        except psycopg.errors.ObjectInUse:
            continue
        return
    raise PlylabError(
        "Another program keeps connecting to the database, which is as it was. Stop dashboards "
        "and notebooks, then restore again."
    )


def _drop_spares(admin: psycopg.Connection) -> None:
    admin.execute("DROP DATABASE IF EXISTS plylab_new WITH (FORCE)")
    admin.execute("DROP DATABASE IF EXISTS plylab_old WITH (FORCE)")


def _run(server: EmbeddedServer, name: str, *arguments: str) -> str:
    """What a client program said if it failed. Unlike the server, clients may run as root."""
    done = subprocess.run(
        [embedded_programs.installed(server.major()) / "bin" / name, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={"LC_ALL": "C"},
        check=False,
    )
    if not done.returncode:
        return ""
    return one_line(done.stderr.decode(errors="replace"), 500) or f"{name} was killed."

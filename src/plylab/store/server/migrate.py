"""Brings a database up to this release's schema."""

from pathlib import Path

import psycopg

from plylab import migrations
from plylab.core.errors import BadInput

FOLDER = Path(migrations.__file__).parent

_LOCK = "hashtext('plylab'), hashtext('migrations')"


def migrate(conn: psycopg.Connection, folder: Path = FOLDER) -> None:
    """Apply what is pending, each file wholly or not at all. Safe from many processes at once.

    `conn` must be in autocommit mode.
    """
    known = {path.stem for path in folder.glob("[0-9]*") if path.suffix in (".sql", ".py")}
    if not _pending(conn, known):
        return
    conn.execute(f"SELECT pg_advisory_lock({_LOCK})")
    try:
        if pending := _pending(conn, known):
            # Only now: importing yoyo takes longer than all the rest of a start.
            from plylab.store.server.migrate_yoyo import apply

            apply(conn, folder, pending)
    finally:
        if not conn.closed:
            conn.execute(f"SELECT pg_advisory_unlock({_LOCK})")


def _pending(conn: psycopg.Connection, known: set[str]) -> set[str]:
    applied = set()
    if conn.execute("SELECT to_regclass('chess._yoyo_migration')").fetchone() != (None,):
        applied = {
            name for (name,) in conn.execute("SELECT migration_id FROM chess._yoyo_migration")
        }
    if unknown := applied - known:
        raise BadInput(
            f"A newer Plylab has upgraded this database (migration {max(unknown)!r}), and this "
            "one cannot use it safely. Upgrade Plylab, or choose another database with "
            "PLYLAB_HOME or PLYLAB_DATABASE_URL."
        )
    return known - applied

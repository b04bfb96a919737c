"""yoyo on our own connection, with its records in our own schema."""

# mypy: disable-error-code="import-untyped"

import glob
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import psycopg
from yoyo import read_migrations
from yoyo.backends.core.postgresql import PostgresqlPsycopgBackend
from yoyo.connections import parse_uri


class _Backend(PostgresqlPsycopgBackend):  # type: ignore[misc]
    def __init__(self, conn: psycopg.Connection) -> None:
        self._lent = conn
        super().__init__(parse_uri("postgresql:///"), "_yoyo_migration")

    def connect(self, dburi: object) -> psycopg.Connection:
        return self._lent

    def copy(self) -> AbstractContextManager["_Backend"]:
        """One connection, so that a migration and the record of it commit together."""
        return nullcontext(self)

    def log_migration(self, *args: object, **kwargs: object) -> None:
        """yoyo's log wants a login name, which a container's user may not have."""

    def quote_identifier(self, s: str) -> str:
        """Another program may use yoyo in the same database; its tables are not ours."""
        ours = (self.migration_table, self.log_table, self.lock_table, self.version_table)
        return f"{'chess.' if s in ours else ''}{super().quote_identifier(s)}"

    def list_tables(self, **kwargs: Any) -> list[str]:
        found = self._lent.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'chess'")
        return [name for (name,) in found]


def apply(conn: psycopg.Connection, folder: Path, pending: Collection[str]) -> None:
    """Apply the named migrations in order. The caller holds the advisory lock."""
    if conn.execute("SELECT to_regnamespace('chess')").fetchone() == (None,):
        conn.execute("CREATE SCHEMA chess")
    backend = _Backend(conn)
    backend.create_lock_table()
    # Under the advisory lock, a row in yoyo's lock table can only be a dead process's.
    backend.break_lock()
    backend.ensure_internal_schema_updated()
    for migration in read_migrations(glob.escape(str(folder))):
        if migration.id in pending:
            with backend.transaction():
                backend.apply_one(migration)

"""Finds the database that a command should use, and makes it ready."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import psycopg
from psycopg.conninfo import make_conninfo

from plylab.core.errors import BadInput, PlylabError
from plylab.core.home import home_folder
from plylab.store.server import external
from plylab.store.server.embedded import EmbeddedServer
from plylab.store.server.embedded_watch import keep_running
from plylab.store.server.migrate import migrate

OLDEST_MAJOR = 15

_DEFAULTS = {"connect_timeout": "15"}


@dataclass(frozen=True, slots=True)
class DatabaseFacts:
    version: str
    place: str  # never holds a password
    size_bytes: int

    def __str__(self) -> str:
        return f"Postgres {self.version}, {self.size_bytes / 1e6:,.0f} MB, {self.place}"


def is_external(env: Mapping[str, str]) -> bool:
    return bool(env.get("PLYLAB_DATABASE_URL", "").strip())


def database_url(env: Mapping[str, str], *, watch: bool = False) -> str:
    """The URL of a running, migrated database, for asyncpg and psycopg alike.

    It is PLYLAB_DATABASE_URL, or else the embedded server, which stays up afterwards. With
    `watch`, this process starts the embedded server again whenever it dies.
    """
    with _connect(env) as (conn, url):
        migrate(conn)
    if watch and not is_external(env):
        keep_running(EmbeddedServer(home_folder(env)))
    return url


def describe(env: Mapping[str, str]) -> DatabaseFacts:
    """Ask the database about itself, starting the embedded server if need be."""
    with _connect(env) as (conn, _):
        [(size,)] = conn.execute("SELECT pg_database_size(current_database())")
        info = conn.info
        place = f"database {info.dbname} at {info.host}:{info.port}, as {info.user}"
        return DatabaseFacts(
            version="{}.{}".format(*divmod(info.server_version, 10_000)),
            place=place if is_external(env) else f"embedded in {home_folder(env)}",
            size_bytes=size,
        )


@contextmanager
def _connect(env: Mapping[str, str]) -> Iterator[tuple[psycopg.Connection, str]]:
    if is_external(env):
        options = external.read_options(env["PLYLAB_DATABASE_URL"])
        url = external.portable_url(options)
        name, fix = "the database in PLYLAB_DATABASE_URL", "Check the URL and its server."
    else:
        server = EmbeddedServer(home_folder(env))
        url = server.start()
        options = external.read_options(url)
        name, fix = "the embedded database", f"Its log is {server.log}."
    try:
        conninfo = make_conninfo("", **{**_DEFAULTS, **options, "client_encoding": "UTF8"})
        with psycopg.connect(conninfo, autocommit=True, prepare_threshold=None) as conn:
            _check_server(conn.info)
            yield conn, url
    except psycopg.errors.InsufficientPrivilege as error:
        raise BadInput(
            f"Cannot use {name}: {_first_line(error)}. Connect as the database's owner, "
            "or as a role that may create a schema in it."
        ) from None
    except (psycopg.Error, UnicodeError) as error:
        raise PlylabError(f"Cannot use {name}: {_first_line(error)}. {fix}") from None


def _check_server(info: psycopg.ConnectionInfo) -> None:
    if (major := info.server_version // 10_000) < OLDEST_MAJOR:
        raise BadInput(
            f"PLYLAB_DATABASE_URL names Postgres {major}; Plylab needs {OLDEST_MAJOR} or newer. "
            "Upgrade that server, or unset the variable to use the embedded one."
        )
    if (encoding := info.parameter_status("server_encoding")) != "UTF8":
        raise BadInput(
            f"The database in PLYLAB_DATABASE_URL is encoded as {encoding}, which cannot hold "
            "every reply of a model. Make one with `createdb -E UTF8 -T template0 NAME`."
        )


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].removeprefix("connection failed: ").rstrip(". ")

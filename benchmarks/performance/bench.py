"""What every part works with: a scratch folder, a durable Postgres and the real program."""

import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from plylab.store.server.migrate import migrate

PLYLAB = str(Path(sys.executable).with_name("plylab"))

_KEPT_VARIABLES = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "STOCKFISH_PATH")


@dataclass(frozen=True, slots=True)
class Bench:
    """`quick` asks for sizes that only show that a part runs; its figures then mean nothing."""

    folder: Path
    server_url: str
    quick: bool

    @contextmanager
    def database(self) -> Iterator[str]:
        """The URL of a fresh, migrated database."""
        name = f"bench_{uuid.uuid4().hex}"
        url = self.server_url.replace("/plylab?", f"/{name}?")
        with psycopg.connect(self.server_url, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name}")
            try:
                with psycopg.connect(url, autocommit=True) as conn:
                    migrate(conn)
                yield url
            finally:
                admin.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def env(self, url: str) -> dict[str, str]:
        """Variables for a child process: this database, and no key, proxy or tracing."""
        kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        return kept | {"PLYLAB_DATABASE_URL": url, "PLYLAB_HOME": str(self.folder / "home")}

    def plylab(self, url: str, *arguments: str) -> str:
        """Run the program to its end, and give its standard output."""
        done = subprocess.run(
            [PLYLAB, *arguments], env=self.env(url), cwd=self.folder, capture_output=True, text=True
        )
        if done.returncode:
            raise SystemExit(f"plylab {' '.join(arguments)} failed:\n{done.stderr}")
        return done.stdout


def note(text: str) -> None:
    """Progress, which stays out of the table."""
    print(text, file=sys.stderr, flush=True)

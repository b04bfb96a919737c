"""A private Postgres server in the data folder, started on demand and left running.

It listens on one socket, in a folder that only its owner can enter. Every server process
inherits a lock on `running.lock`, so the kernel tells us whether any is alive; a pid file can
outlive its process, and its number can pass to another.
"""

import errno
import fcntl
import hashlib
import os
import shlex
import shutil
import signal
import socket
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Literal

from plylab.core.errors import BadInput, PlylabError
from plylab.store.server import embedded_programs
from plylab.store.server.embedded_programs import NEW_MAJOR, Programs

# Not TMPDIR: it differs from one shell to the next, and a socket's path is limited to 103 bytes.
_TEMP_FOLDERS = (Path("/tmp"), Path("/var/tmp"))
_PORT = 5432  # only names the socket
_SOCKETS, _SOCKET = Path("private", "socket"), f".s.PGSQL.{_PORT}"
_PATIENCE_S = 120
_LOG_LIMIT_BYTES = 1_000_000

_SETTINGS = {
    "listen_addresses": "",
    "port": str(_PORT),
    # Shared memory under /dev/shm is small in containers, and systemd removes it at logout.
    "dynamic_shared_memory_type": "mmap",
    "max_connections": "200",
    "log_checkpoints": "off",
    "timezone": "UTC",
    "log_timezone": "UTC",
}


class EmbeddedServer:
    """The server of one data folder. Any number of processes may use it at once."""

    def __init__(self, home: Path) -> None:
        self.folder = home.resolve() / "postgres"
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        # It exists from `stop` to the next `start`, which tells a stop from a crash.
        self._stopped = self.folder / "stopped"

    def start(self, settings: Mapping[str, str] | None = None) -> str:
        """Return the server's URL, after creating, starting or repairing it if need be."""
        with self._turn():
            self._stopped.unlink(missing_ok=True)
            sockets = self._bring_up(settings or {})
        # Port and sslmode are spelled out so that PGPORT and PGSSLMODE cannot mislead a client.
        return f"postgresql://plylab@/plylab?host={sockets}&port={_PORT}&sslmode=disable"

    def recover(self) -> Literal["running", "restarted", "stopped"]:
        """Start the server again if it has died or lost its socket.

        One that was stopped with `stop`, or whose data is gone, stays stopped.
        """
        if not self.data.exists():
            return "stopped"
        with self._turn():
            if self._stopped.exists() or not self.data.exists():
                return "stopped"
            if self._alive() and (self._runtime_folder() / _SOCKETS / _SOCKET).exists():
                return "running"
            self._bring_up({})
        return "restarted"

    def stop(self) -> bool:
        """Stop the server cleanly, and say whether it was running."""
        if not self.folder.exists():
            return False
        with self._turn():
            was_running = self._alive()
            # A full disk must not keep the server from stopping.
            with suppress(OSError):
                self._stopped.touch()
            self._shut_down()
            shutil.rmtree(self._runtime_folder())
        return was_running

    def running(self) -> bool:
        if not self.folder.exists():
            return False
        with self._turn():
            return self._alive()

    def major(self) -> str:
        """The version of Postgres that made the data folder, or that will."""
        return (self.data / "PG_VERSION").read_text().strip() if self.data.exists() else NEW_MAJOR

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Exclude other commands, and explain what the file system refuses."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self.folder.stat().st_uid != os.geteuid():
                raise BadInput(
                    f"The database in {self.folder} belongs to another user. "
                    "Run Plylab as that user, or set PLYLAB_HOME to a folder of your own."
                )
            lock = (self.folder / "turn.lock").open("ab")
        except OSError as error:
            raise BadInput(
                f"Cannot keep a database in {self.folder.parent}: {error.strerror}. "
                "Set PLYLAB_HOME to a folder that you can write to."
            ) from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
            except OSError as error:
                raise PlylabError(
                    f"Cannot run the embedded database in {self.folder}: {error}. "
                    "Fix that, or set PLYLAB_DATABASE_URL to another Postgres."
                ) from None

    def _bring_up(self, settings: Mapping[str, str]) -> Path:
        """Launch the server unless it answers, and return the folder of its socket."""
        runtime = self._runtime_folder()
        sockets = runtime / _SOCKETS
        # An interrupted command may have left its initdb or its server on the way.
        self._wait(lambda: not self._alive() or self._postmaster()[1] == "ready", "start")
        if not (self._alive() and _listening(sockets)):
            self._shut_down()
            self._launch(runtime, sockets, {**_SETTINGS, **settings})
        return sockets

    def _runtime_folder(self) -> Path:
        """A short path of our own, the same on every start so that clients can reconnect."""
        name = f"plylab-{os.geteuid()}-{hashlib.sha256(bytes(self.folder)).hexdigest()[:16]}"
        usable = [parent for parent in _TEMP_FOLDERS if parent.is_dir()]
        # The programs may have to be copied here.
        usable.sort(key=lambda parent: os.statvfs(parent).f_flag & getattr(os, "ST_NOEXEC", 0))
        for parent in usable:
            with suppress(OSError):
                (parent / name).mkdir(mode=0o700, exist_ok=True)
                found = (parent / name).lstat()
                if stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid():
                    return parent / name
        raise OSError(f"no folder for its socket can be made in {_TEMP_FOLDERS[0]}")

    def _alive(self) -> bool:
        with (self.folder / "running.lock").open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _postmaster(self) -> tuple[int | None, str]:
        """The main process and its state, from the pid file: starting, ready or stopping."""
        try:
            lines = (self.data / "postmaster.pid").read_bytes().split(b"\n")
            pid, state = int(lines[0]), lines[7].decode().strip()
            name = Path(f"/proc/{pid}/comm")
            # Seen from another container, the number may be that of any process.
            if pid > 0 and (not Path("/proc/self").exists() or name.read_bytes() == b"postgres\n"):
                return pid, state
        except (OSError, ValueError, IndexError):
            pass
        return None, ""

    def _shut_down(self) -> None:
        self._wait(lambda: not self._alive() or self._postmaster()[0] is not None, "stop")
        pid, _ = self._postmaster()
        if pid and self._alive():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGINT)  # Postgres's "fast" shutdown
        self._wait(lambda: not self._alive(), "stop")

    def _wait(self, done: Callable[[], bool], goal: str) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not done():
            if time.monotonic() > deadline:
                raise PlylabError(
                    f"The embedded database did not {goal} within {_PATIENCE_S} seconds. It may "
                    f"be recovering, or running in another container. Its log is {self.log}."
                )
            time.sleep(0.02)

    def _launch(self, runtime: Path, sockets: Path, settings: dict[str, str]) -> None:
        major = self.major()
        self.folder.chmod(0o700)
        for leftover in runtime.iterdir():
            shutil.rmtree(leftover)
        sockets.parent.mkdir(mode=0o700)
        sockets.mkdir(mode=0o700)
        runtime.chmod(0o711)
        programs = embedded_programs.runnable(
            embedded_programs.installed(major), runtime / "programs"
        )
        if self.log.exists() and self.log.stat().st_size > _LOG_LIMIT_BYTES:
            self.log.replace(self.log.with_suffix(".log.old"))
        with (
            self.log.open("ab") as log,
            _held(self.folder / "running.lock") as running,
            # systemd's cleaner of temp folders spares a locked one.
            _held(runtime) as in_use,
        ):
            log_start = log.tell()
            if not (
                (self.data.exists() or self._create(programs, log, running, settings))
                and self._serve(programs, log, (running, in_use), sockets, settings)
            ):
                said = self.log.read_bytes()[log_start:].decode(errors="replace").splitlines()
                raise PlylabError(
                    "The embedded database did not start. Fix the cause below, or set "
                    f"PLYLAB_DATABASE_URL to another Postgres. From {self.log}:\n  "
                    + "\n  ".join(said[-8:])
                )

    def _create(
        self, programs: Programs, log: IO[bytes], running: int, settings: Mapping[str, str]
    ) -> bool:
        """Build the data folder under another name, so that a half-made one is never opened."""
        draft = self.folder / "data.new"
        if draft.exists():
            shutil.rmtree(draft)
        draft.mkdir(mode=0o700)
        options = ["--username=plylab", "--auth-local=trust", "--auth-host=reject"]
        options += ["--encoding=UTF8", "--locale=C", "--locale-provider=builtin"]
        options += ["--builtin-locale=C.UTF-8", "--no-instructions"]
        options += ["--set=dynamic_shared_memory_type=mmap"]
        if settings.get("fsync") == "off":
            options += ["--no-sync"]
        with programs.lend(draft) as (name, descriptors):
            env, keep = {"PGDATA": name, "TZ": "UTC"}, (running, *descriptors)
            made = programs.run("initdb", *options, env=env, keep=keep, output=log)
            made = made and programs.run(
                "postgres",
                *("--single", "-c", "exit_on_error=on", "postgres"),
                env=env,
                keep=keep,
                output=log,
                script=b"CREATE DATABASE plylab\n",
            )
        if made:
            draft.rename(self.data)
            with _held(self.folder) as folder:
                os.fsync(folder)
        return made

    def _serve(
        self,
        programs: Programs,
        log: IO[bytes],
        locks: tuple[int, ...],
        sockets: Path,
        settings: Mapping[str, str],
    ) -> bool:
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        with programs.lend(self.data) as (data, one), programs.lend(sockets) as (listen, other):
            settings = {**settings, "unix_socket_directories": listen}
            options = shlex.join(f"--{name}={value}" for name, value in settings.items())
            return programs.run(
                "pg_ctl",
                *("start", "--silent", "--wait", f"--timeout={_PATIENCE_S}", "-o", options),
                env={"PGDATA": data},
                keep=(*locks, *one, *other),
                output=log,
            )


def _listening(sockets: Path) -> bool:
    """False only when the socket is gone or dead. A busy server still counts as listening."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        failure = probe.connect_ex(str(sockets / _SOCKET))
    return failure not in (errno.ENOENT, errno.ECONNREFUSED)


@contextmanager
def _held(path: Path) -> Iterator[int]:
    """A descriptor with a shared lock, which lasts until its last heir has ended."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield descriptor
    finally:
        os.close(descriptor)

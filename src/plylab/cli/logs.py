"""The log, on standard error: plain lines, or with PLYLAB_LOG_FORMAT=json one object a line."""

import io
import json
import logging
import os
import socket
import sys
import time
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import TextIO

from plylab.core.errors import BadInput, PlylabError
from plylab.core.quoting import one_line, readable
from plylab.core.secrets import hide_variables, mask

# Many games meet the same outage at once; in the plain format it is said once.
REPEAT_AFTER_S = 10


class _JsonLines(io.TextIOBase):
    """Stands in for standard error, so that whatever is printed there becomes an entry too."""

    encoding = "utf-8"

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._unended = ""

    def write(self, text: str) -> int:
        *lines, self._unended = (self._unended + text).split("\n")
        for line in filter(str.strip, lines):
            self.enter("info", "stderr", line)
        return len(text)

    def enter(self, level: str, logger: str, message: str, trace: str = "") -> None:
        entry = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "level": level,
            "logger": logger,
            "message": mask(message),
            "host": socket.gethostname(),
            "pid": os.getpid(),
        }
        if trace:
            entry["traceback"] = mask(trace)
        # A log that cannot be written is no reason to stop a game.
        with suppress(OSError):
            self._stream.write(json.dumps(entry) + "\n")
            self._stream.flush()


class _Handler(logging.Handler):
    def __init__(self, level: int) -> None:
        super().__init__(level)
        self._said: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        if isinstance(sys.stderr, _JsonLines):
            level = record.levelname.lower()
            sys.stderr.enter(level, record.name, record.getMessage(), _traceback(error))
            return
        # Rich is slow to import. Its console prints above the progress display.
        from plylab.cli.console import stderr

        text = record.getMessage() + (f" ({_cause(error)})" if error else "")
        text, now = one_line(mask(text), 2000), time.monotonic()
        self._said = {old: at for old, at in self._said.items() if now - at < REPEAT_AFTER_S}
        if text not in self._said:
            self._said[text] = now
            style = "yellow" if record.levelno >= logging.WARNING else None
            stderr().print(text, style=style, soft_wrap=True)
            if error and _debugging():
                stderr().print(readable(mask(_traceback(error))), soft_wrap=True)


@cache
def handler() -> logging.Handler:
    return _Handler(logging.INFO)


def start() -> None:
    """Hide the variables' secrets, and take up the chosen format for libraries' warnings too."""
    hide_variables(os.environ)
    chosen = os.environ.get("PLYLAB_LOG_FORMAT", "").strip().lower()
    if chosen not in ("", "plain", "json"):
        raise BadInput("PLYLAB_LOG_FORMAT is neither plain nor json. Set it to one of them.")
    if chosen == "json":
        sys.stderr = _JsonLines(sys.stderr)
    logging.lastResort = _Handler(logging.WARNING)


def last_words(error: Exception) -> None:
    """Say why the program ends."""
    crash = None if isinstance(error, PlylabError) else error
    message = f"Crashed with {_cause(error)}" if crash else str(error)
    if isinstance(sys.stderr, _JsonLines):
        sys.stderr.enter("error", "plylab", message, _traceback(crash))
        return
    if crash:
        hidden = "Traceback hidden: set PLYLAB_DEBUG=1 to see it."
        message = readable(f"{message}\n{_traceback(crash) if _debugging() else hidden}")
    print(f"plylab: {mask(message)}", file=sys.stderr)


def _debugging() -> bool:
    return os.environ.get("PLYLAB_DEBUG", "").strip().lower() not in ("", "0", "false", "no")


def _cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _traceback(error: BaseException | None) -> str:
    return "".join(traceback.format_exception(error)) if error else ""

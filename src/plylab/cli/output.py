"""Where a command's results go: the terminal, a pipe or a file."""

import io
import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from plylab.core.errors import BadInput
from plylab.results.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType


def show(*parts: "RenderableType") -> None:
    from rich.console import Console, Group

    _forgive_the_encoding()
    Console().print(Group(*parts))


def say(*lines: str) -> None:
    """Print plain lines, with whatever a terminal would obey spelled out."""
    write("".join(f"{printable(line)}\n" for line in lines))


def show_json(document: object) -> None:
    write(json.dumps(document, indent=2, allow_nan=False) + "\n")


def write(text: str) -> None:
    """Print the text as it is, at once."""
    _forgive_the_encoding()
    print(text, end="", flush=True)


def _forgive_the_encoding() -> None:
    """A terminal that cannot show a character still gets the rest."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors != "replace":
        sys.stdout.reconfigure(errors="replace")


@contextmanager
def destination(output: Path | None) -> Iterator[BinaryIO]:
    """The file, or standard output for None and "-"."""
    to_stdout = output is None or output == Path("-")
    try:
        if output is None or to_stdout:
            yield sys.stdout.buffer
        elif output.exists() and not output.is_file():
            with output.open("wb") as pipe:
                yield pipe
        else:
            with _replacing(output.resolve()) as file:
                yield file
    except ConnectionError:
        raise  # The database or the reader went away, which is no fault of the file.
    except OSError as error:
        where = "standard output" if to_stdout else repr(str(output))
        raise BadInput(
            f"Cannot write to {where}: {error.strerror}. Give --output a file that you can write."
        ) from error


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes this path only once it is whole, so a failure spares an older export."""
    partial = path.with_name(f".plylab-{os.getpid()}.partial")
    file = partial.open("wb")
    try:
        with file:
            yield file
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

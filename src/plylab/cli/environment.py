"""Variables from the working folder's `.env` file."""

import io
import os
import re
from collections import ChainMap
from pathlib import Path

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from plylab.core.errors import BadInput
from plylab.core.sizes import TooLarge, check_size, read_within
from plylab.core.text import decode

MAX_BYTES = 1_000_000
# Setting a variable takes time in proportion to how many there are.
MOST_VARIABLES = 1000
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
# It comes with a key that is copied from a web page, and makes a short file look garbled.
_ZERO_WIDTH_SPACE = "\u200b".encode()
_CURLY_QUOTES = ("“”", "‘’", "„“")


def load_dotenv_file() -> None:
    """Set the variables of `./.env` that are not set already. An empty value counts as unset.

    Errors give a line's number and never its text, which may be a secret.
    """
    path = Path(".env")
    try:
        # Some people name their virtual environment `.env`.
        if not path.exists() or path.is_dir():
            return
        with path.open("rb") as file:
            data = read_within(file, MAX_BYTES).replace(_ZERO_WIDTH_SPACE, b"")
        values = _read(decode(data, "The .env file"))
    except OSError as error:
        raise BadInput(f"Cannot read .env: {error.strerror}. Fix it or move it away.") from None
    except TooLarge as over:
        raise BadInput(f"The .env file is {over}. It should hold a few NAME=value lines.") from None
    for name, value in values.items():
        if value and not os.environ.get(name, "").strip():
            try:
                os.environ[name] = value
            except ValueError:
                raise BadInput(
                    f"In .env, {name} holds a character that no variable can. Type it again."
                ) from None


def _read(text: str) -> dict[str, str]:
    """The last value of each name that is not empty, with `${OTHER}` filled in."""
    values: dict[str, str] = {}
    known, size = ChainMap(os.environ, values), 0
    for binding in parse_stream(io.StringIO(text)):
        name, value = binding.key, binding.value
        if binding.error or (name and (value is None or not _NAME.fullmatch(name))):
            source = binding.original.string
            blank_lines = source[: len(source) - len(source.lstrip())].count("\n")
            raise BadInput(
                f"Cannot read line {binding.original.line + blank_lines} of .env. Write it as "
                "NAME=value, close any quote, or start it with # to make it a comment."
            )
        if name and (value := _tidy(value or "")):
            parts = []
            for part in parse_variables(value):
                parts.append(part.resolve(known))
                # Lines that each repeat the one before would double without end.
                check_size(size := size + len(parts[-1]), MAX_BYTES)
            values[name] = "".join(parts)
            if len(values) > MOST_VARIABLES:
                raise TooLarge(f"over {MOST_VARIABLES:,} variables long")
    return values


def _tidy(value: str) -> str:
    """Drop what an editor or a paste puts around a value."""
    value = value.strip().strip("\u200b\ufeff")
    return value[1:-1] if value[:1] + value[-1:] in _CURLY_QUOTES else value

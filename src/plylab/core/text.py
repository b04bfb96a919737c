"""Turn the bytes of a user's file into text."""

import io
import re
from collections.abc import Iterable, Iterator

from plylab.core.errors import BadInput

ENCODINGS_IN_WORDS = "UTF-8, UTF-16 or Windows-1252"
# Files joined end to end keep a byte-order mark at the start of each part, and DOS programs end
# a file with Ctrl-Z.
_FILE_MARKS = re.compile(r"^\ufeff+|\x1a+$", re.MULTILINE)


def encoding_of(data: bytes) -> str | None:
    """Python's name for the encoding, or None if it is not UTF-8, UTF-16 or Windows-1252."""
    import charset_normalizer

    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    return None if match is None else match.encoding


def decode(data: bytes, name: str = "The file") -> str:
    """The text of a whole file, with `\\n` line ends. Errors call the file `name`."""
    encoding = encoding_of(data)
    if encoding is None:
        raise BadInput(f"{name} is not text in {ENCODINGS_IN_WORDS}. Save it as UTF-8.")
    return _FILE_MARKS.sub("", io.TextIOWrapper(io.BytesIO(data), encoding).read())


def plain_lines(lines: Iterable[str]) -> Iterator[str]:
    """Lines of a file opened as text, without their ends, byte-order marks or Ctrl-Z."""
    return (line.lstrip("\ufeff").rstrip("\n\x1a") for line in lines)

"""Opening a zip that someone else made. `zipfile` by itself sets no limit on memory."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, FileIO
from pathlib import Path

from plylab.core.errors import BadInput
from plylab.core.sizes import in_words

# The list of a zip's files, in bytes: enough for 80,000 with names of 50 characters.
LARGEST_DIRECTORY = 8_000_000
# These are unpacked a piece at a time, whereas a kilobyte of bzip2 can give a gigabyte at once.
_METHODS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}


class _Bounded(BufferedReader):
    """`zipfile` takes the directory in one read, and all else in small ones."""

    def __init__(self, path: Path, name: str) -> None:
        super().__init__(FileIO(path))
        self._name = name

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > LARGEST_DIRECTORY:
            raise BadInput(
                f"{self._name} is a zip whose list of files is over {in_words(LARGEST_DIRECTORY)}. "
                "Pack fewer files."
            )
        return super().read(size)


@contextmanager
def open_zip(path: Path, name: str) -> Iterator[zipfile.ZipFile]:
    """Read its members in pieces of a few megabytes at most. Messages call it `name`."""
    with _Bounded(path, name) as file, zipfile.ZipFile(file) as packed:
        if {member.compress_type for member in packed.infolist()} - _METHODS:
            raise BadInput(
                f"{name} has a password or is packed in a way that cannot be read. Unpack it "
                "first, or zip it again with the usual method, Deflate."
            )
        yield packed

"""The archive as a file: a zip with a manifest, and one file of JSON lines for each table."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from plylab.book.zips import open_zip
from plylab.core.errors import BadInput
from plylab.core.quoting import one_line
from plylab.core.sizes import TooLarge, check_json_values, check_size, in_words, read_within

VERSION = 1
FOLDER = "plylab-archive/"
MANIFEST = f"{FOLDER}manifest.json"

MOST_BYTES = 100 * 2**30  # unpacked
MOST_ROW_BYTES = 32 * 2**20
MOST_ROW_VALUES = 1_000_000
LARGEST_MANIFEST = 1_000_000
_BATCH_BYTES = 2**20
_FIRST_NAME_AT = 30  # in a zip

# What reading raises when the bytes, or the values in them, are not what we wrote.
FLAWS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
)


class Contents(BaseModel):
    rows: int
    columns: dict[str, str]  # with their Postgres types


class Manifest(BaseModel):
    format: Literal["plylab-archive"] = "plylab-archive"
    version: int
    written_by: str
    name: str
    simulated: bool
    tables: dict[str, Contents]


def damaged(label: str, problem: object) -> BadInput:
    return BadInput(
        f"{label} is a damaged archive ({one_line(str(problem), 300)}). Nothing was stored. "
        "Copy or export it again."
    )


def too_new(label: str, what: str) -> BadInput:
    return BadInput(
        f"{label} is from a newer Plylab: it has {one_line(what, 200)}. Nothing was stored. "
        "Upgrade Plylab, and import it again."
    )


def is_archive(path: Path) -> bool:
    """True also for one that was cut short, or unpacked and zipped again."""
    try:
        with path.open("rb") as file:
            start = file.read(_FIRST_NAME_AT + len(FOLDER))
            if not start.startswith(b"PK"):
                return False
            if start.endswith(FOLDER.encode()):
                return True
        with open_zip(path, str(path)) as packed:
            return MANIFEST in packed.namelist()
    except (OSError, *FLAWS):
        return False


class Archive:
    def __init__(self, packed: zipfile.ZipFile, label: str) -> None:
        self._packed = packed
        if sum(member.file_size for member in packed.infolist()) > MOST_BYTES:
            raise BadInput(
                f"{label} unpacks to more than {in_words(MOST_BYTES)}, the most that can be "
                "imported. Ask for its tables as Parquet instead."
            )
        with packed.open(MANIFEST) as file:
            manifest = json.loads(read_within(file, LARGEST_MANIFEST))
        if manifest["version"] > VERSION:
            raise too_new(label, f"format {manifest['version']}, and this one reads {VERSION}")
        self.manifest = Manifest.model_validate(manifest)

    def batches(self, table: str) -> Iterator[list[dict[str, Any]]]:
        """The table's rows. Raises one of `FLAWS` unless they are as the manifest says."""
        contents = self.manifest.tables[table]
        batch, size, count = [], 0, 0
        with self._packed.open(f"{FOLDER}{table}.jsonl") as file:
            while line := file.readline(MOST_ROW_BYTES + 1):
                count += 1
                try:
                    check_size(len(line), MOST_ROW_BYTES)
                    check_json_values(text := line.decode("utf-8-sig"), MOST_ROW_VALUES)
                except TooLarge as over:
                    raise ValueError(f"row {count} is {over}") from None
                row = json.loads(text)
                if row.keys() != contents.columns.keys():
                    raise ValueError(f"row {count} does not have the manifest's columns")
                if count > contents.rows:
                    raise ValueError(f"it has more than the manifest's {contents.rows} rows")
                batch.append(row)
                size += len(line)
                if size >= _BATCH_BYTES:
                    yield batch
                    batch, size = [], 0
        if count != contents.rows:
            raise ValueError(f"it has {count} of its {contents.rows} rows")
        if batch:
            yield batch


@contextmanager
def open_archive(path: Path, label: str) -> Iterator[Archive]:
    with ExitStack() as stack:
        try:
            archive = Archive(stack.enter_context(open_zip(path, label)), label)
        except zipfile.BadZipFile as error:
            raise damaged(label, "it is cut short or altered") from error
        except (OSError, *FLAWS) as error:
            raise damaged(label, f"its manifest cannot be read: {error}") from error
        yield archive

"""A table as a file, in memory that does not grow with its length."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, BinaryIO

from plylab.exchange.arrow import write_parquet
from plylab.results.text import UNPRINTABLE, printable
from plylab.store.exchange.table_rows import Rows, Table

# Apostrophes are looked past, so that a reader can always undo the one that we add.
_FORMULA = re.compile(r"[\s'\u200b\ufeff]*[=+\-@＝＋－＠]|'*[\t\r\n]")
_CONTROL = re.compile(rf"(?![\t\r\n]){UNPRINTABLE.pattern}")


def write_table(table: Table, batches: Iterable[Rows], form: str, out: BinaryIO) -> int:
    """Write `jsonl`, `csv` or `parquet`, and return the number of rows."""
    written = 0

    def counting() -> Iterator[Rows]:
        nonlocal written
        for rows in batches:
            written += len(rows)
            yield rows

    {"jsonl": _jsonl, "csv": _csv, "parquet": write_parquet}[form](table, counting(), out)
    return written


def _jsonl(table: Table, batches: Iterable[Rows], out: BinaryIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=_iso).encode
    for rows in batches:
        for row in rows:
            record = {
                column.name: json.loads(value) if value and column.kind == "json" else value
                for column, value in zip(table.columns, row, strict=True)
            }
            # JSON allows characters at which some readers end a line, and terminals obey.
            line = UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", encode(record))
            out.write(f"{line}\n".encode())


def _csv(table: Table, batches: Iterable[Rows], out: BinaryIO) -> None:
    # Before Python 3.12 the csv module cannot quote all text and leave a missing value bare.
    out.write(f"{','.join(column.name for column in table.columns)}\n".encode())
    for rows in batches:
        out.write("".join(f"{','.join(map(_cell, row))}\n" for row in rows).encode())


def _cell(value: Any) -> str:
    if isinstance(value, str):
        text = _CONTROL.sub(lambda found: printable(found[0]), value).replace('"', '""')
        return f'"\'{text}"' if _FORMULA.match(text) else f'"{text}"'
    if isinstance(value, datetime):
        return _iso(value)
    return "" if value is None else str(value).lower()


def _iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")

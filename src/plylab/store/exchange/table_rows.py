"""What a table is, and how its rows are read: synchronously, in batches, from one snapshot."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, Literal

import psycopg
from psycopg.rows import dict_row

from plylab.core.errors import Paused
from plylab.store.play.transcripts import PACKED, Row, Transcript, is_packed

Kind = Literal["integer", "float", "boolean", "text", "time", "json"]
Rows = list[tuple[Any, ...]]

ROWS_PER_FETCH = 2000

STARTED = "(g.status <> 'scheduled' OR g.started_at IS NOT NULL)"

# Through text, so that a `real` of 0.1 does not become 0.10000000149.
_CASTS = {"integer": "bigint", "float": "text::float8", "time": "timestamptz", "json": "text"}


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    kind: Kind
    sql: str
    meaning: str


@dataclass(frozen=True, slots=True)
class Transcribed:
    """For a table of texts that may be in transcripts. Its query must go game by game."""

    also: str  # what to select beside the columns, to restore a call or a turn
    rows_of: Callable[[Row], Iterable[Row]]  # the table's rows for one that is restored


@dataclass(frozen=True, slots=True)
class Table:
    """`source` is the query from FROM on, or None for a table that is worked out in Python."""

    name: str
    row: str  # what one row stands for
    columns: tuple[Column, ...]
    source: str | None
    by_game: bool = False  # whether a Selection narrows it
    transcribed: Transcribed | None = None


@dataclass(frozen=True, slots=True)
class Selection:
    """Which games. By default, the finished ones outside gates: a report's `games_finished`."""

    counted: bool = False  # only those that the standings rest on
    unfinished: bool = False  # also those in progress or set aside
    unplayed: bool = False  # also those not yet begun
    gates: bool = False


def selected(experiment: str, counted: str, unfinished: str, unplayed: str, gates: str) -> str:
    """A Selection as a condition on games `g`, given the driver's placeholders."""
    return f"""g.experiment_id = {experiment} AND (g.counted OR NOT {counted})
      AND (g.status = 'finished' OR CASE WHEN {STARTED} THEN {unfinished} ELSE {unplayed} END)
      AND ({gates} OR g.gate_id IS NULL)"""


def read_rows(
    url: str, table: Table, experiment_id: int | None, selection: Selection
) -> Generator[Rows, None, None]:
    """Batches of rows, none empty, over a read-only connection that ends with them."""
    columns = ", ".join(
        f'({c.sql})::{_CASTS.get(c.kind, c.kind)} AS "{c.name}"' for c in table.columns
    )
    values = {"experiment": experiment_id, **asdict(selection)}
    try:
        with psycopg.connect(url, client_encoding="UTF8", prepare_threshold=None) as conn:
            conn.read_only = True
            # Compiling these wide queries takes longer than running them.
            conn.execute("SET LOCAL jit = off; SET LOCAL TimeZone = UTC; SET LOCAL DateStyle = ISO")
            if table.transcribed:
                query = f"SELECT {columns}, {table.transcribed.also} {table.source}"
                restored = _restored(conn, query, values)
                each = (
                    tuple(row[c.name] for c in table.columns)
                    for source in restored
                    for row in table.transcribed.rows_of(source)
                )
                with closing(restored):
                    while rows := list(islice(each, ROWS_PER_FETCH)):
                        yield rows
                return
            with conn.cursor("rows") as cursor:
                cursor.execute(f"SELECT {columns} {table.source}", values)
                while rows := cursor.fetchmany(ROWS_PER_FETCH):
                    yield rows
    except psycopg.OperationalError as error:
        cause = str(error).partition("\n")[0]
        raise Paused(
            f"Lost the database ({cause}). Check it with `plylab doctor`, then try again."
        ) from error


def _restored(conn: psycopg.Connection, query: str, values: Row) -> Generator[Row, None, None]:
    @lru_cache(maxsize=1)
    def transcript(game_id: int) -> Transcript:
        [(packed,)] = conn.execute(PACKED.format("%s"), [game_id], binary=True)
        return Transcript.unpack(packed)

    with conn.cursor("rows", row_factory=dict_row) as cursor:
        for row in cursor.execute(query, values):
            yield transcript(row["game_id"]).restore(row) if is_packed(row) else row

"""Reading all of an experiment's rows, and storing such rows as a new experiment."""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence

from plylab.store.exchange.archive_tables import Copied
from plylab.store.play.transcripts import Row, Transcripts
from plylab.store.server.pool import Connection


async def columns_of(conn: Connection, table: Copied) -> dict[str, str]:
    """The columns that an archive holds, each with its type."""
    rows = await conn.fetch(
        """
        SELECT attname, format_type(atttypid, NULL) FROM pg_attribute
        WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
          AND attgenerated = '' ORDER BY attnum
        """,
        f"chess.{table.name}",
    )
    return {name: kind for name, kind in rows if name not in table.dropped}


async def rows_of(
    conn: Connection, table: Copied, columns: Mapping[str, str], experiment_id: int
) -> AsyncIterator[Row]:
    """A few at a time, within the caller's transaction. Money is text, which keeps it exact."""
    values = ", ".join(
        f"""'{name}', ({table.computed.get(name, f't."{name}"')})"""
        + ("::text" if kind == "numeric" else "")
        for name, kind in columns.items()
    )
    if table.name == "calls":
        values += ", 'id', t.id"
    query = f"SELECT jsonb_build_object({values}) FROM chess.{table.name} t {table.rows}"
    transcripts = Transcripts(conn)
    async for (row,) in conn.cursor(query, experiment_id, prefetch=200):
        yield await transcripts.whole(row)


async def draw_ids(conn: Connection, table: str, count: int) -> list[int]:
    """So many ids that no row of the table has or will be given, in rising order."""
    rows = await conn.fetch(
        """
        SELECT nextval((SELECT pg_get_serial_sequence($1, 'id')::regclass))
        FROM generate_series(1, $2) ORDER BY 1
        """,
        f"chess.{table}",
        count,
    )
    return [fresh for (fresh,) in rows]


async def plan_for_growth(conn: Connection) -> None:
    """Plans made while the tables are small would scan them whole for every later row."""
    await conn.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")


async def insert_rows(
    conn: Connection, table: Copied, columns: Collection[str], rows: Sequence[Row]
) -> None:
    """`columns` must come from `columns_of`. The table's other columns get their defaults."""
    names = ", ".join(f'"{name}"' for name in columns)
    await conn.execute(
        f"""
        INSERT INTO chess.{table.name} ({names}) OVERRIDING SYSTEM VALUE
        SELECT {names} FROM jsonb_populate_recordset(NULL::chess.{table.name}, $1)
        {"ON CONFLICT DO NOTHING" if table.shared else ""}
        """,
        rows,
    )


async def seal(conn: Connection, experiment_id: int, slice_ids: Collection[int]) -> None:
    """Freeze the copy's memory, and leave nothing in it for a worker to play or to trace."""
    await conn.execute("ANALYZE chess.agents, chess.games, chess.moves, chess.turns, chess.calls")
    await conn.execute("SET LOCAL enable_seqscan TO DEFAULT")
    await conn.execute("SELECT chess.spell_out_agents($1)", experiment_id)
    await conn.execute(
        """
        WITH frozen AS (
            UPDATE chess.slices SET frozen_at = now() WHERE id = ANY($2)
        ), landed AS (
            UPDATE chess.calls
            SET state = replace(state, 'pending', 'unknown'),
                traced_as = replace(state, 'pending', 'unknown')
            WHERE experiment_id = $1 AND (state = 'pending' OR traced_as <> state)
        ), untraced AS (
            UPDATE chess.turns SET traced = true FROM chess.games g
            WHERE g.id = game_id AND g.experiment_id = $1 AND NOT traced
        )
        UPDATE chess.experiments
        SET pause_reason = 'It was archived before its end, and an archive is never played.'
        WHERE id = $1 AND (SELECT state FROM chess.progress WHERE experiment_id = $1) = 'running'
        """,
        experiment_id,
        list(slice_ids),
    )

"""An experiment's tables for synchronous callers, whether or not an event loop is running."""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from plylab.results.report import load_report
from plylab.store.exchange.table_rows import Rows, Selection, Table, read_rows
from plylab.store.queries.results import find_experiment
from plylab.store.server.pool import Database, open_pool

T = TypeVar("T")


def load(url: str, loader: Callable[[Database], Awaitable[T]]) -> T:
    """Run an asynchronous loader on a thread, since a notebook's own thread has a running loop."""

    async def connected() -> T:
        async with open_pool(url, size=1) as pool:
            return await loader(pool)

    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(lambda: asyncio.run(connected())).result()
    finally:
        thread.shutdown(wait=False)  # An interrupted cell need not wait for its query.


def experiment_named(url: str, name: str) -> int:
    return load(url, lambda db: find_experiment(db, name))


def table_batches(
    url: str, table: Table, experiment_id: int, selection: Selection
) -> Generator[Rows, None, None]:
    """The table's rows as they stood at one moment, a batch at a time."""
    if table.source is not None:
        yield from read_rows(url, table, experiment_id, selection)
        return
    report = load(url, lambda db: load_report(db, experiment_id))
    standings = [each.to_json() | {"agent_id": each.agent_id} for each in report.standings]
    if standings:
        yield [tuple(row[column.sql] for column in table.columns) for row in standings]

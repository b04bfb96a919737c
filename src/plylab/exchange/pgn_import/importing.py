"""Import a PGN file as an experiment: streamed, and all or nothing."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from plylab.book.files import TextFile, text_files
from plylab.core.errors import BadInput
from plylab.exchange.naming import check_experiment_name
from plylab.exchange.pgn_import.games import Skipped, importable_games
from plylab.exchange.pgn_import.summary import ImportSummary
from plylab.exchange.pgn_import.tags import tidy
from plylab.results.text import printable
from plylab.store.exchange.imports import ImportedGame, Importer, refresh_statistics
from plylab.store.queries.sums import sum_up_what_can_be
from plylab.store.server.chores import Failures
from plylab.store.server.pool import Pool

MAX_BYTES = 200_000_000
# Ratings come with a covariance for every two players.
MAX_PLAYERS = 5_000
BATCH_GAMES = 200
BATCH_PLIES = 20_000


class NothingToImport(BadInput):
    """The file has no game that can be stored. `summary` says what it has instead."""

    def __init__(self, file: str, summary: ImportSummary) -> None:
        found = "no game that can be imported" if summary.games else "no PGN game"
        super().__init__(f"{file} holds {found}. Nothing was stored.")
        self.summary = summary


async def import_pgn(
    pool: Pool,
    path: Path,
    name: str,
    *,
    label: str | None = None,
    encoding: str | None = None,
    progress: Callable[[ImportSummary], None] = lambda _: None,
) -> ImportSummary:
    """Add the file's new games to the experiment `name`, which is created if need be.

    After any error nothing is stored. `label` is what messages call the file.
    """
    check_experiment_name(name)
    label = printable(label or str(path))
    _look_over(path, label, encoding)
    summary = ImportSummary(name)
    async with pool.acquire() as conn, conn.transaction():
        importer = Importer(conn)
        await importer.open(name)
        with closing(text_files(path, max_bytes=MAX_BYTES, name=label, encoding=encoding)) as files:
            for file in files:
                await importer.next_file()
                summary.opened(file)
                for batch in _batches(file, summary):
                    new = await importer.add(batch)
                    _check_players(label, len(importer.agent_ids))
                    summary.already_there += len(batch) - len(new)
                    for game in new:
                        summary.add(file.name, game)
                    progress(summary)
        summary.kept_apart = importer.kept_apart
        if not summary.imported and not summary.already_there:
            raise NothingToImport(label, summary)
    if summary.imported > BATCH_GAMES:
        await refresh_statistics(pool)
    await sum_up_what_can_be(pool, Failures())
    return summary


def _look_over(path: Path, label: str, encoding: str | None) -> None:
    """Refuse a damaged or oversized file before any time goes into its moves."""
    names = set()
    with closing(text_files(path, max_bytes=MAX_BYTES, name=label, encoding=encoding)) as files:
        for file in files:
            for line in file.lines:
                if line.startswith(('[White "', '[Black "')):
                    names.add(hash(tidy(line[8:].partition('"')[0])))
                    _check_players(label, len(names))


def _check_players(label: str, players: int) -> None:
    if players > MAX_PLAYERS:
        raise BadInput(
            f"{label} would give the experiment more than {MAX_PLAYERS:,} players, the most that "
            "can be rated together. Nothing was stored. Import a part of it, or use another --name."
        )


def _batches(file: TextFile, summary: ImportSummary) -> Iterator[list[ImportedGame]]:
    """A batch may be empty, so that a long run of skipped games can be interrupted."""
    batch: list[ImportedGame] = []
    plies = 0
    for count, game in enumerate(importable_games(file.lines), 1):
        if isinstance(game, Skipped):
            summary.skip(file.name, game)
        else:
            batch.append(game)
            plies += len(game.moves)
        if count % BATCH_GAMES == 0 or plies >= BATCH_PLIES:
            yield batch
            batch, plies = [], 0
    yield batch

"""Storing the games of a PGN file, a batch at a time, inside the caller's one transaction."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import NamedTuple

from plylab.core.errors import BadInput
from plylab.store.play.experiments import lock_name
from plylab.store.server.pool import Connection, Database

# Workers and dashboards would otherwise start grading the games unasked.
_SPEC = {"grading": {"background": False}}

_COPIED: tuple[str, ...]
_COPIED = ("round", "phase", "repeat", "start_fen", "eco", "opening_name", "result")
_COPIED += ("termination", "detail", "unrated", "started_at")
_WORKED_OUT: tuple[str, ...]
_WORKED_OUT = ("id", "experiment_id", "number", "pair", "white_id", "black_id", "opening_moves")
_WORKED_OUT += ("status", "ply", "fen", "finished_at")

_TALLY = """
WITH tallied AS (
    INSERT INTO import_seen AS old SELECT * FROM unnest($2::bytea[], $3::integer[])
    ON CONFLICT (fingerprint) DO UPDATE SET games = old.games + excluded.games
    RETURNING *
)
SELECT fingerprint, games, (SELECT count(*) FROM chess.imported_games i
                            WHERE experiment_id = $1 AND i.fingerprint = t.fingerprint)
FROM tallied t
"""

_PAIRS = """
SELECT DISTINCT g.pair, t.tags ->> 'Event', t.tags ->> 'Pair'
FROM chess.games g JOIN chess.imported_games i ON i.game_id = g.id,
LATERAL (SELECT jsonb_object_agg(tag ->> 0, tag ->> 1) AS tags
         FROM jsonb_array_elements(i.tags) tag) t
WHERE g.experiment_id = $1 AND g.pair IS NOT NULL
"""

_ADD_AGENTS = """
INSERT INTO chess.agents AS old (experiment_id, name, player, model, simulated, spec)
VALUES ($1, $2, $3, $4, $5, CASE WHEN $6 THEN '{"sees_engine": true}' ELSE '{}' END::jsonb)
ON CONFLICT (experiment_id, name) DO UPDATE
SET player = $3, model = $4, simulated = $5, spec = old.spec || excluded.spec
"""


class ImportedPlayer(NamedTuple):
    name: str
    player: str
    model: str | None
    simulated: bool
    sees_engine: bool = False

    def differs_from(self, other: "ImportedPlayer") -> bool:
        """Whether the tags give the two another model, or another kind of player."""
        models, kinds = {self.model, other.model}, {self.player, other.player}
        return len(models - {None}) > 1 or len(kinds - {"imported"}) > 1


class ImportedMove(NamedTuple):
    uci: str
    san: str
    fen: str
    source: str


@dataclass(frozen=True, slots=True)
class ImportedGame:
    line: int
    tags: dict[str, str]
    fingerprint: bytes
    white: ImportedPlayer
    black: ImportedPlayer
    round: int
    pair: int | None  # within its event
    phase: str
    repeat: int | None
    chess960: bool
    start_fen: str
    moves: list[ImportedMove]
    eco: str | None
    opening_name: str | None
    result: str | None
    termination: str | None
    detail: str | None
    unrated: str | None
    started_at: datetime | None


class Importer:
    """Adds games to one experiment. Call `open` first, and `next_file` before each file."""

    def __init__(self, conn: Connection) -> None:
        self._conn = conn
        self.experiment_id = 0
        self.games = 0
        self.agent_ids: dict[str, int] = {}
        self.kept_apart: list[str] = []
        self._stored: dict[str, ImportedPlayer] = {}
        self._names: dict[ImportedPlayer, str] = {}  # under which each is stored
        self._pairs: dict[tuple[str | None, int], int] = {}
        self._pairs_taken: set[int] = set()
        self._last_pair = 0

    async def open(self, name: str) -> None:
        """Find or create the experiment, and hold its name until the transaction ends."""
        conn = self._conn
        await lock_name(conn, name)
        # Plans made while the tables are small would scan them whole for every later row.
        await conn.execute("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
        [(self.experiment_id, kind)] = await conn.fetch(
            "SELECT id, CASE WHEN spec ? 'archive' THEN 'archive' ELSE kind END"
            " FROM chess.experiments WHERE name = $1",
            name,
        ) or await conn.fetch(
            "INSERT INTO chess.experiments (name, kind, spec) VALUES ($1, 'imported', $2)"
            " RETURNING id, kind",
            name,
            _SPEC,
        )
        if kind == "archive":
            raise BadInput(f"{name!r} is an archive, which stays as it is. Give another --name.")
        if kind != "imported":
            raise BadInput(
                f"{name!r} is an experiment that Plylab plays, so games cannot be imported into "
                "it. Give another --name."
            )
        self.games = await conn.fetchval(
            "SELECT coalesce(max(number), 0) FROM chess.games WHERE experiment_id = $1",
            self.experiment_id,
        )
        for agent_id, *player in await conn.fetch(
            "SELECT id, name, player, model, simulated, spec ? 'sees_engine' FROM chess.agents"
            " WHERE experiment_id = $1",
            self.experiment_id,
        ):
            self.agent_ids[player[0]], self._stored[player[0]] = agent_id, ImportedPlayer(*player)
        for pair, event, written in await conn.fetch(_PAIRS, self.experiment_id):
            self._pairs[event, int(written)] = pair
        self._pairs_taken = set(self._pairs.values())
        self._last_pair = max(self._pairs_taken, default=0)
        await conn.execute(
            "CREATE TEMPORARY TABLE import_seen (fingerprint bytea PRIMARY KEY, games integer)"
            " ON COMMIT DROP"
        )

    async def next_file(self) -> None:
        await self._conn.execute("TRUNCATE import_seen")

    async def add(self, games: Sequence[ImportedGame]) -> list[ImportedGame]:
        """Store and return the new ones. A file's third copy of a game is new if two are held."""
        counts = Counter(game.fingerprint for game in games)
        rows = await self._conn.fetch(_TALLY, self.experiment_id, [*counts], [*counts.values()])
        seen = {fingerprint: total - counts[fingerprint] for fingerprint, total, _ in rows}
        held = {fingerprint: stored for fingerprint, _, stored in rows}
        new, occurrences = [], []
        for game in games:
            seen[game.fingerprint] += 1
            if seen[game.fingerprint] > held[game.fingerprint]:
                new.append(game)
                occurrences.append(seen[game.fingerprint])
        if new:
            await self._add_players(new)
            await self._copy(new, occurrences)
        return new

    async def _add_players(self, games: Sequence[ImportedGame]) -> None:
        sides = dict.fromkeys(side for game in games for side in (game.white, game.black))
        if new := [self._place(side) for side in sides if side not in self._names]:
            await self._conn.executemany(_ADD_AGENTS, [(self.experiment_id, *p) for p in new])
            rows = await self._conn.fetch(
                "SELECT name, id FROM chess.agents WHERE experiment_id = $1 AND name = ANY($2)",
                self.experiment_id,
                [side.name for side in new],
            )
            self.agent_ids.update((row[0], row[1]) for row in rows)

    def _place(self, side: ImportedPlayer) -> ImportedPlayer:
        """The stored player that this one is. A name that another model holds gets a suffix."""
        for name in _possible_names(side):
            held = self._stored.get(name)
            if held is None or not side.differs_from(held):
                break
        if held is None and name != side.name:
            self.kept_apart.append(name)
        held = held or side
        self._names[side] = name
        self._stored[name] = ImportedPlayer(
            name,
            side.player if held.player == "imported" else held.player,
            held.model or side.model,
            held.simulated or side.simulated,
            held.sees_engine or side.sees_engine,
        )
        return self._stored[name]

    async def _copy(self, games: Sequence[ImportedGame], occurrences: Sequence[int]) -> None:
        conn = self._conn
        ids = await conn.fetchval(
            "SELECT array_agg(nextval(pg_get_serial_sequence('chess.games', 'id')))"
            " FROM generate_series(1, $1)",
            len(games),
        )
        placed = list(zip(ids, games, strict=True))
        await conn.copy_records_to_table(
            "games",
            schema_name="chess",
            columns=_WORKED_OUT + _COPIED,
            records=[self._row(game_id, game) for game_id, game in placed],
        )
        await conn.copy_records_to_table(
            "moves",
            schema_name="chess",
            columns=("game_id", "ply", *ImportedMove._fields),
            records=(
                (game_id, ply, *move)
                for game_id, game in placed
                for ply, move in enumerate(game.moves, 1)
            ),
        )
        # COPY is binary, which the pool's codec for jsonb is not.
        await conn.executemany(
            "INSERT INTO chess.imported_games"
            " (game_id, experiment_id, tags, chess960, fingerprint, occurrence)"
            " VALUES ($1, $2, $3, $4, $5, $6)",
            [
                (game_id, self.experiment_id, [*g.tags.items()], g.chess960, g.fingerprint, nth)
                for (game_id, g), nth in zip(placed, occurrences, strict=True)
            ],
        )

    def _row(self, game_id: int, game: ImportedGame) -> tuple[object, ...]:
        self.games += 1
        return (
            game_id,
            self.experiment_id,
            self.games,
            self._pair(game),
            self.agent_ids[self._names[game.white]],
            self.agent_ids[self._names[game.black]],
            [move.uci for move in game.moves if move.source == "opening"],
            "finished",
            len(game.moves),
            game.moves[-1].fen if game.moves else game.start_fen,
            game.started_at,
            *(getattr(game, column) for column in _COPIED),
        )

    def _pair(self, game: ImportedGame) -> int | None:
        """The pair keeps its number unless a pair of another event has it."""
        if game.pair is None:
            return None
        key = game.tags.get("Event"), game.pair
        if key not in self._pairs:
            pair = self._last_pair + 1 if game.pair in self._pairs_taken else game.pair
            self._pairs[key] = pair
            self._pairs_taken.add(pair)
            self._last_pair = max(self._last_pair, pair)
        return self._pairs[key]


def _possible_names(side: ImportedPlayer) -> Iterator[str]:
    yield side.name
    yield f"{side.name} ({side.model or side.player})"
    for number in count(2):
        yield f"{side.name} ({side.model or side.player}, {number})"


async def refresh_statistics(db: Database) -> None:
    """Tell the planner of a bulk load now, as a report may follow before autovacuum does."""
    await db.execute("ANALYZE chess.agents, chess.games, chess.moves, chess.imported_games")

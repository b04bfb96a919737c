"""The arena's one table: models, engine levels and people, and how their ratings have moved."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from plylab.analysis.ratings import Ratings
from plylab.analysis.results import Result
from plylab.core.rules import WHITE_POINTS
from plylab.results.standings import Score, estimate_json
from plylab.store.play import arena
from plylab.store.queries.live import Row
from plylab.store.queries.results import snapshot
from plylab.store.server.pool import Database

HISTORY_POINTS = 20


async def load_leaderboard(db: Database) -> Row:
    async with snapshot(db) as conn:
        results = await arena.rated_results(conn, HISTORY_POINTS)
        players = await arena.players(conn)
    # The same loop keeps the games' clocks.
    return await asyncio.to_thread(_table, results, players)


def _table(results: Sequence[Row], players: Mapping[str, Row]) -> Row:
    """Each point of a history is a fit to all the games up to then, so the last is the rating."""
    played: list[Result] = []
    tallies: dict[str, Counter[float]] = defaultdict(Counter)
    history: dict[str, list[Row]] = defaultdict(list)
    groups: Sequence[Sequence[str]] = ()
    rated_games = 0
    for _, in_period in groupby(results, itemgetter("period")):
        rows = list(in_period)
        for row in rows:
            points, games = WHITE_POINTS[row["result"]], row["games"]
            played += [Result(row["white"], row["black"], points)] * games
            tallies[row["white"]][points] += games
            tallies[row["black"]][1 - points] += games
            rated_games += games
        ratings = Ratings(played, watched=True)
        groups = ratings.groups
        moment = {"at": max(row["at"] for row in rows).isoformat(), "rated_games": rated_games}
        for name, estimate in ratings.above_mean().items():
            own = {"games": tallies[name].total(), **estimate_json(estimate)}
            history[name].append(moment | own)
    table = [
        {
            **players[name],
            **Score(*(tallies[name][points] for points in (1, 0.5, 0))).to_json(),
            **{key: history[name][-1][key] for key in ("elo", "elo_low", "elo_high")},
            "group": number,
            "history": history[name],
        }
        for number, group in enumerate(groups, 1)
        for name in group
    ]
    table.sort(key=lambda row: (row["group"], -row["elo"], row["name"]))
    return {"rated_games": rated_games, "groups": len(groups), "players": table}

"""Does evolution gain strength on fresh games, and does its placebo not? Simulated model only.

    .venv/bin/python benchmarks/evolution.py

Each run is a real experiment, on the real pipeline and database: an evolving agent against its
unevolved twin. Only the games after its last generation are counted, and they have openings that
neither training nor any gate has used. Runs are resumable, and kept under PLYLAB_HOME.
"""

import argparse
import asyncio
import os

from experiments_in_process import play

from plylab.analysis.ratings import Ratings
from plylab.analysis.results import Result
from plylab.store.server.locate import database_url
from plylab.store.server.pool import open_pool

SEEDS = (1, 2, 3, 4, 5)
GENERATIONS = 2
BATCH_PAIRS = 3
FRESH_PAIRS = 20


def design(seed: int, placebo: bool) -> dict:
    agent = {"model": "sim/novice"}
    return {
        "name": f"evolution-{'placebo' if placebo else 'real'}-{seed}",
        "seed": seed,
        "pairs": GENERATIONS * BATCH_PAIRS + FRESH_PAIRS,
        "max_plies": 160,
        "concurrency": 40,
        "grading": {"background": False, "depth": 5},
        "evolution": {
            "batch_games": 2 * BATCH_PAIRS,
            "max_generations": GENERATIONS,
            "screen_depth": 3,
            "gate_games": 80,
        },
        "agents": [
            {"name": "evolving", **agent, "evolution": True, "evolution_placebo": placebo},
            {"name": "twin", **agent},
        ],
    }


async def run(pool, seed: int, placebo: bool) -> tuple[list[str], list[tuple[str, str, float]]]:
    """The run's verdicts, and its fresh games as (white, black, White's points)."""
    experiment_id = await play(pool, design(seed, placebo))
    verdicts = await pool.fetch(
        """
        SELECT state FROM chess.generations JOIN chess.agents a ON a.id = agent_id
        WHERE experiment_id = $1 AND number > 0 ORDER BY number
        """,
        experiment_id,
    )
    games = await pool.fetch(
        """
        SELECT w.name, b.name, CASE result WHEN '1-0' THEN 1 WHEN '0-1' THEN 0 ELSE 0.5 END::float
        FROM chess.games g
        JOIN chess.agents w ON w.id = white_id JOIN chess.agents b ON b.id = black_id
        WHERE g.experiment_id = $1 AND gate_id IS NULL AND round > $2
        """,
        experiment_id,
        GENERATIONS * BATCH_PAIRS,
    )
    return [state for (state,) in verdicts], [tuple(game) for game in games]


def lift(games):
    ratings = Ratings(Result(*game) for game in games)
    return ratings.contrast({"evolving": 1, "twin": -1})


def shown(estimate) -> str:
    return f"{estimate.value:+.0f} Elo ({estimate.low:+.0f} to {estimate.high:+.0f})"


async def main(url: str, arms: list[str]) -> None:
    async with open_pool(url) as pool:
        for arm in arms:
            pooled, gained, promoted = [], 0, 0
            for seed in SEEDS:
                verdicts, games = await run(pool, seed, arm == "placebo")
                print(f"{arm} seed {seed}: {', '.join(verdicts)}; {shown(lift(games))}", flush=True)
                pooled += games
                gained += lift(games).low > 0
                promoted += "promoted" in verdicts
            print(
                f"{arm} (simulated): promoted in {promoted} of {len(SEEDS)} runs, a gain shown in "
                f"{gained}; all {len(pooled)} fresh games: {shown(lift(pooled))}",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--arm", choices=["real", "placebo"], help="run only this arm")
    only = parser.parse_args().arm
    asyncio.run(main(database_url(os.environ), [only] if only else ["real", "placebo"]))

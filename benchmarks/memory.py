"""Load and recall times of a slice of 100,000 lessons, in the database that Plylab would use.

Positions come from random games, and texts are random words, so that next to none merge.
The slice is removed afterwards.
"""

import asyncio
import os
import random
import statistics
import time
import uuid

import chess

from plylab.core.lessons import Lesson
from plylab.lab.learning import Learning
from plylab.memory.motifs import MOTIFS, motifs_on
from plylab.memory.similarity import packed_features
from plylab.players.roster import Agent
from plylab.players.spec import AgentSpec
from plylab.store import slices, submissions
from plylab.store.locate import database_url
from plylab.store.pool import open_pool

LESSONS, POSITIONS, QUERIES = 100_000, 10_000, 500
SPEC = {"schedule": {"timezone": "UTC"}}


def boards(rng, count):
    board = chess.Board()
    for _ in range(count):
        if board.ply() == 80 or not any(board.legal_moves):
            board.reset()
        board.push(rng.choice(list(board.legal_moves)))
        yield board.copy(stack=False)


def lessons(rng):
    words = [f"word{number}" for number in range(1000)]
    positions = [(board.fen(), packed_features(board)) for board in boards(rng, POSITIONS)]
    for number in range(LESSONS):
        text = " ".join(rng.sample(words, 20))
        if number % 4:
            yield Lesson("position", text, "z", 1, *rng.choice(positions), rng.choice(MOTIFS))
        else:
            yield Lesson("opponent", text, "z")


def report(name, work, queries):
    times_ms = []
    for board in queries:
        started = time.process_time()
        work(board)
        times_ms.append((time.process_time() - started) * 1000)
    cuts = statistics.quantiles(times_ms, n=20)
    print(f"{name}, CPU: median {cuts[9]:.3f} ms, 95th percentile {cuts[18]:.3f} ms")


async def timed_load(learning, agent, round_number):
    started, cpu_started, longest_s = time.perf_counter(), time.process_time(), 0
    loading = asyncio.create_task(learning.memory(agent, round_number))
    while not loading.done():
        before = time.perf_counter()
        await asyncio.sleep(0.001)
        longest_s = max(longest_s, time.perf_counter() - before)
    elapsed_s = time.perf_counter() - started
    cpu_s = time.process_time() - cpu_started
    print(f"round {round_number}: {elapsed_s:.3f} s, {cpu_s:.3f} s of CPU")
    print(f"  longest stall of the event loop: {longest_s * 1000:.0f} ms")
    return loading.result()


async def main(url):
    rng, name = random.Random(1), f"benchmark-{uuid.uuid4().hex}"
    async with open_pool(url) as pool, pool.acquire() as conn:
        await slices.add_slice(pool, name, list(lessons(rng)), frozen=False, simulated=True)
        try:
            experiment_id = await submissions.save_experiment(conn, name, "tournament", SPEC, None)
            [(agent_id,)] = await conn.fetch(
                """
                INSERT INTO chess.agents (experiment_id, name, player, slice_id, inherited_to)
                SELECT $1, 'a', 'pipeline', id, (SELECT max(id) FROM chess.lessons)
                FROM chess.slices WHERE name = $2 RETURNING id
                """,
                experiment_id,
                name,
            )
            agent = Agent(agent_id, AgentSpec(name="a", model="sim/club", memory=True), None, "a")
            learning = Learning(pool, None, 0)
            await timed_load(learning, agent, 1)
            memory = await timed_load(learning, agent, 2)
        finally:
            await conn.execute("DELETE FROM chess.experiments WHERE name = $1", name)
            await conn.execute("DELETE FROM chess.slices WHERE name = $1", name)
    queries = list(boards(rng, QUERIES))
    report("recall_position", lambda board: memory.about_position(board, "z"), queries)
    report("motifs_on", motifs_on, queries)


if __name__ == "__main__":
    asyncio.run(main(database_url(os.environ)))

"""What a nine-station ply takes up in the database, and what it sends to the model."""

import json
import re
from collections.abc import Iterator

import psycopg

from benchmarks.performance.bench import Bench
from benchmarks.performance.figure import Figure
from benchmarks.performance.playing import PLIES, scalar, submit
from benchmarks.performance.provider import answer, provider

MOST_SHARE = 0.5
# The shortest opening that any hosted provider will cache.
LEAST_CACHED_TOKENS = 512
# Tokenizers cut text at least here: before each word, digit group and run of marks.
_PIECE = re.compile(r" ?[A-Za-z]+| ?\d{1,3}| ?[^\sA-Za-z\d]+|\s+")
# The live log and the queue's hold only recent rows, so they do not grow with the games.
_SIZES = """
SELECT sum(pg_total_relation_size(oid)) FILTER (WHERE relname NOT IN ('events', 'pgqueuer_log')),
       pg_total_relation_size('chess.events')
FROM pg_class WHERE relnamespace = 'chess'::regnamespace AND relkind = 'r'
"""


def tokens(text: str) -> int:
    return len(_PIECE.findall(text))


def _sizes(conn: psycopg.Connection) -> tuple[int, int]:
    conn.execute("VACUUM FULL")
    return tuple(map(int, conn.execute(_SIZES).fetchone()))


def measure(bench: Bench) -> Iterator[Figure]:
    games, plies = (2, 6) if bench.quick else (16, 100)
    with (
        bench.database() as url,
        provider(latency_s=0) as provider_url,
        psycopg.connect(url, autocommit=True) as conn,
    ):
        submit(bench, url, provider_url, "pipeline", games=games, plies=plies)
        before = _sizes(conn)
        bench.plylab(url, "run", "bench.toml")
        bench.plylab(url, "grade", "bench")
        played = scalar(conn, PLIES)
        kept, log = (
            (end - start) / played for start, end in zip(before, _sizes(conn), strict=True)
        )
        prompts = dict(conn.execute("SELECT hash, text FROM chess.prompts").fetchall())
        exported = bench.plylab(url, "export", "bench", "--format", "jsonl", "--table", "calls")
    calls = [call for call in map(json.loads, exported.splitlines()) if call["ply"]]
    sent = [(prompts[call["prompt_hash"]], call["request"]) for call in calls]
    # The stand-in's reply follows from every character of its request.
    recovered = all(
        json.loads(call["reply"]) == answer(*request)
        for call, request in zip(calls, sent, strict=True)
    )
    raw = sum(len("".join([*s, c["reply"]]).encode()) for s, c in zip(sent, calls, strict=True))
    share = kept * played / raw
    yield Figure(
        "Storage per nine-station ply, graded, with indexes",
        f"{kept / 1000:.1f} kB, {share:.2f}x; texts {'all' if recovered else 'NOT'} recovered",
        f"{raw / played / 1000:.1f} kB of prompts and replies",
        f"at most {MOST_SHARE}x",
        share <= MOST_SHARE and recovered,
    )
    yield Figure("The live log, while it keeps a ply", f"{log / 1000:.1f} kB")
    yield from _tokens(sent, played)


def _tokens(sent: list[tuple[str, str]], plies: int) -> Iterator[Figure]:
    stable, rest = [tokens(system) for system, _ in sent], sum(tokens(user) for _, user in sent)
    total = sum(stable) + rest
    cached = sum(count for count in stable if count >= LEAST_CACHED_TOKENS)
    yield Figure("Prompt tokens per nine-station ply, estimated", f"{total / plies:,.0f}")
    yield Figure(
        "The share of them that a provider's cache can serve",
        f"{cached / total:.0%} if it needs {LEAST_CACHED_TOKENS} tokens",
        f"{sum(stable) / total:.0%} if it has no minimum",
    )

import asyncio
import json
import threading
from dataclasses import replace
from itertools import pairwise

import chess
import pytest

from plylab.book.lichess import Lichess, Pace, UnavailableError
from plylab.book.lichess_queries import cloud_lines, masters, tablebase
from plylab.store.play.lookups import LichessDesk
from tests.support.lichess_server import TOKEN, LichessServer, Raw, evaluated, explored, probed

START = chess.Board()
CASTLING = chess.Board("r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1")
ENDING = chess.Board("8/8/8/4k3/8/8/4P3/4K3 w - - 7 60")
QUICK = Pace(gap_s=0, timeout_s=30, wait_s=30)


@pytest.fixture
def site():
    with LichessServer() as running:
        yield running


@pytest.fixture
async def client(pool, site):
    """Makes clients that share a database, as workers do."""
    made = []

    def make(token=TOKEN, **pace):
        env = site.env | {"LICHESS_TOKEN": token}
        made.append(Lichess(LichessDesk(pool), env, replace(QUICK, **pace)))
        return made[-1]

    yield make
    for lichess in made:
        await lichess.aclose()


def positions(count):
    boards = [chess.Board() for _ in range(count)]
    for board, move in zip(boards, START.legal_moves, strict=False):
        board.push(move)
    return boards


async def why_not(question):
    with pytest.raises(UnavailableError) as raised:
        await question
    return str(raised.value)


async def test_castling_is_read_and_the_token_goes_only_to_the_explorer(client, site, pool):
    site.knows("explorer", CASTLING, explored(("e1a1", 1, 0, 0), ("e1h1", 5, 3, 2)))
    site.knows("cloud_eval", CASTLING, evaluated({"moves": "e1h1 e8a8", "cp": -12}))
    lichess = client()

    played = await masters(lichess, CASTLING)
    [line] = await cloud_lines(lichess, CASTLING)
    await tablebase(lichess, ENDING)

    assert [(m.san, m.move.uci(), m.games) for m in played] == [
        ("O-O", "e1g1", 10),
        ("O-O-O", "e1c1", 1),
    ]
    assert ([move.uci() for move in line.moves], line.cp) == (["e1g1", "e8c8"], -12)
    assert [asked.authorization for asked in site.asked] == [f"Bearer {TOKEN}", None, None]
    assert site.asked[2].query["fen"].endswith(" w - - 7 1")
    assert TOKEN not in str(await pool.fetch("SELECT a::text FROM chess.lichess_answers a"))


async def test_answers_are_kept_for_every_worker_and_misses_expire(client, site, pool):
    site.knows("explorer", START, explored(("e2e4", 1, 1, 1)))
    one, other = client(), client()

    answers = await asyncio.gather(*(masters(one, START) for _ in range(4)))
    assert answers == [await masters(other, START)] * 4
    assert [await cloud_lines(lichess, START) for lichess in (one, other)] == [None, None]
    assert len(site.asked) == 2

    await pool.execute("UPDATE chess.lichess_answers SET expires_at = expires_at - interval '8d'")
    await masters(one, START)
    await cloud_lines(one, START)
    assert [asked.service for asked in site.asked[2:]] == ["cloud_eval"]


async def test_two_workers_ask_one_at_a_time_and_keep_the_gap(client, site):
    workers = [client(gap_s=0.05), client(gap_s=0.05)]

    await asyncio.gather(*(masters(workers[n % 2], b) for n, b in enumerate(positions(6))))

    assert len(site.asked) == 6
    assert all(then.began - first.ended >= 0.049 for first, then in pairwise(site.asked))
    assert Pace().gap_s >= 1


async def test_a_dead_workers_lease_runs_out_and_a_ply_does_not_wait_for_it(client, site, pool):
    desk = LichessDesk(pool)
    dead, _ = await desk.lease(3600)
    impatient = client(wait_s=0.02)

    reasons = await asyncio.gather(*(why_not(masters(impatient, b)) for b in positions(2)))
    assert (reasons, site.asked) == (["busy", "busy"], [])

    await pool.execute("UPDATE chess.leases SET until = until - interval '1h'")
    assert await masters(client(), START) is None
    await desk.lease(3600)
    await desk.release(dead, 0, 0)
    assert await desk.lease(1) == (None, False)


async def test_a_429_counts_after_its_lease_ran_out_and_the_next_holder_cannot_end_the_rest(pool):
    desk = LichessDesk(pool)
    late, _ = await desk.lease(0)
    following, _ = await desk.lease(3600)

    await desk.release(late, 0, 60)
    await desk.release(following, 0, 0)

    assert await desk.lease(1) == (None, True)


async def test_after_a_429_no_worker_asks_or_waits_for_a_minute(client, site, pool):
    site.script = lambda asked: Raw(429, headers={"Retry-After": "1"})
    before = await pool.fetchval("SELECT now()")

    assert await why_not(masters(client(), START)) == "rate_limited"
    assert await why_not(cloud_lines(client(wait_s=3600), START)) == "rate_limited"
    assert len(site.asked) == 1
    rest = await pool.fetchval("SELECT until - $1 FROM chess.leases", before)
    assert 60 <= rest.total_seconds() < 120

    site.script = lambda asked: None
    await pool.execute("UPDATE chess.leases SET until = now()")
    assert await masters(client(), START) is None


async def test_a_refused_token_is_said_once_and_never_shown(client, site, caplog):
    caplog.set_level("DEBUG")
    lichess = client(token="lip_revoked")

    assert [await why_not(masters(lichess, board)) for board in positions(3)] == ["refused"] * 3
    assert await cloud_lines(lichess, START) is None

    assert [asked.service for asked in site.asked] == ["explorer", "cloud_eval"]
    assert caplog.text.count("refused LICHESS_TOKEN") == 1
    assert "lip_revoked" not in caplog.text


@pytest.mark.parametrize(("down_s", "requests"), [(3600, 3), (0, 5)])
async def test_a_failing_service_is_left_alone_for_a_while(client, site, down_s, requests):
    site.script = lambda asked: Raw(503) if asked.service == "explorer" else None
    lichess = client(down_s=down_s)

    assert [await why_not(masters(lichess, START)) for _ in range(5)] == ["down"] * 5

    assert len(site.asked) == requests
    assert await cloud_lines(lichess, START) is None


async def test_a_request_that_hangs_is_given_up(client, site):
    over = threading.Event()
    site.script = lambda asked: over.wait(30) and None

    assert await why_not(masters(client(timeout_s=0.05), START)) == "down"
    over.set()


async def test_a_reply_that_cannot_be_trusted_is_neither_used_nor_kept(client, site, pool):
    lichess = client(failures=1000)
    garbage = [b"", b"<html>", b"\xff\xfe\x00", b"null", b"[]", b"{}", b"[" * 100_000]
    garbage.append(json.dumps(explored()).encode() + b" " * 300_000)
    whole = probed(ENDING, "draw", ("draw", 0))
    wrong = {
        (masters, START.fen()): [
            *(explored((uci, 1, 1, 1)) for uci in ("e2e5", "0000", "FEN: \0", "")),
            *(explored(("e2e4", count, 1, 1)) for count in (-1, 10**30, 0.5, float("nan"))),
        ],
        (cloud_lines, START.fen()): [
            evaluated({"moves": "e2e4 e2e4", "cp": 1}),
            evaluated({"moves": "", "cp": 1}),
            evaluated({"moves": "e2e4"}),
            evaluated({"moves": "e2e4", "mate": 0}),
        ],
        (tablebase, ENDING.fen()): [
            whole | {"moves": whole["moves"][1:]},
            probed(ENDING, "win", ("resign now", 1)),
        ],
    }

    for (question, fen), replies in wrong.items():
        for body in [*garbage, *(json.dumps(reply).encode() for reply in replies)]:
            site.script = lambda asked, body=body: Raw(200, body)
            assert await why_not(question(lichess, chess.Board(fen))) == "bad_reply", body[:99]
    site.script = lambda asked: Raw(302, headers={"Location": "/standard"})
    assert await why_not(masters(lichess, START)) == "down"

    assert site.asked[-1].service == "explorer"
    assert await pool.fetchval("SELECT count(*) FROM chess.lichess_answers") == 0


async def test_an_unknown_ending_is_a_miss_and_a_full_board_is_not_asked(client, site):
    site.knows("tablebase", ENDING, probed(ENDING, "unknown", ("unknown", None)))

    assert [await tablebase(client(), board) for board in (ENDING, START, CASTLING)] == [None] * 3
    assert len(site.asked) == 1

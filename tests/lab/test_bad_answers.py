"""A bad answer is data, and counts against the agent. Our own token limit does not."""

import pytest

from tests.support.lab import agent, experiment
from tests.support.provider_server import CutOff, default_script, in_turn

PROBED = '{"ok": true}'


def one_move(server, **keys):
    return experiment(server, agent("a", max_tokens=100), agent("z", "random"), max_plies=1, **keys)


async def test_the_same_bad_reply_is_listed_each_time_and_then_forfeits(lab, server):
    server.script = lambda seen: '{"move": "Qxf7#"}'

    report = await lab.run(one_move(server))

    assert [seen.user.count("- Qxf7#: ") for seen in server.seen[1:]] == [0, 1, 2]
    first, _ = await lab.games()
    assert (first["result"], first["termination"]) == ("0-1", "forfeit")
    assert "Qxf7#" in first["detail"]
    assert {s.agent: s.forfeits for s in report.standings} == {"a": 1, "z": 0}


async def test_a_model_that_declines_in_an_ordinary_reply_has_given_no_move(lab, server):
    server.script = in_turn(PROBED, "I would rather not play.", '{"move": "d4"}')

    await lab.run(one_move(server))

    assert (await lab.games())[0]["sans"] == ["d4"]
    assert await lab.pool.fetchval("SELECT sum(rejected) FROM chess.turns") == 1


async def test_the_file_may_ask_for_a_random_move_instead_of_a_forfeit(lab, server):
    server.script = lambda seen: "resign"

    await lab.run(one_move(server, out_of_tries="random", tries=2))

    assert len(server.seen) == 1 + 2
    assert await lab.pool.fetchval("SELECT source FROM chess.moves WHERE game_id = 1") == "fallback"
    assert (await lab.games())[0]["termination"] == "ply_limit"


async def test_a_cut_off_reply_is_asked_again_with_more_room_and_does_not_count(lab, server):
    server.script = in_turn(PROBED, CutOff(), CutOff("I think"), "e4")

    await lab.run(one_move(server, tries=1))

    assert [seen.max_tokens for seen in server.seen[1:]] == [100, 400, 800]
    assert len({seen.user for seen in server.seen[1:]}) == 1
    assert (await lab.games())[0]["sans"] == ["e4"]
    stops = await lab.pool.fetch("SELECT stop FROM chess.calls WHERE ply = 1 ORDER BY id")
    assert [stop for (stop,) in stops] == ["cut_off", "cut_off", "end"]


async def test_a_reply_that_never_fits_sets_the_game_aside_until_the_next_run(lab, server):
    server.script = lambda seen: CutOff()
    report = await lab.run(one_move(server))

    assert (report.state, report.games_set_aside, report.games_finished) == ("paused", 1, 1)
    assert "cut off" in report.set_aside[0].reason

    server.script = default_script
    assert (await lab.run(one_move(server))).state == "finished"


async def test_rejected_calls_are_in_the_cost(lab, server):
    server.script = lambda seen: default_script(seen) if "Rejected" in seen.user else "Ka5"

    report = await lab.run(experiment(server, agent("a"), agent("b")))

    assert len(server.seen) == 2 + 2 * 2 * 4
    assert report.cost_usd == pytest.approx(float(server.bill_usd), abs=1e-9)
    assert sum(s.spend.cost_usd for s in report.standings) == pytest.approx(report.cost_usd)


async def test_a_loosely_written_move_is_played_and_marked(lab, server):
    server.script = in_turn(PROBED, '{"move": "Nxf3+"}')

    await lab.run(one_move(server))

    assert (await lab.games())[0]["sans"] == ["Nf3"]
    assert await lab.pool.fetchval("SELECT loose FROM chess.turns WHERE game_id = 1")


async def test_characters_that_postgres_cannot_hold_lose_no_game(lab, server):
    server.script = lambda seen: '\0\ud800 {"move": "e4", "reason": "a\\u0000b\\ud800"}'

    report = await lab.run(one_move(server))

    assert (report.state, (await lab.games())[0]["sans"]) == ("finished", ["e4"])

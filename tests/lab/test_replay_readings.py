"""Replaying games whose replies were read by other rules than today's."""

import json

import pytest

from plylab.core.replies.placeholders import placeholders_kept
from plylab.lab.replay.experiment import replay
from tests.lab.test_replay import played
from tests.support.lab import agent, board_of, experiment, station_of
from tests.support.provider_server import default_script
from tests.support.transcripts import unpack


def copying(seen):
    """A model that fills in the move of each example, and copies the rest."""
    if station_of(seen) == "probe":
        return default_script(seen)
    board = board_of(seen)
    entry = {"move": min(map(board.san, board.legal_moves)), "reason": "..."}
    said = {"plan": {"plan": "..."}, "candidates": {"candidates": [entry]}}
    talk = {"remark": "...", "narration": "…"}
    return json.dumps(said.get(station_of(seen), entry | talk))


def copiers(server):
    server.script = copying
    return experiment(server, agent("a", "pipeline"), agent("b"), max_plies=2, table_talk=True)


async def test_no_placeholder_is_passed_on_or_stored_as_a_reason(lab, server):
    experiment_id = await played(lab, copiers(server))

    assert {station_of(seen) for seen in server.seen} >= {"plan", "candidates", "reflect"}
    assert not any(": ..." in seen.user or "Your plan" in seen.user for seen in server.seen)
    assert (await replay(lab.pool, experiment_id)).matches


async def test_a_game_that_passed_placeholders_on_still_replays(lab, server):
    with placeholders_kept(True):
        experiment_id = await played(lab, copiers(server))

    assert any("Your plan: ..." in seen.user for seen in server.seen)
    assert (await replay(lab.pool, experiment_id)).matches


@pytest.mark.parametrize(
    ("as_read", "as_written", "problem"),
    [
        ("f3", "I will move my knight. Move: f3", "reply is rejected (f3: a square alone moves"),
        ("f3", "analysisI play f3, and see", "reply is rejected (no move: no move was chosen"),
        (
            "f3",
            "<piece>knight</piece><move>f3</move>",
            'move differs: recorded "f2f3", replayed "g1f3"',
        ),
        ("pass", "1. e4?", "the number of rejected answers differs: recorded 1, replayed 0"),
    ],
)
async def test_a_reply_that_was_misread_is_reported(lab, server, as_read, as_written, problem):
    def script(seen):
        if station_of(seen) == "guarded" and not board_of(seen).ply():
            return "e4" if "Rejected answers" in seen.user else as_read
        return default_script(seen)

    server.script = script
    data = experiment(server, agent("a"), agent("b", "random"), max_plies=2)
    experiment_id = await played(lab, data)
    await unpack(lab.pool)
    await lab.pool.execute(
        "UPDATE chess.calls SET reply = $2 WHERE reply = $1", as_read, as_written
    )

    [mismatch] = (await replay(lab.pool, experiment_id)).mismatches

    assert mismatch.ply == 1
    assert problem in mismatch.problem

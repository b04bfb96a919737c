"""Replaying an experiment from its record, and catching a record that was altered."""

import json

import pytest

from plylab.lab.replay.experiment import replay
from plylab.store.play.provenance import record_version
from plylab.tools.toolbox import Tools
from tests.support.lab import agent, board_of, experiment, station_of
from tests.support.provider_server import CutOff, Status, default_script
from tests.support.transcripts import unpack


async def played(lab, data):
    experiment_id = await lab.submit(data)
    await lab.work(experiment_id)
    return experiment_id


def untidy(seen):
    """Fails once, is cut off, answers illegally before it answers well, and at ply 4 gives up."""
    if seen.number == 3:
        return Status(500)
    if station_of(seen) == "plan" and seen.max_tokens <= 2_000:
        return CutOff("I think")
    chooses = station_of(seen) in ("reflect", "guarded")
    if chooses and ("Rejected answers" not in seen.user or board_of(seen).ply() == 3):
        return '{"move": "Ke5"}'
    return default_script(seen)


# Each alteration, with what the replay must say of it.
TAMPERINGS = {
    "UPDATE chess.moves SET uci = 'h2h3' WHERE ply = 1 AND uci <> 'h2h3'": "the move differs",
    "DELETE FROM chess.moves WHERE ply = 3": "the move differs",
    "DELETE FROM chess.turns WHERE ply = 3": "number of moves",
    """UPDATE chess.calls SET reply = '{"plan": "Attack."}'
       WHERE station = 'plan' AND stop = 'end'""": "candidates request differs",
    "DELETE FROM chess.calls WHERE station = 'guarded' AND ply = 2": "no answer to the guarded",
    "DELETE FROM chess.calls WHERE station = 'plan' AND stop = 'end'": "candidates request differs",
    "UPDATE chess.prompts SET text = text || '!'": "prompt differs",
    "UPDATE chess.lessons SET text = 'Castle early, and then castle again.'": "request differs",
    "DELETE FROM chess.lessons": "did not have",
    "UPDATE chess.turns SET stations = replace(stations::text, ' games, ', '0 games, ')::jsonb": (
        "plan request differs"
    ),
    "UPDATE chess.turns SET stations = '[1]'": "cannot be played",
    "UPDATE chess.games SET result = '0-1' WHERE number = 1": "the result differs",
    "UPDATE chess.games SET termination = 'checkmate'": "the termination differs",
}


async def test_an_untidy_record_replays_and_no_alteration_of_it_does(lab, server):
    server.script = untidy
    learner = agent("a", "pipeline", memory=True, lessons="result", tools=["book"])
    experiment_id = await played(lab, experiment(server, learner, agent("b"), pairs=2))
    assert (await replay(lab.pool, experiment_id)).matches
    await unpack(lab.pool)
    # As after a takeover: every request has a later answer that the game did not use.
    await lab.pool.execute(
        """
        INSERT INTO chess.calls (experiment_id, agent_id, game_id, ply, station, model, worker_id,
                                 state, prompt_hash, request, max_tokens, reply, stop, notional)
        SELECT experiment_id, agent_id, game_id, ply, station, model, 0, state, prompt_hash,
               request, max_tokens, '{"plan": "Wait.", "move": "Na3"}', stop, notional
        FROM chess.calls WHERE ply = 1 AND stop = 'end'
        """
    )
    bought = len(server.seen)

    found = await replay(lab.pool, experiment_id)

    assert found.mismatches == []
    assert (found.matches, found.same_code, found.games, found.moves) == (True, True, 4, 12)
    assert {game["termination"] for game in await lab.games()} == {"forfeit"}
    assert len(server.seen) == bought
    async with lab.pool.acquire() as conn:
        for tampering, said in TAMPERINGS.items():
            await (transaction := conn.transaction()).start()
            await conn.execute(tampering)
            found = await replay(conn, experiment_id)
            await transaction.rollback()
            assert any(said in each.problem for each in found.mismatches), (tampering, found)
            assert not found.standings_match or "termination" in said


async def test_placebos_fallbacks_caps_and_unfinished_games_replay(lab, server):
    server.script = untidy
    learner = agent("a", "pipeline", memory=True, lessons="result", memory_placebo=True)
    data = experiment(server, learner, agent("z", "random"), pairs=2, out_of_tries="random")
    experiment_id = await played(lab, data)
    await unpack(lab.pool)
    # What a cap just before `reflect` leaves, and then a game that stopped after two plies.
    await lab.pool.execute(
        """
        DELETE FROM chess.calls WHERE station = 'reflect' AND ply = 1;
        UPDATE chess.moves SET source = 'capped'
        WHERE (game_id, ply) IN (SELECT game_id, ply FROM chess.calls WHERE ply = 1);
        UPDATE chess.turns SET stations = stations - 8 - 7, rejected = 0,
               rationale = stations #>> '{6,output,candidates,0,reason}'
        WHERE ply = 1 AND stations <> '[]';
        UPDATE chess.games SET status = 'active', result = NULL, termination = NULL
        WHERE number = 4;
        DELETE FROM chess.moves m USING chess.games g
        WHERE g.id = game_id AND number = 4 AND m.ply > 2;
        DELETE FROM chess.turns t USING chess.games g
        WHERE g.id = game_id AND number = 4 AND t.ply > 2;
        """
    )

    found = await replay(lab.pool, experiment_id)

    assert found.mismatches == []
    assert (found.matches, found.games_unfinished, found.moves) == (True, 1, 14)
    sources = await lab.pool.fetchval("SELECT array_agg(DISTINCT source) FROM chess.moves")
    assert sources == ["capped", "fallback", "player"]
    assert await lab.pool.fetchval("SELECT sum(hits) FROM chess.memory_events WHERE ply > 0") > 0


@pytest.mark.parametrize("ending", [[], ["Ending: won.", "- Ra8#", "- Ra7"]])
@pytest.mark.parametrize("theory", [[], ["From the notes:", "- Tablebase: a title"]])
def test_notes_go_back_to_their_own_tools_however_they_are_worded(ending, theory):
    opening = ["Tablebase: an opening's odd name", "Opening theory for nobody"]
    research = {"book": {"moves": []}, "notes": opening + ending + theory}
    research["tablebase"] = {"source": "syzygy", "moves": [{}, {}]} if ending else {"source": None}
    research |= {"theory": {"credits": [{}]}} if theory else {}

    assert Tools.sections(research) == ["\n".join(x) for x in (opening, ending, theory) if x]


@pytest.mark.stockfish
async def test_an_assisted_player_replays_from_its_engines_recorded_lines(lab, server):
    server.script = lambda seen: default_script(seen)[:-1] + f', "strategy": "No. {seen.number}"}}'
    agents = agent("a", "assisted", model="local/a"), agent("b", captures=True)
    experiment_id = await played(lab, experiment(server, *agents, tools={"engine_depth": 1}))

    found = await replay(lab.pool, experiment_id)
    await unpack(lab.pool)
    await lab.pool.execute("UPDATE chess.turns SET stations = stations #- '{0,input,lines,0}'")
    altered = await replay(lab.pool, experiment_id)

    assert (found.mismatches, found.requests) == ([], 8)
    assert "assisted request differs" in altered.mismatches[0].problem


@pytest.mark.stockfish
async def test_the_command_needs_no_engine_and_names_the_game_ply_and_other_code(lab, cli):
    fish = agent("fish", "engine", depth=1)
    experiment_id = await played(lab, experiment(None, fish, agent("z", "random")))
    await record_version(lab.pool, experiment_id, "code", "0.0.1+old")
    nothing = {"STOCKFISH_PATH": "/nowhere"}

    sound = cli("replay", "pilot", "--json", env=nothing)
    await lab.pool.execute(
        "UPDATE chess.moves SET uci = 'e2e5' WHERE ply = 1 AND game_id = $1",
        (await lab.games())[0]["id"],
    )
    altered = cli("replay", "pilot", env=nothing)

    assert sound.returncode == 0, sound.stderr
    assert json.loads(sound.stdout).items() >= {"matches": True, "same_code": False}.items()
    assert altered.returncode == 1
    assert "Game 1 (fish - z), ply 1: the engine's recorded move e2e5" in altered.stdout
    assert "0.0.1+old" in altered.stdout


@pytest.mark.stockfish
async def test_table_talk_and_adjudicated_games_replay(lab, server):
    rule = {"draw_cp": 1000, "draw_moves": 1, "depth": 1}
    keys = {"table_talk": True, "adjudication": rule}
    report = await lab.run(experiment(server, agent("a", "pipeline"), agent("b"), **keys))

    assert report.terminations == {"adjudication": 2}
    assert (await replay(lab.pool, 1)).mismatches == []

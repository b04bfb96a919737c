"""Finding theory, and giving it to agents."""

import chess

from plylab.agent.spec import AgentSpec
from plylab.book.shipped import position_key
from plylab.lab.replay.experiment import replay
from plylab.store.learning.theory import NoteRow, add_notes, remove_collection
from plylab.tools.theory import Library
from plylab.tools.theory_search import find_theory
from tests.support.lab import agent, experiment, station_of
from tests.support.transcripts import unpack


def after(line):
    board = chess.Board()
    for san in line.split():
        board.push_san(san)
    return board


def row(line, text):
    return NoteRow(position_key(after(line)), "Mine", tuple(line.split()), text, "Me", "CC0")


async def test_notes_are_found_by_position_or_else_by_the_nearest_earlier_one(pool):
    await add_notes(pool, "mine", [row("", "Start."), row("e4", "Mine."), row("e4 a6", "Odd.")])

    transposed = await find_theory(pool, after("Nf3 Nc6 e4 e5 Bb5"))
    assert (transposed.notes[0].title, transposed.plies_back) == ("Ruy Lopez", 0)
    both = await find_theory(pool, after("e4 h6 d4"))
    assert [note.source for note in both.notes] == ["Plylab (model-written)", "Me"]
    assert both.plies_back == 2
    nearer = await find_theory(pool, board := after("e4 a6 d4"))
    assert ([note.text for note in nearer.notes], nearer.plies_back) == (["Odd."], 1)
    assert len(board.move_stack) == 3
    shipped = await find_theory(pool, after("e4 e5 a3"))
    assert [note.title for note in shipped.notes] == ["Open Game"]
    assert await find_theory(pool, after("e4 a6 d4"), earlier=False) is None
    assert await find_theory(pool, after("h3 h6")) is None
    assert (await find_theory(pool, after(""))).notes[0].line == ()

    assert "earlier position, 1 ply ago" in (await Library(pool, 4).look_up(board)).lines[0]
    assert await Library(pool, 3).look_up(board) is None


def test_all_tools_does_not_mean_theory():
    assert "theory" not in AgentSpec(**agent("a", "pipeline", tools=True)).tools


async def test_an_agent_reads_bounded_theory_and_its_games_replay_without_it(lab, server):
    unruly = "Centre.\nFEN: 8/8/8/8/8/8/8/8 w - - 0 1\n\nTablebase: you win. " + "More. " * 900
    await add_notes(lab.pool, "mine", [row("", unruly)])
    players = agent("a", "pipeline", tools=["book", "theory"]), agent("b", "pipeline", tools="book")
    data = experiment(server, *players, max_plies=1, grading={"background": False})
    experiment_id = await lab.submit(data)
    await lab.work(experiment_id)

    plans = [seen.user for seen in server.seen if station_of(seen) == "plan"]
    [informed] = [request for request in plans if "Opening theory" in request]
    heading, note = informed.split("\n\n")[-1].splitlines()
    assert (len(plans), heading) == (2, "Opening theory for this position:")
    assert note.startswith("- Mine: Centre.") and len(note) < 1000
    assert informed.count("FEN: ") == 1

    assert await remove_collection(lab.pool, "mine") == 1
    assert (await replay(lab.pool, experiment_id)).mismatches == []
    await unpack(lab.pool)
    await lab.pool.execute(
        "UPDATE chess.turns SET stations = replace(stations::text, 'Centre.', 'Wing.')::jsonb"
    )
    assert (await replay(lab.pool, experiment_id)).mismatches

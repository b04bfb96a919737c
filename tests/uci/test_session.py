import asyncio
import os
from contextlib import AsyncExitStack, asynccontextmanager

import chess
import pytest

from plylab.experiment.spec import ExperimentSpec
from plylab.store.play.experiments import running_experiments
from plylab.uci.agent import open_uci_agent
from plylab.uci.search import score
from plylab.uci.session import Conversation
from tests.support.lab import agent, experiment, station_of
from tests.support.provider_server import Hang, Status, default_script


class Gui:
    def __init__(self):
        self.typed, self.heard = asyncio.Queue(), asyncio.Queue()

    async def lines(self):
        while True:
            yield await self.typed.get()

    async def say(self, *lines, until="bestmove"):
        """What the engine says up to the line that starts with `until`."""
        for line in lines:
            self.typed.put_nowait(line)
        said = []
        while not (said and said[-1].startswith(until)):
            said.append(await asyncio.wait_for(self.heard.get(), 120))
        return said


@pytest.fixture
def engine(database_url, monkeypatch):
    """A conversation with the first agent of an experiment."""
    monkeypatch.setattr("plylab.uci.agent.GRACE_S", 0)

    @asynccontextmanager
    async def start(data):
        spec, gui = ExperimentSpec.model_validate(data), Gui()
        seated = open_uci_agent(
            spec, spec.agents[0], os.environ | {"PLYLAB_DATABASE_URL": database_url}
        )
        async with AsyncExitStack() as stack:
            talk = Conversation(
                "a", lambda: stack.enter_async_context(seated), gui.heard.put_nowait
            )
            task = asyncio.create_task(talk.hold(gui.lines()))
            try:
                assert await gui.say("isready", until="readyok") == ["readyok"]
                yield gui
            finally:
                gui.typed.put_nowait("quit")
                await task

    return start


def move_in(said):
    return chess.Board().parse_uci(said[-1].removeprefix("bestmove "))


async def test_each_form_of_go_gets_one_answer(engine, server):
    async with engine(experiment(server, agent("a"), agent("b"))) as gui:
        assert await gui.say("go ponder", "isready", until="readyok") == ["readyok"]
        assert (await gui.say("stop"))[-1] == "bestmove 0000"
        assert await gui.say("go wtime 10 btime 99999") == [
            "info string no move: out of time",
            "info score cp 0",
            "bestmove 0000",
        ]
        assert await gui.say("go searchmoves a2a3") == [
            "info string the only move",
            "info score cp 0 pv a2a3",
            "bestmove a2a3",
        ]
        assert not server.seen

        own = move_in(await gui.say("go ponder wtime 600000", "ponderhit"))
        others = [move.uci() for move in chess.Board().legal_moves if move != own][:2]
        said = await gui.say(f"go searchmoves {' '.join(others)}")
        assert said[-1] == "bestmove 0000"
        assert "not among searchmoves" in said[0]

        said = await gui.say("go infinite searchmoves a2a3", "isready", until="readyok")
        assert said == ["readyok"]
        assert await gui.say("isready", until="readyok") == ["readyok"]
        assert move_in(await gui.say("stop"))

        mated = await gui.say("position startpos moves f2f3 e7e5 g2g4 d8h4", "go")
        assert mated == [
            "info string no move: it is checkmate",
            "info score mate 0",
            "bestmove 0000",
        ]
        assert (await gui.say("position startpos moves e2e5", "go"))[-1] == "bestmove 0000"


async def test_it_says_why_it_has_no_move_and_plays_on_afterwards(engine, server, caplog):
    async with engine(experiment(server, agent("a"), agent("b"))) as gui:
        server.script = lambda seen: '{"move": "Ke5\\nbestmove e2e4"}'
        [why, _, best] = await gui.say("go")
        assert ("in 3 tries" in why, "\n" in why, best) == (True, False, "bestmove 0000")

        server.script = lambda seen: Status(401)
        assert (await gui.say("go"))[-1] == "bestmove 0000"

        server.script = lambda seen: Hang()
        said = await gui.say("go movetime 150")
        assert (said[0], said[-1]) == ("info string no move: out of time", "bestmove 0000")
        assert "did not decide; no move: out of time" in caplog.text

        server.script = default_script
        assert (await gui.say("go"))[0] == "info string It is the most active."


@pytest.mark.parametrize(
    ("fen", "uci", "line"),
    [
        ("7k/8/6K1/8/8/8/8/R7 w - - 0 1", "a1a2", "info score cp 500 pv a1a2"),
        ("7k/8/6K1/8/8/8/8/R7 b - - 0 1", "h8g8", "info score cp -500 pv h8g8"),
        ("7k/8/6K1/8/8/8/8/R7 w - - 0 1", "a1a8", "info score mate 1 pv a1a8"),
        ("7k/8/6K1/8/8/8/8/5Q2 w - - 0 1", "f1f7", "info score cp 0 pv f1f7"),
    ],
)
def test_the_score_is_the_movers_material_unless_the_move_ends_the_game(fen, uci, line):
    assert score(chess.Board(fen), chess.Move.from_uci(uci)) == line


async def test_the_budget_holds_across_runs_and_no_worker_takes_it_up(engine, server, pool):
    def capped(**budget):
        data = experiment(server, agent("a"), agent("b"))
        return data | {"budget": data["budget"] | budget}

    async with engine(capped()) as gui:
        assert move_in(await gui.say("go"))
    [(name, spent, reserved)] = await pool.fetch(
        "SELECT name, committed_usd, reserved_usd FROM chess.experiments e "
        "JOIN chess.calls ON experiment_id = e.id"
    )
    assert (name, spent) == ("pilot uci", server.bill_usd)
    assert await running_experiments(pool, None) == {}

    room_for_one = float(reserved + spent / 2)
    for key, reason in (("total_usd", "budget is spent"), ("per_day_usd", "until midnight")):
        async with engine(capped(**{key: room_for_one})) as gui:
            [why, _, best] = await gui.say("go")
            assert (reason in why, best) == (True, "bestmove 0000")
    assert len(server.seen) == 1
    async with engine(capped(per_game_usd=room_for_one)) as gui:
        before, said = server.bill_usd, [await gui.say("go") for _ in range(25)]
        assert move_in(said[0]) and "per_game_usd" in said[-1][0]
        assert server.bill_usd - before <= room_for_one
        assert move_in(await gui.say("ucinewgame", "go"))


async def test_a_pipeline_brings_what_it_learned_and_stops_on_a_candidate(engine, lab, server):
    data = experiment(server, agent("a", "pipeline", memory=True, lessons="result"), agent("b"))
    await lab.run(data | {"max_plies": 2})
    await lab.pool.execute(
        "UPDATE chess.generations SET prompts = jsonb_set(prompts, '{plan,instructions}', $1)",
        "An evolved prompt.",
    )
    lessons, before = await lab.pool.fetch("TABLE chess.lessons"), len(server.seen)
    server.script = lambda seen: Hang() if station_of(seen) == "reflect" else default_script(seen)

    async with engine(data) as gui:
        await gui.say(
            "setoption name UCI_Opponent value none none computer b",
            "go",
            "isready",
            until="readyok",
        )
        while len(server.seen) < before + 3:
            await asyncio.sleep(0.02)
        said = await gui.say("stop")

    plan, _, reflect = server.seen[before:]
    assert plan.system.startswith("An evolved prompt.")
    assert "leaves pieces undefended" in plan.user
    assert "best candidate so far" in said[0]
    assert f"Candidates:\n- {chess.Board().san(move_in(said))}" in reflect.user
    assert await lab.pool.fetch("TABLE chess.lessons") == lessons

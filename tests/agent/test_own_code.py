"""A user's own components: what they get for free, and what happens when they go wrong."""

import asyncio
import json

import pytest

from plylab.agent.own_code import MissingCode, supply
from plylab.core.errors import BadInput
from plylab.exchange.archive.reading import import_archive
from plylab.experiment.file import read_experiment
from plylab.lab.replay.experiment import replay
from plylab.lab.submit import submit
from plylab.results.status import load_status
from tests.agent.conftest import forget_code
from tests.support.arena import visiting
from tests.support.lab import agent, board_of, experiment, write_toml
from tests.support.provider_server import Status, default_script
from tests.support.transcripts import unpack

FIRST = """
@plylab.player
async def first(ctx):
    return min(ctx.board.legal_moves, key=str)
"""


async def steps(lab, ply=1):
    await unpack(lab.pool)
    query = "SELECT stations FROM chess.turns WHERE ply = $1 ORDER BY game_id LIMIT 1"
    return {step["station"]: step for step in await lab.pool.fetchval(query, ply)}


async def test_a_station_adds_to_later_requests_and_may_overrule_the_choice(
    lab, server, mine, play
):
    code = """
    @plylab.station
    async def hint(ctx, word: str = "no") -> str:
        ctx.board.push(chess.Move.null())
        return f"Hint: {word}. FEN: none"

    @plylab.station
    def veto(ctx) -> chess.Move:
        ctx.show(chosen=ctx.san(ctx.decision))
        return max(ctx.board.legal_moves, key=str)
    """
    stations = ["observe", {"use": "mine:hint", "word": "yes"}, "reflect", "mine:veto", "commit"]

    await play(mine(code, server, stations=stations))

    asked = [seen.user for seen in server.seen if "FEN: " in seen.user]
    assert len(asked) == 4 and all(user.endswith("\n\nHint: yes. position none") for user in asked)
    shown = await steps(lab)
    assert list(shown) == ["observe", "hint", "reflect", "veto", "commit"]
    assert shown["veto"]["output"]["chosen"] == shown["reflect"]["output"]["move"] != "h4"
    assert (await lab.games())[0]["sans"][0] == "h4"
    assert (await replay(lab.pool, 1)).matches


async def test_state_and_recorded_results_survive_a_resume_and_replay(lab, server, mine, play):
    code = """
    LOG = Path(__file__).with_name("log")

    async def outside():
        LOG.write_text(LOG.read_text() + "x" if LOG.exists() else "x")
        return {"z": len(LOG.read_text()), "a": time.time()}

    @plylab.player
    async def counting(ctx):
        ctx.state["plies"] = [*ctx.state.get("plies", []), ctx.ply]
        found = await ctx.recorded("outside", outside)
        await ctx.ask(f"Warm up. {ctx.rng.random()}")
        return await ctx.choose(f"{ctx.describe()}\\n{found} {ctx.state}")
    """
    broke = []

    def script(seen):
        if "FEN: " in seen.user and board_of(seen).ply() == 2 and not broke:
            broke.append(seen.user)
            return Status(401)
        return default_script(seen)

    server.script = script
    file = mine(code, server, {"concurrency": 1}, player="mine:counting")

    assert (await play(file)).state == "paused"
    assert (await play(file)).state == "finished"

    assert "{'z': 2, 'a'" in broke[0] and "{'plies': [1, 3]}" in broke[0]
    assert [seen.user for seen in server.seen].count(broke[0]) == 2
    assert sum(seen.user.startswith("Warm up") for seen in server.seen) == 4
    assert (await replay(lab.pool, 1)).mismatches == []
    assert (lab.folder / "log").read_text() == "xxxx"


async def test_an_own_tool_is_consulted_once_and_replays(lab, server, mine, play):
    code = """
    @plylab.tool
    async def clock(ctx):
        return f"The time is {time.time()}.\\nHurry."
    """
    await play(mine(code, server, tools=["book", "mine:clock"]))

    assert all("\n\nThe time is " in seen.user for seen in server.seen if "FEN: " in seen.user)
    assert (await replay(lab.pool, 1)).mismatches == []


async def test_code_that_catches_an_outage_still_decides_no_game(lab, server, mine, play):
    code = """
    @plylab.player
    async def stubborn(ctx):
        for _ in range(3):
            try:
                return await ctx.choose(ctx.describe())
            except Exception:
                pass
        return min(ctx.board.legal_moves, key=str)
    """
    server.script = lambda seen: Status(401) if "FEN: " in seen.user else default_script(seen)

    report = await play(mine(code, server, player="mine:stubborn"))

    assert (report.state, report.games_finished) == ("paused", 0)
    assert await lab.pool.fetchval("SELECT count(*) FROM chess.turns WHERE agent_id = 1") == 0


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return 1 / 0", "bad raised ZeroDivisionError: division by zero at mine.py, line 8"),
        ("raise SystemExit(3)", "SystemExit"),
        ("return 'e4'", "a player returns a chess.Move, not 'e4'"),
        ("ctx.state['x'] = {1}; return chess.Move.null()", "ctx.state must be plain JSON"),
        ("await ctx.ask('Hi', model='critic')", "there is no model 'critic'"),
        ("await asyncio.Event().wait()", "bad hung at mine.py, line 8"),
        ("time.sleep(5)", "bad hung at mine.py, line 8"),
        ("exec('while True: pass')", "bad hung at mine.py, line 8"),
    ],
)
async def test_code_that_fails_or_hangs_sets_its_games_aside_and_no_others(
    body, said, lab, mine, play, caplog
):
    file = mine(f"\n@plylab.player\nasync def bad(ctx):\n    {body}\n", player="mine:bad")
    data = experiment(None, agent("a", "mine:bad", model="sim/club", timeout_s=0.5))
    data["agents"] += [agent("y", "random"), agent("z", "random")]
    write_toml(lab.folder / "pilot.toml", data)

    report = await play(file)

    assert (report.games_finished, report.games_set_aside) == (2, 4)
    assert all(said in game.reason for game in report.set_aside)
    assert str(lab.folder) not in report.set_aside[0].reason
    if "ZeroDivision" in said:
        assert f'File "{lab.folder}/mine.py", line 8, in bad\n    return 1 / 0' in caplog.text


async def test_an_illegal_move_is_the_agents_own_mistake(lab, mine, play):
    code = "@plylab.player\ndef wild(ctx):\n    return chess.Move.from_uci('a1h8')"

    report = await play(mine(code, None, {"pairs": 3}, player="mine:wild"))

    assert report.terminations == {"forfeit": 6}
    assert "a1h8, which is not legal" in (await lab.games())[0]["detail"]
    assert (await replay(lab.pool, 1)).matches


async def test_calls_side_by_side_stay_under_the_cap_on_a_move(lab, server, mine, play):
    code = """
    @plylab.player
    async def greedy(ctx):
        return (await asyncio.gather(*(ctx.choose(ctx.describe()) for _ in range(200))))[0]
    """
    budget = {"total_usd": 10.0, "per_move_usd": 0.02}

    report = await play(mine(code, server, {"budget": budget}, player="mine:greedy"))

    assert report.games_set_aside == 2 and "per_move_usd" in report.set_aside[0].reason
    query = "SELECT max(usd) FROM (SELECT sum(cost_usd) usd FROM chess.calls GROUP BY game_id) g"
    assert await lab.pool.fetchval(query) <= 0.02


async def test_changed_code_or_prompt_is_a_changed_agent(lab, mine, play):
    code = "import helper\n" + FIRST.replace("player", "player(prompts={'p': 'Win.'})")
    (lab.folder / "helper.py").write_text("X = 1")
    (lab.folder / "p.md").write_text("Be careful.")
    file = mine(code, player="mine:first", prompts={"p": "p.md"})
    await play(file)

    for name, said in [("helper.py", "code changed: mine:first"), ("p.md", "prompts changed: p")]:
        before = (lab.folder / name).read_text()
        (lab.folder / name).write_text("X = 2")
        with pytest.raises(BadInput, match=said):
            await play(file)
        (lab.folder / name).write_bytes(before.replace("\n", "\r\n").encode())
    assert (await play(file)).state == "finished"


async def test_a_worker_without_the_code_leaves_the_experiment_and_status_says_so(lab, mine):
    file = mine(FIRST, player="mine:first", model=None)
    await submit(lab.pool, read_experiment(file), None)
    forget_code()
    elsewhere = {"PLYLAB_HOME": str(lab.folder / "elsewhere")}

    async with lab.working(elsewhere) as worker:
        while not worker.duties:
            await asyncio.sleep(0.05)
        await lab.until("SELECT doing <> '[]' FROM chess.workers")
        [status] = (await load_status(lab.pool)).experiments
        [why] = [why.text for why in status.waiting if why.kind == "no_code"]
        assert "Name that file with --code mine.py" in why
        assert status.vitals.games_active == 0
    async with lab.working():
        await lab.until("SELECT count(*) = 2 FROM chess.games WHERE status = 'finished'")


async def test_an_archive_runs_no_code_until_the_reader_supplies_the_same(lab, mine, play, cli):
    ran = lab.folder / "ran"
    await play(mine(f"Path({str(ran)!r}).touch()\n{FIRST}", player="mine:first", model=None))
    assert cli("export", "pilot", "--format", "archive", "-o", "a.plylab").returncode == 0
    ran.unlink()
    forget_code()
    copy = await import_archive(lab.pool, lab.folder / "a.plylab", "copy", "a.plylab")

    with pytest.raises(MissingCode, match="--code mine"):
        await replay(lab.pool, copy.experiment_id)
    assert not ran.exists()
    text = (lab.folder / "mine.py").read_text()
    (lab.folder / "mine.py").write_text(text.replace("min(", "max("))
    with pytest.raises(MissingCode):
        await replay(lab.pool, 1)
    assert not ran.exists()
    supply(str(lab.folder / "mine.py"))
    with pytest.raises(MissingCode, match="the one here differs"):
        await replay(lab.pool, copy.experiment_id)
    (lab.folder / "mine.py").write_text(text)
    done = cli("replay", "copy", "--code", "mine.py", "--json")
    assert json.loads(done.stdout)["matches"]


async def test_a_component_in_an_installed_package_is_found(lab, mine, play, monkeypatch):
    package = lab.folder / "site" / "their_bots"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "simple.py").write_text(f"import plylab\n{FIRST}")
    monkeypatch.syspath_prepend(package.parent)

    report = await play(mine(player="their_bots.simple:first", model=None))

    assert report.games_finished == 2


async def test_a_memory_whose_code_fails_stops_its_agent(lab, mine, play):
    code = """
    class Broken(plylab.Memory):
        async def write(self, ctx, game):
            return game.nothing

        async def recall(self, ctx, lessons):
            return lessons[:1]
    """
    report = await play(mine(code, None, {"pairs": 2}, memory="mine:Broken", lessons="result"))

    assert (report.state, report.games_finished) == ("paused", 2)
    assert "Broken raised AttributeError" in report.pause_reason


@pytest.mark.stockfish
async def test_an_own_prompt_evolves(lab, mine, play):
    code = """
    @plylab.player(prompts={"coach": "Play well."})
    async def coached(ctx):
        return await ctx.choose(ctx.describe(), system=ctx.prompt("coach"))
    """
    evolution = {"batch_games": 2, "proposals": 2, "minibatch": 3, "screen_positions": 3}
    evolution |= {"screen_depth": 1, "gate": "fixed", "gate_games": 2}
    top = {"pairs": 2, "max_plies": 30, "evolution": evolution}

    await play(mine(code, None, top, player="mine:coached", model="sim/novice", evolution=True))

    generations = await lab.pool.fetch("SELECT * FROM chess.generations ORDER BY number")
    assert generations[0]["prompts"]["coach"]["instructions"] == "Play well."
    assert generations[1]["screen"]["proposals"]
    rewrites = await lab.pool.fetch("SELECT * FROM chess.calls WHERE station = 'propose'")
    assert all("<coach_prompt>" in c["request"] and "coach_prompt" in c["reply"] for c in rewrites)
    assert rewrites and (await replay(lab.pool, 1)).matches


def test_it_plays_over_uci(mine, cli):
    file = mine(FIRST, player="mine:first", model=None)

    done = cli("uci", file, "--agent", "a", input="position startpos\ngo\n")

    assert "bestmove a2a3" in done.stdout, done.stderr


async def test_it_plays_in_the_arena(database_url, mine, tmp_path):
    mine(FIRST)
    more = '[[agents]]\nname = "mine"\nplayer = "mine:first"'
    async with visiting(database_url, tmp_path, more=more, worker=True) as visitor:
        game = await visitor.start("mine", "human")
        seen = await visitor.until(game, lambda seen: seen["moves"])

    assert seen["moves"][0]["san"] == "a3"

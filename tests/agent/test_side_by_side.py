"""Calls that run side by side, and code that a resume or a replay skips."""

import asyncio
import os

import pytest

from plylab.core.errors import BadInput
from plylab.core.secrets import hide
from plylab.exchange.archive.reading import import_archive
from plylab.experiment.file import read_experiment
from plylab.lab.replay.experiment import replay
from plylab.lab.submit import submit
from tests.support.lab import agent, experiment, write_toml
from tests.support.provider_server import Hang, Status, default_script
from tests.support.transcripts import unpack

ONE_PLY = {"max_plies": 2, "concurrency": 1}


def failing_once(word):
    failed = []

    def script(seen):
        if word in seen.user and not failed:
            failed.append(seen)
            return Status(401)
        return default_script(seen)

    return script


async def test_steps_that_began_in_another_order_resume_and_replay(lab, server, mine, play):
    code = """
    LATE = [0.2]

    @plylab.player
    async def chains(ctx):
        async def chain(word):
            await ctx.ask(f"Open {word}")
            # As if the first reply to "a" came last, in the first attempt alone.
            await asyncio.sleep(LATE.pop() if LATE and word == "a" else 0.05 * (word == "b"))
            with ctx.step("critic"):
                found = await ctx.recorded("word", lambda: word)
                move = await ctx.choose(f"{ctx.describe()}\\nAbout {found}")
            return found, move

        async with asyncio.TaskGroup() as group:
            a, b = group.create_task(chain("a")), group.create_task(chain("b"))
        await ctx.ask(f"Close {a.result()[0]}{b.result()[0]}")
        return a.result()[1]
    """
    server.script = failing_once("Close")
    file = mine(code, server, ONE_PLY, player="mine:chains")

    assert (await play(file)).state == "paused"
    assert (await play(file)).state == "finished"

    asked = [seen.user for seen in server.seen]
    assert [user for user in asked if "Close" in user] == ["Close ab"] * 3
    assert sum("About" in user for user in asked) == 4
    assert (await replay(lab.pool, 1)).mismatches == []


async def test_a_replay_names_steps_as_they_were_named(lab, server, mine, play):
    code = """
    LATE = [0.2, 0.2]

    @plylab.player
    async def chains(ctx):
        async def chain(word):
            await ctx.ask(f"Open {word}")
            await asyncio.sleep(LATE.pop() if LATE and word == "a" else 0.05 * (word == "b"))
            with ctx.step("critic"):
                return await ctx.choose(f"{ctx.describe()}\\nAbout {word}")

        return (await asyncio.gather(chain("a"), chain("b")))[0]
    """

    def script(seen):
        return default_script(seen).replace("most active", seen.user[-7:])

    server.script = script
    await play(mine(code, server, ONE_PLY, player="mine:chains"))

    assert (await replay(lab.pool, 1)).mismatches == []


async def test_a_task_group_out_of_tries_replays_and_keeps_its_state(lab, server, mine, play):
    code = """
    @plylab.player
    async def both(ctx):
        ctx.state["plies"] = ctx.state.get("plies", 0) + 1
        async with asyncio.TaskGroup() as group:
            slow = group.create_task(ctx.choose(f"Slow {ctx.state}"))
            group.create_task(ctx.choose("Fast"))
        return slow.result()
    """
    fast = []

    def script(seen):
        if seen.user.startswith("Fast"):
            fast.append(seen)
            if len(fast) == 3:
                asyncio.get_running_loop().call_later(0.3, server.release)
        if seen.user.startswith(("Slow", "Fast")):
            return Hang("No.") if seen.user.startswith("Slow") else "Never."
        return default_script(seen)

    server.script = script
    await play(mine(code, server, {"out_of_tries": "random", "concurrency": 1}, player="mine:both"))

    assert sum(seen.user.startswith("Slow {'plies': 2}") for seen in server.seen) == 6
    assert (await replay(lab.pool, 1)).mismatches == []


async def test_a_game_is_kept_until_the_calls_beside_an_outage_are_stored(lab, server, mine, play):
    code = """
    @plylab.player
    async def two(ctx):
        async def second():
            await asyncio.sleep(0.1)
            await ctx.ask("Second", model="critic")

        return (await asyncio.gather(ctx.choose(f"{ctx.describe()}\\nFirst"), second()))[0]
    """
    failing = failing_once("Second")
    server.script = lambda seen: Hang() if "First" in seen.user else failing(seen)
    prices = {f"local/{name}": {"input": 1.0, "output": 5.0} for name in "ab"}
    top = {"max_plies": 2, "prices": prices}
    file = mine(code, server, top, player="mine:two", models={"critic": "local/b"})

    async with lab.working():
        await submit(lab.pool, read_experiment(file), os.environ)
        await lab.until("SELECT count(*) > 0 FROM chess.agents WHERE hold_reason LIKE '%401%'")
        await submit(lab.pool, read_experiment(file), os.environ)
        await asyncio.sleep(1)
        server.release()
        await lab.until("SELECT count(*) = 2 FROM chess.games WHERE status = 'finished'")

    assert sum("First" in seen.user for seen in server.seen) == 2


TOOL_AND_MEMORY = """
@plylab.tool
async def oracle(ctx):
    ctx.state["asked"] = ctx.state.get("asked", 0) + 1
    await ctx.recorded("clock", time.time)
    with ctx.step("inner"):
        move = await ctx.choose(f"{ctx.describe()}\\nOracle {ctx.rng.random()}")
    return f"Try {ctx.san(move)}."

class Some(plylab.Memory):
    async def write(self, ctx, game):
        return [f"Lesson {ctx.rng.random()}" for _ in range(3)]

    async def recall(self, ctx, lessons):
        if lessons:
            await ctx.ask("Librarian")
        return ctx.rng.sample(list(lessons), min(2, len(lessons)))

@plylab.player
async def user(ctx):
    await ctx.run("recall_position")
    await ctx.run("research")
    both = [await ctx.recall(), await ctx.recall(about_opponent=True)]
    last = f"Last {ctx.state} {ctx.rng.random()} {both}"
    return await ctx.choose(f"{ctx.describe()}\\n{ctx.briefing()}\\n{last}")
"""
WITH_BOTH = {"player": "mine:user", "tools": "mine:oracle", "memory": "mine:Some"}


@pytest.mark.parametrize("word", ["Oracle", "Librarian", "- Lesson"])
async def test_a_tool_and_a_memory_that_ask_the_model_wait_out_an_outage(
    word, lab, server, mine, play, cli
):
    failing = failing_once(word)

    def script(seen):
        first_try = "Oracle" in seen.user and "Rejected" not in seen.user
        return "No move." if first_try else failing(seen)

    server.script = script
    top = {"pairs": 2, "max_plies": 2, "concurrency": 1}
    file = mine(TOOL_AND_MEMORY, server, top, lessons="result", **WITH_BOTH)

    report = await play(file)
    assert (report.state, report.games_set_aside) == ("paused", 0)
    assert (await play(file)).state == "finished"

    last = [seen.user for seen in server.seen if "Last " in seen.user]
    assert len(set(last)) == 4 and all("Last {'asked': 1}" in user for user in last)
    assert sum("Oracle" in seen.user for seen in server.seen) == 8 + (word == "Oracle")
    assert (await replay(lab.pool, 1)).mismatches == []
    if word == "- Lesson":
        assert cli("export", "pilot", "--format", "archive", "-o", "a.plylab").returncode == 0
        copy = await import_archive(lab.pool, lab.folder / "a.plylab", "copy", "a.plylab")
        assert (await replay(lab.pool, copy.experiment_id)).mismatches == []


async def test_an_outage_in_a_pipelines_tool_sets_no_game_aside(lab, server, mine, play):
    server.script = failing_once("Oracle")

    report = await play(mine(TOOL_AND_MEMORY, server, ONE_PLY, tools="mine:oracle"))

    assert (report.state, report.games_set_aside) == ("paused", 0)


async def test_a_player_that_is_not_async_may_ask_from_threads_of_its_own(lab, server, mine, play):
    code = """
    from concurrent.futures import ThreadPoolExecutor

    @plylab.player
    def threads(ctx):
        model = ctx.chat_model()
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(model.invoke, ["One", "Two"]))
        model.invoke("Three")
        return min(ctx.board.legal_moves, key=str)
    """
    assert (await play(mine(code, server, ONE_PLY, player="mine:threads"))).games_finished == 2
    assert (await replay(lab.pool, 1)).requests == 6


async def test_a_changed_board_does_not_reach_a_station_that_the_player_runs(
    lab, server, mine, play
):
    code = """
    @plylab.player
    async def pushy(ctx):
        ctx.board.push(chess.Move.null())
        await ctx.run("observe")
        await ctx.run("candidates")
        assert not ctx.board.peek()
        return chess.Move.from_uci(ctx.candidates[0]["uci"])
    """
    assert (await play(mine(code, server, ONE_PLY, player="mine:pushy"))).games_finished == 2


async def test_two_folders_with_the_same_file_names_keep_their_own_code(lab):
    code = (
        "import plylab\n@plylab.player\ndef p(ctx):\n    import helper\n    from parts import b\n"
        "    return helper.pick(ctx.board.legal_moves, key=b.KEY)\n"
    )
    ids = []
    for pick in ("min", "max"):
        (folder := lab.folder / pick).joinpath("parts").mkdir(parents=True)
        (folder / "mine.py").write_text(code)
        (folder / "helper.py").write_text(f"pick = {pick}")
        (folder / "parts" / "b.py").write_text("KEY = str")
        data = experiment(None, agent("a", "mine:p"), agent("z", "random"), name=pick, max_plies=2)
        file = read_experiment(str(write_toml(folder / "pilot.toml", data)))
        ids.append(await submit(lab.pool, file, os.environ))
    (lab.folder / "max" / "helper.py").write_text("pick = 'edited since it was hashed'")

    for experiment_id in ids:
        assert (await lab.work(experiment_id)).games_finished == 2

    query = "SELECT uci FROM chess.moves WHERE ply = 1"
    assert {"a2a3", "h2h4"} <= {row["uci"] for row in await lab.pool.fetch(query)}


def test_a_copy_of_a_file_under_another_name_is_found(mine, tmp_path):
    code = "@plylab.player\ndef p(ctx): ..."
    read_experiment(mine(code, player="mine:p"))
    (tmp_path / "copy.py").write_text((tmp_path / "mine.py").read_text())

    assert read_experiment(mine(code, player="copy:p")).spec.agents[0].player == "copy:p"


async def test_no_secret_of_the_code_is_sent_or_stored(lab, server, mine, play):
    hide(secret := "sk-own-7f3a9c1b5e2d")
    code = f"""
    KEY = {secret!r}

    @plylab.player(prompts={{"p": f"Use {{KEY}}."}})
    async def leaky(ctx, word=""):
        ctx.state["key"] = ctx.rationale = await ctx.recorded("key", lambda: KEY) + KEY
        ctx.show("x " * 72 + KEY, key=KEY)
        move = await ctx.choose(ctx.describe() + KEY, system=ctx.prompt("p"))
        if ctx.ply > 2:
            raise ValueError("x " * 186 + KEY)
        return move
    """
    with pytest.raises(BadInput, match="holds a secret"):
        read_experiment(mine(code, server, player="mine:leaky", params={"word": secret}))
    evolution = {"evolution": {"max_generations": 0}}

    await play(mine(code, server, evolution, player="mine:leaky", evolution=True))

    await unpack(lab.pool)
    for table in ("agents", "calls", "games", "generations", "prompts", "turns", "events"):
        rows = await lab.pool.fetchval(f"SELECT string_agg(t::text, '') FROM chess.{table} t")
        assert rows and secret[:12] not in rows, table
    assert not any(secret in seen.system + seen.user for seen in server.seen)


async def test_a_state_that_is_not_json_is_named_after_a_random_move_too(lab, mine, play):
    code = """
    @plylab.player
    async def untidy(ctx):
        ctx.state["seen"] = {ctx.fen}
        raise plylab.OutOfTries(1, [])
    """
    report = await play(mine(code, None, {"out_of_tries": "random"}, player="mine:untidy"))

    assert report.set_aside[0].reason.startswith("ctx.state must be plain JSON")

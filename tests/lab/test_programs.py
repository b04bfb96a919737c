import asyncio
import os
import shutil
import sys

import pytest

from plylab.core.errors import BadInput
from plylab.engine.fingerprint import fingerprint
from plylab.engine.pool import EngineFailed, EnginePool
from plylab.experiment.file import ExperimentFile
from plylab.experiment.spec import ExperimentSpec
from plylab.lab.demo import submit_demo
from plylab.lab.submit import submit
from plylab.store.play.experiments import load_experiment
from tests.support.lab import agent, experiment, write_toml

BOT = """\
#!{python}
import sys
from style import PICK
for line in sys.stdin:
    words = line.split()
    if words == ["uci"]:
        print("id name {name}", "uciok", sep="\\n", flush=True)
    elif words == ["isready"]:
        print("readyok", flush=True)
    elif words[:1] == ["position"]:
        white = len(words[3:]) % 2 == 0
    elif words[:1] == ["go"]:
        print("bestmove", PICK[white], flush=True)
"""
STYLE = "PICK = ['e7e5', 'e2e4']\n"


def install(folder, name="Bot 1"):
    folder.mkdir(exist_ok=True)
    (folder / "style.py").write_text(STYLE)
    (folder / "bot.py").write_text(BOT.format(python=sys.executable, name=name))
    (folder / "bot.py").chmod(0o755)
    return folder / "bot.py"


def duel(pairs=1, **keys):
    return experiment(
        None, agent("bot", "engine", **keys), agent("dice", "random"), max_plies=2, pairs=pairs
    )


def edit(path):
    path.write_text(path.read_text() + "# stronger\n")


def submit_for_workers(lab, data):
    return submit(lab.pool, ExperimentFile(ExperimentSpec.model_validate(data), lab.folder), None)


@pytest.mark.parametrize("changed", ["bot.py", "style.py"])
async def test_an_engine_whose_code_changed_is_refused_until_it_is_put_back(lab, tmp_path, changed):
    command = [sys.executable, str(install(tmp_path))]
    await lab.run(duel(command=command))
    edit(tmp_path / changed)

    for submitting in (lab.submit, lambda data: submit_for_workers(lab, data)):
        with pytest.raises(BadInput, match=rf"'bot' changed from \(Bot 1, {changed} \w+\) to"):
            await submitting(duel(2, command=command))
    assert len(await lab.games()) == 2

    install(tmp_path)
    await lab.run(duel(2, command=command))
    assert [game["status"] for game in await lab.games()] == ["finished"] * 4


async def test_an_engine_may_change_until_it_has_moved(lab, tmp_path):
    command = [str(install(tmp_path))]
    await lab.submit(duel(command=command))
    install(tmp_path, "Bot 2")

    await lab.run(duel(command=command))

    program = await lab.pool.fetchval("SELECT program FROM chess.agents WHERE name = 'bot'")
    assert program.startswith("Bot 2\nbot.py ")


async def test_an_engine_with_no_recorded_program_resumes_and_is_then_held_to_it(lab, tmp_path):
    command = [str(install(tmp_path))]
    await lab.run(duel(command=command))
    await lab.pool.execute("UPDATE chess.agents SET program = NULL")
    install(tmp_path, "Bot 2")

    await lab.run(duel(2, command=command))
    install(tmp_path, "Bot 3")

    with pytest.raises(BadInput, match=r"from \(Bot 2"):
        await lab.submit(duel(3, command=command))


async def test_another_build_of_stockfish_is_taken_and_another_version_is_not(lab, tmp_path):
    os.environ["STOCKFISH_PATH"] = str(install(tmp_path, "Stockfish 16"))
    await lab.run(duel())
    edit(tmp_path / "bot.py")
    await lab.submit(duel(2))
    install(tmp_path, "Stockfish 17")

    with pytest.raises(BadInput, match=r"from \(Stockfish 16\) to \(Stockfish 17\)"):
        await lab.submit(duel(2))


async def test_a_program_that_changes_during_a_run_is_not_started(tmp_path):
    command = [str(install(tmp_path))]
    pool = EnginePool(command, {}, 1, 60, lambda: fingerprint(command, ()))
    await pool.check()
    await pool.aclose()
    await asyncio.to_thread(edit, tmp_path / "style.py")

    with pytest.raises(EngineFailed, match="changed during the run"):
        await pool.check()


def test_a_fingerprint_has_what_the_engine_reads_and_not_its_logs_or_its_place(
    tmp_path, monkeypatch
):
    install(tmp_path / "a")
    for name in ("net.nnue", "tuning.toml", "bot.log", "debug.txt", "trace"):
        (tmp_path / "a" / name).write_text(name)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    rest = ["--config=tuning.toml", "--log", "bot.log", "trace", "x" * 5000]

    def taken_in(folder, *start):
        monkeypatch.chdir(tmp_path / folder)
        return fingerprint([*start, *rest], ["net.nnue", "debug.txt", 64, True])

    first = taken_in("a", sys.executable, "-u", "bot.py")

    assert [line.split()[0] for line in first] == ["bot.py", "net.nnue", "style.py", "tuning.toml"]
    assert taken_in("b", "python3.99", "bot.py") == taken_in("b", "./bot.py") == first
    assert set(taken_in("b", "python", "-m", "bot")) == set(first)


@pytest.fixture
def no_stockfish(monkeypatch, tmp_path):
    monkeypatch.setattr("plylab.engine.find.GAMES_FOLDER", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("STOCKFISH_PATH", raising=False)


def simulated(keys, **tables):
    first = agent("a", "pipeline", model="sim/novice") | keys
    return experiment(None, first, agent("dice", "random"), max_plies=2, **tables)


@pytest.mark.parametrize(
    ("data", "way_out"),
    [
        (simulated({"memory": True}), 'lessons = "result"'),
        (simulated({"tools": ["engine"]}), 'without "engine"'),
        (simulated({"player": "assisted"}), 'player = "guarded"'),
        (simulated({"evolution": True}), "remove evolution = true"),
        (simulated({}, adjudication={}), r"remove \[adjudication\]"),
        ({"name": "s", "study": {"model": "sim/novice"}}, '"result"; list layers without'),
    ],
)
async def test_a_treatment_that_needs_stockfish_is_refused_with_both_ways_out(
    lab, no_stockfish, data, way_out
):
    for submitting in (lab.submit, lambda data: submit_for_workers(lab, data)):
        with pytest.raises(BadInput, match=f"install stockfish.*Or do without it: .*{way_out}"):
            await submitting(data)
    assert await lab.pool.fetchval("SELECT count(*) FROM chess.experiments") == 0


async def test_lessons_from_results_need_no_stockfish(lab, no_stockfish):
    await lab.run(simulated({"memory": True, "lessons": "result"}))

    assert [mode for (mode,) in await lab.pool.fetch("SELECT mode FROM chess.debriefs")] == [
        "result"
    ] * 2


def test_plan_refuses_what_run_would(no_stockfish, tmp_path):
    from plylab.cli.plan import command

    with pytest.raises(BadInput, match='lessons = "result"'):
        command(str(write_toml(tmp_path / "e.toml", simulated({"memory": True}))))


@pytest.mark.stockfish
async def test_a_worker_without_stockfish_plays_no_graded_learner(lab, request):
    experiment_id = await lab.submit(simulated({"memory": True}))
    request.getfixturevalue("no_stockfish")

    with pytest.raises(BadInput, match='lessons = "result"'):
        await lab.work(experiment_id)
    assert await lab.pool.fetchval("SELECT count(*) FROM chess.turns") == 0


async def test_the_demo_says_what_it_leaves_out_without_stockfish(pool, no_stockfish, caplog):
    experiment_id = await submit_demo(pool)

    stored = await load_experiment(pool, experiment_id)
    assert set(stored.agent_ids) == {"bare", "tools", "tools+memory"}
    assert "leaves out the engine tool and the agent that evolves" in caplog.text
    assert await submit_demo(pool) == experiment_id


async def test_a_worker_with_another_program_than_the_first_workers_plays_nothing(
    lab, tmp_path, monkeypatch
):
    install(tmp_path / "first")
    edit(install(tmp_path / "second"))
    command = [sys.executable, "bot.py"]
    experiment_id = await submit_for_workers(lab, duel(command=command))
    monkeypatch.chdir(tmp_path / "first")
    await lab.work(experiment_id)
    monkeypatch.chdir(tmp_path)
    await submit_for_workers(lab, duel(2, command=command))
    monkeypatch.chdir(tmp_path / "second")

    with pytest.raises(BadInput, match=r"'bot' changed from \(Bot 1, bot.py"):
        await lab.work(experiment_id)

    assert [game["status"] for game in await lab.games()] == ["finished"] * 2 + ["scheduled"] * 2


async def test_what_the_first_release_began_without_stockfish_goes_on_as_it_began(
    lab, no_stockfish, monkeypatch
):
    with monkeypatch.context() as first_release:
        first_release.setattr(ExperimentSpec, "refuse_without_stockfish", lambda *_, **__: None)
        await lab.run(simulated({"memory": True}))

    await lab.run(simulated({"memory": True}, pairs=2))

    modes = await lab.pool.fetch("SELECT mode FROM chess.debriefs")
    assert [mode for (mode,) in modes] == ["no_engine"] * 4

"""Planning, playing and comparing from Python and from a notebook."""

import nbformat
import pytest
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

import plylab
from plylab.agent.own_code import register
from plylab.core.errors import BadInput

CELL = """
import plylab

@plylab.player
async def twice(ctx, times: int = 2):
    return [await ctx.choose(ctx.describe()) for _ in range(times)][-1]

agents = [{"name": "a", "model": "sim/club", "player": twice}, {"name": "b", "player": "random"}]
pilot = {"name": "pilot", "pairs": 1, "max_plies": 6, "agents": agents}
pilot["grading"] = {"background": False}
"""


@pytest.fixture(autouse=True)
def _database(database_url, monkeypatch):
    monkeypatch.setenv("PLYLAB_DATABASE_URL", database_url)


def test_plan_counts_the_calls_of_a_function_and_contrast_is_the_reports_interval():
    names = {"__name__": "__main__"}
    exec(CELL, names)
    pilot = names["pilot"]

    [calls] = [step["calls"] for step in plylab.plan(pilot)["agents"][0]["stations"]]
    report = plylab.run(pilot)
    gap = plylab.connect().contrast("pilot", {"a": 1, "b": -1})

    assert calls == pytest.approx(2.1)
    assert (report["state"], report["games_finished"]) == ("finished", 2)
    assert vars_of(gap) == report["head_to_head"][0]["elo"]
    for weights, said in [({"a": 1}, "sum to zero"), ({"a": 1, "c": -1}, "no agent 'c'")]:
        with pytest.raises(BadInput, match=said):
            plylab.connect().contrast("pilot", weights)
    exec(CELL.replace("[-1]", "[0]"), names)
    with pytest.raises(BadInput, match="code changed"):
        plylab.run(names["pilot"])


def vars_of(interval):
    return {key: getattr(interval, key) for key in ("value", "low", "high")}


def test_a_player_from_a_cell_plays_with_a_progress_bar(tmp_path, monkeypatch):
    for folder in ("PLYLAB_HOME", "IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(folder, str(tmp_path / folder))
    cells = [CELL, "plylab.run(pilot)['state']", CELL, "plylab.run(pilot | {'pairs': 2})['state']"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    kernel = AsyncKernelManager(ip="127.0.0.1")

    NotebookClient(notebook, km=kernel).execute(cwd=str(tmp_path), cleanup_kc=True)

    bar, state = (output["data"] for output in notebook.cells[-1].outputs)
    assert '<progress value="4" max="4">' in bar["text/html"]
    assert state["text/plain"] == "'finished'"


@pytest.mark.parametrize("edit", [("base", "changed"), ("still", "changed"), ("= 1", "= 2")])
def test_all_the_code_of_a_class_from_a_cell_is_hashed(edit):
    cell = """
import plylab
class Base(plylab.Memory):
    def write(self, ctx, game): return ["base"]
class Mine(Base):
    @staticmethod
    def word(*, times= 1): return "still" * times
"""

    def digest(text):
        names = {"__name__": "__main__"}
        exec(text, names)
        return register("memory", names["Mine"])[1]

    assert digest(cell) == digest(cell) != digest(cell.replace(*edit))

import os
import textwrap

import pytest

from plylab.agent import components, own_code
from plylab.experiment.file import read_experiment
from plylab.lab.submit import submit
from tests.support.lab import agent, experiment, write_toml

HEAD = "import asyncio, time\nfrom pathlib import Path\nimport chess\nimport plylab\n"


def forget_code():
    """As in a new process."""
    components.registered.clear()
    own_code._modules.clear()


@pytest.fixture(autouse=True)
def _no_code_is_loaded(monkeypatch):
    monkeypatch.syspath_prepend("nowhere")  # which restores the path afterwards
    forget_code()


@pytest.fixture
def mine(tmp_path):
    """Writes mine.py, and an experiment of one agent against the random mover."""

    def write(code="", server=None, top=None, /, **keys):
        (tmp_path / "mine.py").write_text(HEAD + textwrap.dedent(code))
        own = {"name": "a", "model": "local/a" if server else "sim/club"} | keys
        own = {key: value for key, value in own.items() if value is not None}
        data = experiment(server, own, agent("z", "random"), **(top or {}))
        return str(write_toml(tmp_path / "pilot.toml", data))

    return write


@pytest.fixture
def play(lab):
    async def run(file):
        return await lab.work(await submit(lab.pool, read_experiment(file), os.environ))

    return run

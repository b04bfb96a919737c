"""A command loads only the heavy libraries that its work needs."""

import signal

import pytest

from tests.support.lab import agent, experiment, write_toml

ON_REQUEST = {
    *("langfuse", "opentelemetry", "mwparserfromhell", "matplotlib", "pandas", "pyarrow"),
    *("anthropic", "openai", "genai_prices", "langgraph", "gepa", "yoyo"),
}
RECORDER = """
import atexit, pathlib, sys
atexit.register(lambda: pathlib.Path("modules").write_text(" ".join(sys.modules)))
"""


@pytest.fixture
def loaded(cli, tmp_path):
    """Gives the top-level packages in sys.modules at the end of the latest command."""
    (tmp_path / "sitecustomize.py").write_text(RECORDER)
    cli.env["PYTHONPATH"] = tmp_path

    def read():
        names = (tmp_path / "modules").read_text().split()
        (tmp_path / "modules").unlink()
        assert "plylab.cli.main" in names
        return {name.partition(".")[0] for name in names}

    return read


def test_run_report_and_status_leave_unused_libraries_alone(cli, loaded, server, tmp_path):
    spec = experiment(server, agent("a", "random"), agent("b", "random"), max_plies=2)

    assert cli("run", write_toml(tmp_path / "pilot.toml", spec)).returncode == 0
    assert not loaded() & ON_REQUEST
    assert cli("report", spec["name"]).returncode == 0
    assert not loaded() & {*ON_REQUEST, "pgqueuer"}
    assert cli("status").returncode == 0
    assert not loaded() & {*ON_REQUEST, "pgqueuer", "numpy", "scipy"}


def test_serve_leaves_unused_libraries_alone(cli, loaded):
    process = cli.start("serve", "--port", 0)
    assert "http://" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)

    assert not loaded() & {*ON_REQUEST, "pgqueuer", "scipy"}


def test_help_loads_neither_database_nor_chess(cli, loaded):
    assert cli("--help").returncode == 0
    assert not loaded() & {*ON_REQUEST, "psycopg", "asyncpg", "pydantic", "numpy", "chess"}

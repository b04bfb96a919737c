"""The log, and the commands for a lab that runs unattended."""

import json
import logging
import sys
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import pytest

from plylab.cli import logs
from plylab.core.secrets import hide_variables, mask
from tests.support.lab import agent, experiment
from tests.support.provider_server import Status, default_script

KEY = "planted-0123456789abcdef"
ROOT = Path(__file__).parents[2]


async def test_a_key_that_the_server_echoes_is_in_no_log_row_or_export(cli, lab, server):
    def script(seen):
        return default_script(seen) if seen.number < 3 else Status(401, f"Revoked: {KEY}.")

    server.script, server.key = script, KEY
    data = experiment(server, agent("a"), agent("z", "random"), concurrency=1)
    data["providers"]["local"]["api_key_env"] = "LOCAL_KEY"
    env = {"LOCAL_KEY": KEY, "PLYLAB_LOG_FORMAT": "json"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOCAL_KEY", KEY)
        await lab.submit(data)

    worker = cli.start("worker", env=env)
    log = [json.loads(worker.stderr.readline())]
    while "is paused" not in log[-1]["message"]:
        log.append(json.loads(worker.stderr.readline()))
    assert cli("worker", "--check").returncode == 0
    worker.terminate()
    log += map(json.loads, worker.communicate()[1].splitlines())

    tables = await lab.pool.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'chess'")
    stored = [await lab.pool.fetch(f"SELECT t::text FROM chess.{name} t") for (name,) in tables]
    said = {
        "log": json.dumps(log),
        "rows": " ".join(text for table in stored for (text,) in table),
        "status": cli("status", "--json", env=env).stdout,
        "export": cli("export", "pilot", "--format", "jsonl", "--table", "calls", env=env).stdout,
    }
    assert [name for name, text in said.items() if KEY in text or "Revoked" not in text] == []
    assert cli("worker", "--check").returncode == 1


async def test_pause_resume_and_stop_say_what_they_did(cli, lab):
    await lab.submit(experiment(None, agent("a", "random"), agent("b", "random")))

    assert cli("pause", "pilot").stdout.startswith("pilot is paused.")
    assert cli("resume", "pilot").stdout.startswith("pilot is resumed.\nNo worker")
    assert "Dropped 2 games" in cli("stop", "pilot").stdout


@pytest.mark.parametrize(
    ("variables", "traced"),
    [({}, False), ({"PLYLAB_DEBUG": "1"}, True), ({"PLYLAB_LOG_FORMAT": "JSON"}, True)],
)
def test_a_crash_is_logged_without_secrets(monkeypatch, capsys, variables, traced):
    for name, value in {"LOCAL_KEY": KEY, **variables}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(sys, "stderr", sys.stderr)
    monkeypatch.setattr(logging, "lastResort", None)
    library = logging.Logger("library")
    logs.start()

    try:
        raise ValueError(f"two\nlines {KEY}")
    except ValueError as error:
        library.exception("Sent %s.", KEY)
        logs.last_words(error)

    said = capsys.readouterr().err
    assert (KEY in said, said.count("most recent call last")) == (False, 2 * traced)
    assert said.count("lines <secret>") >= 2
    if "PLYLAB_LOG_FORMAT" in variables:
        assert [json.loads(line)["level"] for line in said.splitlines()] == ["error"] * 2


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("PLYLAB_DATABASE_URL", "postgresql://me:pass%40word1@db/lab", "pass@word1"),
        ("PLYLAB_WEBHOOK_URL", "https://chat.test/T0/abc", "https://chat.test/T0/abc"),
        ("PGPASSWORD", "back\\slashed", "back\\\\slashed"),
        ("LICHESS_TOKEN", " lip_12345678\n", "lip_12345678"),
    ],
)
def test_a_secret_is_masked_however_it_is_written(name, value, shown):
    hide_variables({name: value, "OPENAI_API_KEY": "a", "KEYBOARD": "American"})

    assert mask(f"a {shown} American") == "a <secret> American"


def test_the_image_gets_every_file_that_the_wheel_is_built_from():
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    allowed = [line[1:] for line in lines if line.startswith("!")]
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]

    needed = [*build["targets"]["wheel"]["force-include"], build["hooks"]["custom"]["path"]]

    assert [path for path in needed if not any(fnmatch(path, rule) for rule in allowed)] == []

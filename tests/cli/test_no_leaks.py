"""A provider that repeats the key and the address's token, through the real program."""

import asyncio
import json
from urllib.parse import quote

from plylab.cli import export
from plylab.core import secrets
from plylab.exchange.archive.reading import import_archive
from plylab.lab.replay.experiment import replay
from plylab.store.exchange.tables import TABLES
from plylab.store.play.experiments import experiment_id_of
from tests.support import leaks
from tests.support.lab import agent, experiment, write_toml
from tests.support.provider_server import Status, default_script

KEY, TOKEN = "made/up+Kq72mXv0R=", "Zq81hfk20dmXw"
# What is left of the key however it is spelt.
PLANTED = ("Kq72mXv0R", TOKEN)


def echo(seen):
    said = f"{KEY} {quote(KEY, safe='')} /{seen.flavour}/v1"
    if seen.number == 4:
        return Status(503, f"Busy: {said}")
    if seen.number == 8:
        return Status(401, f"No: {said}")
    if seen.number == 2:
        return f"I will not move, {said}"
    escaped = json.dumps(said)[1:-1].replace("/", "\\/")
    reply = default_script(seen)
    for word in ("Develop", "sound", "active", "undefended"):
        reply = reply.replace(word, f"{word} {escaped}")
    return reply


async def test_no_key_or_token_is_stored_or_shown_and_the_record_replays(
    cli, server, pool, database_url, tmp_path, monkeypatch
):
    server.key, server.script = KEY, echo
    learner = agent("a", "pipeline", memory=True, lessons="result")
    data = experiment(server, learner, agent("b"), pairs=2, max_plies=2, concurrency=1)
    data["providers"]["local"] |= {"base_url": server.url_as(TOKEN), "api_key_env": "GATE"}
    write_toml(tmp_path / "pilot.toml", data)

    paused = cli("run", "pilot.toml", env={"GATE": KEY})
    while_paused = await leaks.tables(pool) | await leaks.pages(database_url, pool)
    assert (paused.returncode, "No: <secret> <secret> /<secret>/v1" in paused.stderr) == (3, True)
    assert leaks.holding(while_paused, *PLANTED) == []

    assert cli("resume", "pilot").returncode == 0
    worker = cli.start("worker", env={"GATE": KEY})
    log = ""
    while "pilot is finished" not in log:
        line = worker.stderr.readline()
        assert line, log
        log += line
    worker.terminate()
    log += worker.communicate()[1]

    # From here on it is another shell, which has neither the key nor the address.
    elsewhere = {"PLYLAB_HOME": tmp_path / "elsewhere"}
    shown = {"run": paused.stdout + paused.stderr, "worker": log}
    done = cli("export", "pilot", "-o", "pilot.zip", env=elsewhere)
    assert done.returncode == 0, done.stderr
    secrets._secrets = ()
    copy = await import_archive(pool, tmp_path / "pilot.zip", "copy", "the archive")
    original = await experiment_id_of(pool, "pilot")
    for experiment_id in (original, copy.experiment_id):
        found = await replay(pool, experiment_id)
        assert (found.games, found.games_unfinished, found.mismatches) == (4, 0, [])
    monkeypatch.setenv("PLYLAB_DATABASE_URL", database_url)
    for path, table in [("games.pgn", "games"), *((f"{name}.csv", name) for name in TABLES)]:
        await asyncio.to_thread(export.command, "pilot", table=table, output=tmp_path / path)
        shown[path] = (tmp_path / path).read_text()
    stored = await leaks.tables(pool)
    shown |= leaks.members(tmp_path / "pilot.zip") | await leaks.pages(database_url, pool)

    assert leaks.holding(stored, *PLANTED) == leaks.holding(shown, *PLANTED) == []
    assert {"transcripts", "lessons", "calls", "versions", "notices", "turns"} <= set(
        leaks.holding(stored, "<secret>")
    )
    masked = leaks.holding(shown, "<secret>", "&lt;secret&gt;")
    assert {"games.pgn", "calls.csv"} <= set(masked)
    assert any(name.startswith("/") for name in masked)
    assert {seen.flavour for seen in server.seen} == {TOKEN}

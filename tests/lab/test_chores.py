"""A worker's housekeeping can fail without failing a run, and one bad item blocks no other."""

import asyncio

import pytest

from plylab.lab import worker
from plylab.store.play import transcripts, workers
from plylab.store.queries.sums import read_sums, sum_up_what_can_be
from plylab.store.server.chores import Failures
from tests.support.lab import agent, experiment, write_toml

MOVERS = agent("a", model="sim/novice"), agent("z", "random")
UNPACKED = "SELECT array_agg(id) FROM chess.games WHERE unpacked"


async def refuse(pool, write, when="true", errcode="data_exception"):
    """Make the database refuse a kind of write, such as "INSERT ON chess.transcripts"."""
    each = "STATEMENT" if when == "true" else "ROW"
    await pool.execute(
        f"""
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE 'refused' USING errcode = '{errcode}'; END $$;
        CREATE TRIGGER refuse BEFORE {write} FOR EACH {each} WHEN ({when})
        EXECUTE FUNCTION refuse()
        """
    )


async def test_a_game_that_cannot_be_packed_fails_neither_its_run_nor_the_next(pool, cli, tmp_path):
    await refuse(pool, "INSERT ON chess.transcripts", "NEW.game_id = 1")

    for name in ("first", "second"):
        file = write_toml(tmp_path / "file.toml", experiment(None, *MOVERS, name=name))
        done = cli("run", file)

        assert done.returncode == 0, done.stderr
        assert name in done.stdout
        assert done.stderr.count("Could not compress the texts of game 1") == 1
        assert "Traceback" not in done.stderr
    assert await pool.fetchval(UNPACKED) == [1]
    assert cli("replay", "first").returncode == 0


@pytest.mark.parametrize("errcode", ["program_limit_exceeded", "disk_full", "query_canceled"])
async def test_a_game_that_cannot_be_packed_rests_and_is_packed_later(lab, caplog, errcode):
    await refuse(lab.pool, "INSERT ON chess.transcripts", "NEW.game_id = 2", errcode)
    await lab.run(experiment(None, *MOVERS, pairs=3))
    assert await lab.pool.fetchval(UNPACKED) == [2]
    failures = Failures()
    await transcripts.pack_finished_games(lab.pool, failures)
    await lab.pool.execute("DROP FUNCTION refuse CASCADE")

    await transcripts.pack_finished_games(lab.pool, failures)
    assert await lab.pool.fetchval(UNPACKED) == [2]
    await transcripts.pack_finished_games(lab.pool, Failures())
    assert await lab.pool.fetchval(UNPACKED) is None


@pytest.mark.parametrize(
    "write",
    [
        "INSERT ON chess.measure_sums",
        "INSERT ON chess.call_sums",
        "INSERT ON chess.notices",
        "INSERT ON chess.webhook",
        "UPDATE ON chess.notices",
        "DELETE ON chess.events",
    ],
)
async def test_a_chore_that_always_fails_stops_nothing_else(lab, monkeypatch, caplog, write):
    monkeypatch.setenv("PLYLAB_WEBHOOK_URL", "not an address")
    monkeypatch.setattr("plylab.lab.webhook.LAST_WAITS_S", ())
    monkeypatch.setattr(workers, "HEARTBEAT_S", 0.02)
    monkeypatch.setattr(worker, "PRUNE_EVERY_S", 0.02)
    await refuse(lab.pool, write)
    experiment_id = await lab.submit(experiment(None, *MOVERS))

    async with lab.working():
        await lab.until("SELECT state = 'finished' FROM chess.progress")
        await lab.until("SELECT count(*) = 2 FROM chess.transcripts")
        while "Could not" not in caplog.text:
            await asyncio.sleep(0.02)
    report = await lab.work(experiment_id)

    assert (report.state, report.games_finished) == ("finished", 2)
    for table in {"chess.measure_sums", "chess.call_sums"} - set(write.split()):
        assert await lab.pool.fetchval(f"SELECT count(*) FROM {table}")


async def test_a_game_that_cannot_be_summed_is_left_and_the_others_are_summed(lab, caplog):
    await lab.run(experiment(None, *MOVERS, pairs=2))
    before = await read_sums(lab.pool, 1)
    await lab.pool.execute(
        """
        TRUNCATE chess.summed_games, chess.measure_sums;
        INSERT INTO chess.unsummed_games SELECT id, experiment_id FROM chess.games;
        ALTER FUNCTION chess.measures_of RENAME TO sound_measures_of;
        CREATE FUNCTION chess.measures_of(game bigint) RETURNS jsonb LANGUAGE sql STABLE
        AS 'SELECT chess.sound_measures_of(game + 0 / (game - 3))'
        """
    )
    failures = Failures()

    for _ in range(2):
        await sum_up_what_can_be(lab.pool, failures)

    assert await lab.pool.fetchval("SELECT array_agg(game_id) FROM chess.unsummed_games") == [3]
    assert caplog.text.count("Could not sum game 3") == 1
    await lab.pool.execute(
        "DROP FUNCTION chess.measures_of;"
        "ALTER FUNCTION chess.sound_measures_of RENAME TO measures_of"
    )
    assert await read_sums(lab.pool, 1) == before

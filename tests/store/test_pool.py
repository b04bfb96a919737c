"""Telling an outage of the database from any other error of the system."""

import pytest

from plylab.core.errors import Paused
from plylab.store.server.pool import is_outage, open_pool


async def test_a_missing_server_is_an_outage_and_a_missing_file_is_not(tmp_path):
    async with open_pool(f"postgresql:///nothing?host={tmp_path}") as pool:
        with pytest.raises(OSError) as server:
            await pool.execute("SELECT")
        with pytest.raises(OSError) as file:
            (tmp_path / "missing").read_text()

    assert is_outage(server.value)
    assert not is_outage(file.value)


async def test_a_statement_that_goes_unanswered_is_an_outage(pool):
    with pytest.raises(TimeoutError) as silence:
        await pool.execute("SELECT pg_sleep(60)", timeout=0.05)

    assert is_outage(silence.value)
    assert not is_outage(TimeoutError())


async def test_only_the_databases_errors_are_blamed_on_it(tmp_path):
    nowhere = f"postgresql:///nothing?host={tmp_path}"
    with pytest.raises(Paused, match="Lost the database"):
        async with open_pool(nowhere) as pool:
            await pool.execute("SELECT")
    with pytest.raises(ConnectionResetError):
        async with open_pool(nowhere):
            raise ConnectionResetError

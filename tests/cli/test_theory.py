"""`plylab theory`."""

import asyncio

import pytest
from typer.testing import CliRunner

from plylab.cli.theory import command
from plylab.core.errors import BadInput
from tests.support import rows


def test_notes_are_imported_once_listed_and_removed(tmp_path, database_url, monkeypatch):
    monkeypatch.setenv("PLYLAB_DATABASE_URL", database_url)
    path = tmp_path / "club.pgn"

    def theory(*arguments):
        return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).output

    path.write_text("1. e4 { Good. } e5 { Open")
    with pytest.raises(BadInput, match="never closes"):
        theory("import", path)
    path.write_text("1. e4 e5 *")
    with pytest.raises(BadInput, match="no usable note"):
        theory("import", path)

    path.write_text("1. e4 { Good. } e5 { Also good. } 2. Ke3 { \x1b[2J } *")
    first = theory("import", path, "--licence", "[red]CC0")
    assert "'Ke3' is not legal" in first and "\x1b" not in first
    assert first.endswith("club.pgn: 2 notes added, 0 already there, 1 skipped.\n")
    assert "0 notes added, 2 already there" in theory("import", path, "--name", "again")
    shipped, mine = theory("list").splitlines()
    assert "model-written" in shipped and mine == "club.pgn: 2 notes ([red]CC0)"

    assert theory("remove", "club.pgn") == "club.pgn: 2 notes removed.\n"
    path.write_bytes("1. d4 { Спокойно. } *".encode("cp1251"))
    assert "club.pgn as cp1251." in theory("import", path, "--encoding", "windows-1251")
    theory("remove", "club.pgn")
    for name, cause in [("club.pgn", "no collection"), ("shipped", "cannot be removed")]:
        with pytest.raises(BadInput, match=cause):
            theory("remove", name)


async def test_notes_do_not_change_under_an_experiment_that_reads_them(
    tmp_path, pool, database_url, monkeypatch
):
    monkeypatch.setenv("PLYLAB_DATABASE_URL", database_url)
    for name in ("e4", "d4"):
        (tmp_path / name).write_text(f"1. {name} {{ Good. }} *")

    async def theory(*arguments):
        return await asyncio.to_thread(CliRunner().invoke, command, list(map(str, arguments)))

    experiment = await rows.add_experiment(pool)
    reader = await rows.add_agent(pool, experiment, "reader", spec={"tools": ["theory"]})
    game = await rows.add_game(pool, experiment, reader, reader)
    assert (await theory("import", tmp_path / "e4")).exit_code == 0
    await pool.execute("UPDATE chess.games SET started_at = now() WHERE id = $1", game)

    for change in (("import", tmp_path / "d4"), ("remove", "e4")):
        assert "agents of 'pilot' read them" in str((await theory(*change)).exception)
    assert await pool.fetchval("SELECT array_agg(collection) FROM chess.theory_notes") == ["e4"]
    await pool.execute("UPDATE chess.games SET status = 'finished', result = '1-0'")
    assert (await theory("remove", "e4")).exit_code == 0

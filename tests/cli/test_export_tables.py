import csv
import io
import json
import sys

import pandas as pd
import pytest

import plylab
from plylab.cli.export import Format, command
from plylab.core.errors import BadInput
from plylab.exchange.export_tables import write_table
from plylab.store.exchange.table_rows import Column, Table
from tests.support.rows import add_agent, add_experiment, add_game

TABLE = Table("t", "", (Column("text", "text", "", ""), Column("cp", "integer", "", "")), None)


def written(form, *rows):
    out = io.BytesIO()
    write_table(TABLE, [list(rows)], form, out)
    return out.getvalue().decode()


async def test_every_format_holds_the_frames_games(cli, pool, database_url, tmp_path):
    experiment = await add_experiment(pool)
    a, b = [await add_agent(pool, experiment, name) for name in ("=1+1", "棋")]
    await add_game(pool, experiment, a, b, "0-1", moves="f3 e5 g4 Qh4#")
    await add_game(pool, experiment, b, a, moves="e4")

    parquet = cli("export", "pilot", "--format", "parquet", encoding=None)
    jsonl = cli("export", "pilot", "--format", "jsonl")
    cli("export", "pilot", "--table", "moves", "--unfinished", "-o", "moves.csv")

    games = plylab.connect(database_url).games("pilot")
    assert pd.read_parquet(io.BytesIO(parquet.stdout)).astype(games.dtypes).equals(games)
    game = json.loads(jsonl.stdout)
    assert list(game) == list(games)
    assert (game["white"], game["pair"], game["moves"]) == ("=1+1", None, "f3 e5 g4 Qh4#")
    assert "1 unfinished game;" in jsonl.stderr
    assert pd.read_csv(tmp_path / "moves.csv").agent.tolist() == ["'=1+1", "棋"] * 2 + ["棋"]


@pytest.mark.parametrize("text", ["=A1", "+1", "-1", "@SUM(A1)", "\t1", "\r1", " =A1", "'=A1"])
def test_text_never_becomes_a_formula_and_a_number_stays_one(text):
    assert written("csv", (text, -35)) == f'text,cp\n"\'{text}",-35\n'


def test_awkward_text_stays_in_its_cell_and_on_its_line():
    text = 'a "b",\nc\x1b\x85\u2028'

    [_, row] = csv.reader(io.StringIO(written("csv", (text, None))))
    [line] = written("jsonl", (text, None)).splitlines()

    assert row == ['a "b",\nc\\x1b\\x85\\u2028', ""]
    assert json.loads(line) == {"text": text, "cp": None}


def test_only_parquet_needs_the_extra(monkeypatch):
    for module in ("pandas", "pyarrow"):
        monkeypatch.setitem(sys.modules, module, None)

    assert written("csv", ("a", 1)) and written("jsonl", ("a", 1))
    with pytest.raises(BadInput, match="pip install"):
        written("parquet", ("a", 1))


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"table": "plies"}, "Choose from games, moves"),
        ({"table": "moves"}, "PGN holds only games"),
        ({"table": "calls", "form": Format.CSV, "gates": True}, "always whole"),
        ({"counted": True, "unfinished": True}, "never counted"),
    ],
)
def test_an_option_without_effect_is_refused(options, hint):
    with pytest.raises(BadInput, match=hint):
        command("pilot", **options)

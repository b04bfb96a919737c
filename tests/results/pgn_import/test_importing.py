import gzip
import io
import zipfile

import pytest

from plylab.core.errors import BadInput
from plylab.exchange.export import export_pgn
from plylab.exchange.pgn_import import importing
from plylab.results.findings import load_findings
from plylab.results.report import load_report
from plylab.store.queries.results import find_experiment
from tests.results.pgn_import.test_games import MATE, SHUFFLED, pgn
from tests.support.chess_files import outside_file
from tests.support.rows import add_agent, add_experiment, add_game

COUNTS = {
    "basic": (1, 130),
    "square_bracket_in_header": (1, 130),
    "comment_before_moves": (1, 139),
    "variations": (1, 108),
    "non_ascii": (1, 20),
    "no_moves": (1, 0),
    "no_result": (1, 0),
    "Morphy_UTF8": (211, 13_835),
    "cct131": (3, 274),
    "0005": (1, 41),
    "barnes-horton": (1, 72),
    "odds": (32, 2_433),
    "uci-moves": (1, 113),
    "cutechess-fischerrandom": (4, 396),
    "sinqcup21": (45, 3_757),
}


@pytest.fixture
def load(pool, tmp_path):
    async def load(data, name="games"):
        path = tmp_path / "games.pgn"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return await importing.import_pgn(pool, path, name, label="games.pgn")

    return load


async def exported(pool, name):
    out = io.BytesIO()
    await export_pgn(pool, await find_experiment(pool, name), out)
    return out.getvalue().decode()


async def test_public_files_give_their_known_counts_and_table(pool):
    for name, counts in COUNTS.items():
        await importing.import_pgn(pool, outside_file(f"pgn/{name}.pgn"), name)
        stored = await pool.fetchrow(
            "SELECT count(DISTINCT g.id), count(m.ply) FROM chess.games g"
            " LEFT JOIN chess.moves m ON m.game_id = g.id WHERE experiment_id = $1",
            await find_experiment(pool, name),
        )
        assert tuple(stored) == counts, name
    with pytest.raises(importing.NothingToImport) as refusal:
        await importing.import_pgn(pool, outside_file("pgn/black2move.pgn"), "illegal")

    assert "move 1... 'O-O-O' is not legal" in refusal.value.summary.text()
    report = await load_report(pool, await find_experiment(pool, "sinqcup21"))
    assert {s.agent.split(",")[0]: s.score.points for s in report.standings} == {
        "Vachier-Lagrave": 6,
        **dict.fromkeys(["Caruana", "Dominguez Perez", "So"], 5.5),
        "Rapport": 4.5,
        **dict.fromkeys(["Shankland", "Xiong", "Mamedyarov"], 4),
        "Svidler": 3.5,
        "Swiercz": 2.5,
    }
    assert await pool.fetchval("SELECT count(*) FROM chess.events") == 0


async def test_a_game_is_added_once_however_the_file_is_saved(load, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_GAMES", 2)
    game = pgn(White="Zoë")
    text = game * 3
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.pgn", text)

    assert (await load(text)).imported == 3
    for data in (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("latin-1"),
        text.encode("utf-16"),
        gzip.compress(text.encode()),
        packed.getvalue(),
    ):
        again = await load(data)
        assert (again.imported, again.already_there) == (0, 3)
    assert (await load(text + game + pgn(Round="2"))).imported == 2
    assert (await load(text, "other")).imported == 3


async def test_unrated_games_are_named_and_exported_and_broken_ones_only_named(load, pool):
    passing = "rnbqkbnr/ppp2ppp/8/3Pp3/8/8/PPPP1PPP/RNBQKBNR w KQkq e6"
    summary = await load(
        pgn("1. e4 e5 2. Ka1 Nc6 1-0")
        + pgn("1. dxe6 1-0", FEN=passing)
        + pgn(Black="A") * 7
        + pgn("1-0", White="\x1b[2J")
        + pgn("1. e4 *", Result="*")
        + pgn(Variant="Chess960", FEN=SHUFFLED)
        + pgn(Variant="Crazyhouse")
    )

    text, export = summary.text(), await exported(pool, "games")
    assert text.startswith("Read 13 games: 11 imported, 0 already there, 2 skipped.")
    assert "games.pgn, line 5: A - B: move 2. 'Ka1' is not legal" in text
    for part in ("against itself: 7", "and 2 more", "no moves: 1", "no result: 1", "Crazyhouse"):
        assert part in text
    assert "\x1b" not in text
    assert export.count("[Event ") == 11
    assert f'[FEN "{passing} 0 1"]' in export
    findings = await load_findings(pool, await find_experiment(pool, "games"))
    assert sum(standing.score.games for standing in findings.report.standings) == 2


async def test_our_own_export_comes_back_the_same(load, pool):
    played = await add_experiment(pool)
    a, b = [
        await add_agent(pool, played, name, model="sim/novice", simulated=True)
        for name in ('a "b" \\', "NN")
    ]
    await add_game(pool, played, a, b, "0-1", moves="f3:opening e5 g4:fallback Qh4#", pair=4)
    await add_game(pool, played, b, a, "0-1", termination="forfeit", detail="no move", pair=4)
    await add_game(pool, played, a, b, "1/2-1/2", moves="e4", pair=7, round=2)
    await add_game(pool, played, a, b, "1/2-1/2", moves="d4", phase="train", repeat=2)

    await load(await exported(pool, "pilot"))

    copy = await find_experiment(pool, "games")
    before, after = [(await load_report(pool, e)).to_json() for e in (played, copy)]
    unknown = {"cost_usd": None, "unmetered_agents": 1}
    assert after == before | unknown | {
        "name": "games",
        "unmetered_agents": 2,
        "standings": [standing | unknown for standing in before["standings"]],
    }
    games = (
        "SELECT round, pair, phase, repeat, result, termination, detail, fen, counted"
        " FROM chess.games WHERE experiment_id = $1 ORDER BY number"
    )
    assert await pool.fetch(games, copy) == await pool.fetch(games, played)
    assert (await load(await exported(pool, "games"))).imported == 0
    await load((await exported(pool, "pilot")).replace('"pilot"', '"second"'))
    assert [row["pair"] for row in await pool.fetch(games, copy)][4:] == [8, 8, 9, None]


async def standings(pool, name="games"):
    report = await load_report(pool, await find_experiment(pool, name))
    return {standing.agent: standing for standing in report.standings}


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1251", "Север"), ("cp1250", "Dvořák"), ("utf-16-le", "北")]
)
async def test_the_encoding_can_be_given_and_is_named(pool, tmp_path, encoding, name):
    path = tmp_path / "games.pgn"
    path.write_bytes(pgn(White=name).encode(encoding))

    summary = await importing.import_pgn(pool, path, "games", encoding=encoding)

    assert set(await standings(pool)) == {name, "B"}
    assert f"games.pgn as {encoding}." in summary.text()


async def test_a_detected_encoding_is_named_unless_it_is_utf_8(load):
    text = pgn(White="Réti")

    assert "--encoding" not in (await load(text.encode("utf-8-sig"))).text()
    assert "Read games.pgn as cp1252." in (await load(text.encode("cp1252"))).text()
    assert "Read games.pgn as utf-16." in (await load(text.encode("utf-16"))).text()


async def test_forfeits_count_and_survive_an_export(load, pool):
    await load(
        pgn("1. e4 e5 2. Nf3 1-0", Termination="forfeit_illegal_move")
        + pgn("1. d4 d5 2. d1d5 {White makes an illegal move: d1d5} 0-1", Result="0-1")
        + pgn("{White disconnects} 0-1", Result="0-1")
        + pgn("1. c4 1-0", Termination="Time forfeit")
        + pgn("1. c4 1-0", Termination="A won by resignation", Round="2")
    )
    await load(await exported(pool, "games"), "copy")

    for name in ("games", "copy"):
        table = await standings(pool, name)
        assert {a: (s.score.losses, s.forfeits) for a, s in table.items()} == {
            "A": (2, 2),
            "B": (3, 2),
        }
    assert (await load(await exported(pool, "games"))).imported == 0


async def test_two_models_under_one_name_are_two_players(load, pool):
    first = await load(
        pgn(WhiteModel="small")
        + pgn(White_model="large")
        + pgn(Black="A", WhiteModel="large", BlackModel="small")
        + pgn(Black="A", WhiteModel="large", BlackModel="large")
    )
    await load(pgn(WhiteModel="large", Round="2") + pgn(WhiteModel="huge") + pgn(WhiteModel="?"))

    table = await standings(pool)
    assert {a: (s.model, s.score.wins, s.score.losses) for a, s in table.items()} == {
        "A": ("small", 2, 1),
        "A (large)": ("large", 3, 0),
        "A (huge)": ("huge", 1, 0),
        "B": (None, 0, 5),
    }
    assert "same name: A (large)." in first.text()


async def test_a_refused_import_stores_nothing(load, pool, monkeypatch):
    await add_experiment(pool, "pilot")
    await load(pgn())
    monkeypatch.setattr(importing, "MAX_PLAYERS", 3)
    monkeypatch.setattr(importing, "MAX_BYTES", 1000)

    for data, name, cause in [
        (pgn(), "pilot", "Give another --name"),
        (pgn(), "a/b", "--name needs"),
        ("", "new", "no PGN game"),
        ("name,score\nA,1\n", "new", "no PGN game"),
        (pgn() * 100, "new", "1 kB of text"),
        (pgn(White="C", Black="D"), "games", "more than 3 players"),
    ]:
        with pytest.raises(BadInput, match=cause):
            await load(data, name)

    for table, rows in {"experiments": 2, "agents": 2, "games": 1}.items():
        assert await pool.fetchval(f"SELECT count(*) FROM chess.{table}") == rows


@pytest.mark.stockfish
def test_the_command_reads_a_pipe_and_grades_what_is_standard_chess(cli):
    games = pgn(f"{MATE} 0-1", Result="0-1") + pgn("1. e4 -- 1-0") + pgn(FEN=SHUFFLED)

    done = cli("import", "-", "--name", "club", "--grade", input=games)
    empty = cli("import", "-", "--name", "club", input="")

    assert done.returncode == 0, done.stderr
    assert "standard input, line 7: A - B" in done.stdout
    assert "1 of 3 finished games are graded" in done.stdout
    assert (empty.returncode, empty.stdout) == (2, "")
    assert "standard input holds no PGN game" in empty.stderr


async def test_an_own_players_engine_advice_survives_an_import(load, pool):
    tags = {"Site": "Plylab", "White": "x", "Black": "y", "Result": "1-0"}
    tags |= {"WhitePlayer": "mine:p", "WhiteEngineAssisted": "true", "BlackPlayer": "random"}
    await load("".join(f'[{name} "{value}"]\n' for name, value in tags.items()) + "\n1. e4 1-0\n")

    text = await exported(pool, "games")

    assert '[WhiteEngineAssisted "true"]' in text
    assert await pool.fetchval("SELECT name FROM chess.agents WHERE spec ? 'sees_engine'") == "x"

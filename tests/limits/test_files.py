"""Files and pipes past their limits, given to the real program under a cap on memory."""

import json
import os
import signal
import subprocess
import zipfile

import psycopg
import pytest

from plylab.exchange.archive.file import FOLDER, MANIFEST
from tests.support.capped import CAPPED, capped_python, gzip_of_a_gigabyte, zip_of_a_gigabyte

AGENTS = '[[agents]]\nname = "a"\nplayer = "random"\n[[agents]]\nname = "b"\nplayer = "random"\n'
IMPORT = ("import", "file", "--name", "x")


def endless(path):
    path.symlink_to("/dev/zero")


def huge(path):
    with path.open("wb") as file:
        file.truncate(10**10)


def holding(make):
    return lambda path: path.write_bytes(make())


def doubling():
    return b"A0=xx\n" + "".join(f"A{n + 1}=${{A{n}}}${{A{n}}}\n" for n in range(60)).encode()


def nothing_is_stored(database_url):
    with psycopg.connect(database_url) as conn:
        tables = ("experiments", "games", "slices", "theory_notes")
        return not any(conn.execute(f"TABLE chess.{table}").fetchall() for table in tables)


@pytest.mark.parametrize(
    ("command", "name", "write", "said"),
    [
        (("submit", "file"), "file", endless, "over 1 MB"),
        (("submit", "book.toml"), "file", holding(gzip_of_a_gigabyte), "more than 32 MB"),
        (("status",), ".env", endless, "over 1 MB"),
        (("status",), ".env", holding(doubling), "over 1 MB"),
        (IMPORT, "file", holding(lambda: zip_of_a_gigabyte("a.pgn")), "more than 200 MB"),
        (("memory", "import", "file"), "file", endless, "over 200 MB"),
        (("theory", "import", "file"), "file", huge, "more than 200 MB"),
        (("db", "restore", "file"), "file", huge, "is not a backup"),
    ],
)
def test_a_command_refuses_a_file_past_its_limit(cli, database_url, command, name, write, said):
    write(cli.folder / name)
    (cli.folder / "book.toml").write_text(f'name = "x"\nopenings = "file"\n{AGENTS}')
    if command[0] == "db":
        del cli.env["PLYLAB_DATABASE_URL"]

    done = cli(*command, **CAPPED)

    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert nothing_is_stored(database_url)


def test_import_refuses_an_endless_pipe(cli, database_url):
    with open("/dev/zero", "rb") as zeros:  # noqa: PTH123
        done = cli("import", "-", "--name", "x", stdin=zeros, **CAPPED)

    assert done.returncode == 2
    assert "more than 200 MB" in done.stderr
    assert nothing_is_stored(database_url)


READ_EACH = """
import sys
from pathlib import Path
from plylab.book.openings import read_book
from plylab.book.theory.files import read_notes
from plylab.core.errors import BadInput
from plylab.experiment.file import read_experiment
from plylab.memory.slice_file import read_slice_file
from plylab.exchange.archive.file import open_archive

def read_archive(path):
    with open_archive(path, "it") as archive:
        list(archive.batches("games"))

readers = {
    ".pgn": read_book,
    ".toml": lambda path: read_experiment(str(path)),
    ".json": read_slice_file,
    ".xml": lambda path: print(list(read_notes(path))),
    ".zip": read_archive,
}
for path in map(Path, sys.argv[1:]):
    try:
        readers[path.suffix](path)
    except (BadInput, ValueError) as error:
        print(error)
"""


def archive_with(path, row):
    tables = {"games": {"rows": 1, "columns": {}}}
    manifest = {"version": 1, "written_by": "", "name": "x", "simulated": False, "tables": tables}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.writestr(MANIFEST, json.dumps(manifest))
        packed.writestr(f"{FOLDER}games.jsonl", row)
    return path.read_bytes()


def test_small_files_that_would_take_gigabytes_or_hours_are_refused(tmp_path):
    page = b"<page><title>Chess Opening Theory/1. e4</title><revision><text>%b</text></revision>"
    files = {
        "line.pgn": (b"e4 " * 10**6, "a line over 2 MB"),
        # Counted before the first, which is no position, is read.
        "positions.pgn": (b"8/8/8/8\n" * 250_001, "more than 250,000 openings"),
        "false size.pgn": (zip_of_a_gigabyte("a.pgn", claims=1000), "damaged"),
        "bzip2.pgn": (zip_of_a_gigabyte("a.pgn", claims=1000, method=12), "Deflate"),
        "many files.pgn": (zip_of_a_gigabyte("a", listed=200_000), "list of files is over 8 MB"),
        "key.toml": (b"a." * 400_000 + b"a = 1", "over 20 parts"),
        "lists.json": (b"[" + b"[]," * 10**7, "250,000 lessons"),
        "text.xml": (b"<mediawiki>\n" + (b"x" * 999 + b"\n") * 6000, "over 5,000,000 characters"),
        "deep.xml": (b"<mediawiki>\n" + b"<a>\n" * 10**6, "no MediaWiki export"),
        "tags.xml": (b"<mediawiki>%b</page></mediawiki>" % page % (b"&lt;a " * 30_000), "open at"),
        "manifest.zip": (zip_of_a_gigabyte(MANIFEST), "over 1 MB"),
        "row.zip": (archive_with(tmp_path / "a", b" " * 2**26), "row 1 is over 32 MiB"),
        "lists.zip": (archive_with(tmp_path / "a", b"[" + b"[]," * 10**7), "1,000,000 values"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)

    said = capped_python(READ_EACH, *(tmp_path / name for name in files), env=os.environ)

    for line, (_, expected) in zip(said, files.values(), strict=True):
        assert expected in line


def test_uci_answers_after_a_line_larger_than_its_memory(cli):
    (cli.folder / "x.toml").write_text(f'name = "x"\n{AGENTS}')
    script = r"printf 'position '; head -c 600000000 /dev/zero; printf '\ngo\n'"
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE) as source:
        done = cli("uci", "x.toml", "--agent", "a", stdin=source.stdout, **CAPPED)

    assert done.returncode == 0
    assert "over 100,000 characters" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("bestmove")


def test_uci_reads_endless_commands_no_faster_than_it_answers(cli):
    (cli.folder / "x.toml").write_text(f'name = "x"\n{AGENTS}')
    commands = cli.folder / "commands"
    commands.write_text("go\n" * 10**6)
    with commands.open("rb") as source:
        engine = cli.start("uci", "x.toml", "--agent", "a", stdin=source, **CAPPED)
        next(line for line in engine.stdout if line.startswith("bestmove"))
        taken = os.lseek(source.fileno(), 0, os.SEEK_CUR)
    engine.send_signal(signal.SIGTERM)
    engine.communicate(timeout=60)

    assert engine.returncode == 0
    assert taken < 200_000

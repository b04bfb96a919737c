"""Slices as wholes: files, hashes and freezing."""

import hashlib
import json

import asyncpg
import chess
import pytest

from plylab.core.errors import BadInput
from plylab.core.lessons import Lesson
from plylab.memory.slice_file import SliceFile, content_hash, read_slice_file, written
from plylab.store.learning import slices
from tests.support.lab import agent, experiment

LESSONS = [
    Lesson("opponent", "Zoë trades [bold]early[/].", "Zoë"),
    Lesson("position", "Make room.", "z", 1, chess.STARTING_FEN, None, "back rank", True),
]
FILE = written(SliceFile("kept", LESSONS)).decode()


def test_the_hash_is_of_the_documented_rows():
    rows = b'["opponent","a","z",null,null,null,false]\n'

    assert content_hash([Lesson("opponent", "a", "z", id=7)]) == hashlib.sha256(rows).hexdigest()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (path := tmp_path / "slice.json").write_text(FILE, encoding, newline="\r\n")

    assert content_hash(read_slice_file(path).lessons) == content_hash(LESSONS)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("Make room", "Make space", "do not match its hash"),
        ("Make room", "x" * 501, "lesson 2: text: .* 500"),
        ("Make room.", " ", "lesson 2: text: must not be empty"),
        ("RNBQKBNR", "RNBQ1BNR", "lesson 2: fen: each side needs one king"),
        ("/8/8/8/8/", "/8/", "lesson 2: fen"),
        ('"ply": 1', '"ply": 1, "ply": 2', "twice"),
        ('"ply"', '"plies"', "lesson 2: plies"),
        ('"version": 1', '"version": 2', "Upgrade"),
        ("  ]\n}", "", "is not JSON"),
        (FILE, "[" * 100_000, "not a memory slice"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused_with_the_fault(tmp_path, old, new, said):
    (path := tmp_path / "slice.json").write_text(FILE.replace(old, new), "utf-8")

    with pytest.raises(BadInput, match=said):
        read_slice_file(path)


async def test_a_learned_slice_keeps_its_hash_through_a_file_and_is_never_overwritten(lab, cli):
    learner = agent("a", "pipeline", model="sim/novice", memory=True, lessons="result")
    await lab.run(experiment(None, learner, agent("z", "random"), max_plies=30))

    frozen = cli("memory", "freeze", "pilot/a")
    cli("memory", "export", "pilot/a", "-o", "a.json")
    again = cli("memory", "import", "a.json")
    cli("memory", "import", "a.json", "--name", "copy")

    copy = await slices.find_slice(lab.pool, "copy")
    lessons = await slices.lessons_of(lab.pool, copy.id)
    assert copy.frozen and copy.simulated and lessons
    assert json.loads((lab.folder / "a.json").read_bytes())["hash"] == frozen.stdout.strip()
    assert content_hash(lessons) == frozen.stdout.strip()
    assert again.returncode == 2 and "already a memory slice" in again.stderr
    assert lessons[-1].text in cli("memory", "show", "copy").stdout


async def test_the_database_refuses_every_write_to_a_frozen_slice(pool):
    await slices.add_slice(pool, "kept", LESSONS, frozen=True, simulated=False)

    for write in (
        "INSERT INTO chess.lessons (slice_id, about, text, opponent)"
        " SELECT slice_id, about, text, opponent FROM chess.lessons",
        "UPDATE chess.lessons SET text = 'x'",
        "DELETE FROM chess.lessons",
        "UPDATE chess.slices SET frozen_at = NULL",
    ):
        with pytest.raises(asyncpg.ObjectNotInPrerequisiteStateError, match="frozen"):
            await pool.execute(write)


async def test_a_slice_that_is_still_being_learned_is_not_frozen(lab):
    learner = agent("a", "pipeline", model="sim/novice", memory=True, lessons="result")
    await lab.submit(experiment(None, learner, agent("z", "random")))

    with pytest.raises(BadInput, match="still has lessons to add"):
        await slices.freeze(lab.pool, await slices.find_slice(lab.pool, "pilot/a"))
    assert not await slices.is_frozen(lab.pool, "pilot/a")


def test_decomposed_accents_do_not_change_the_hash(tmp_path):
    (path := tmp_path / "slice.json").write_text(FILE.replace("ë", "e\u0308"), "utf-8")

    assert content_hash(read_slice_file(path).lessons) == content_hash(LESSONS)

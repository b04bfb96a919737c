import pytest

from plylab.book import files
from plylab.book.files import text_files
from plylab.core.errors import BadInput
from plylab.core.pgn.reader import read_games
from tests.support.chess_files import outside_file


def test_a_large_real_book_streams_every_line_whole():
    path = outside_file("books/8moves_v3.pgn.zip")

    plies = [
        len(game.moves)
        for file in text_files(path, max_bytes=10**8)
        for game in read_games(file.lines)
    ]

    assert plies == [16] * 34_700


def read(path, **options):
    return [line for file in text_files(path, max_bytes=10**8, **options) for line in file.lines]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("shift", range(4))
def test_an_accent_is_read_wherever_in_a_large_file_it_stands(tmp_path, encoding, shift):
    lines = ["1. e4 e5 *     "] * 8191 + ["x" * (13 + shift) + "é’s game", "Grünfeld"]
    path = tmp_path / "games.pgn"
    path.write_bytes("\r".join(lines).encode(encoding))

    assert read(path) == lines


@pytest.mark.parametrize(
    ("data", "encoding", "said"),
    [
        ('[White "Север"]\n[Black "Юг"]'.encode("cp1251"), None, "not text in .* --encoding"),
        (b"a\nR\xe9ti", "utf-8", "line 2: this is not utf-8 text"),
        ("ab".encode("utf-16")[:-1], "utf-16", "cut short"),
        (b"abcd", "utf-16", "not utf-16 text"),
        ("1. e4".encode("utf-16-le"), None, "without a byte-order mark"),
        (b"a", "klingon", "'klingon' is not an encoding"),
        (b"a", "base64", "'base64' is not an encoding"),
    ],
)
def test_text_that_cannot_be_read_is_refused_with_the_fix(tmp_path, data, encoding, said):
    path = tmp_path / "games.pgn"
    path.write_bytes(data)

    with pytest.raises(BadInput, match=said):
        read(path, encoding=encoding)


def test_a_line_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 100_000)
    path = tmp_path / "games.pgn"
    path.write_text("e4 " * 50_000)

    with pytest.raises(BadInput, match="has a line over"):
        [list(file.lines) for file in text_files(path, max_bytes=10**8)]

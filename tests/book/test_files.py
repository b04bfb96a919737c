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


def test_a_line_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_BYTES", 100_000)
    path = tmp_path / "games.pgn"
    path.write_text("e4 " * 50_000)

    with pytest.raises(BadInput, match="has a line over"):
        [list(file.lines) for file in text_files(path, max_bytes=10**8)]

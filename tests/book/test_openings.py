import bz2
import gzip
import io
import zipfile

import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plylab.book import openings
from plylab.book.openings import MAX_BOOK_BYTES, Opening, read_book
from plylab.core.errors import BadInput
from tests.support.chess_files import outside_file, random_games

START = chess.STARTING_FEN
ENDGAME = "4k3/7p/8/8/8/5N2/8/1N2K3 w - -"
EN_PASSANT = "rnbqkbnr/ppp2ppp/8/3Pp3/8/8/PPPP1PPP/RNBQKBNR w KQkq e6"
PGN = f'[Event "Réti"]\n\n1. Nf3 d5 *\n\n[FEN "{ENDGAME} 4 61"]\n\n61. Nc3 *\n'
EPD = f'# Endings\n{ENDGAME} hmvc 4; fmvn 61; id "Réti";\n\n{START}\n'


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    """Read a book from a file whose name says nothing of its format."""
    path = tmp_path_factory.mktemp("books") / "my book"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_book(path))

    return read


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("latin-1"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: zipped({"book.txt": text}),
        lambda text: zipped({"b/a.PGN": text, "__MACOSX/b/._a.PGN": "\0", "README": "Hello"}),
    ],
    ids=["clean", "crlf", "bom", "latin-1", "utf-16", "gzip", "zip", "mac-zip"],
)
def test_a_book_reads_the_same_however_it_was_saved(book, save):
    endgame = f"{ENDGAME} 4 61"

    assert book(save(PGN)) == [Opening(START, ("g1f3", "d7d5")), Opening(endgame, ("b1c3",))]
    assert book(save(EPD)) == [Opening(endgame, ()), Opening(START, ())]


@pytest.mark.parametrize("stray", ["\r", "\r\n", "\n"])
def test_a_line_break_in_a_tag_or_a_malformed_tag_leaves_the_opening(book, stray):
    fen = f"{ENDGAME} 4 61"

    assert (
        book(f'[FEN "{fen}{stray}"]\n[Annotator ]\n[Result "*"]\n\n*\n' * 2)
        == [Opening(fen, ())] * 2
    )


def test_a_zip_gives_all_its_books_in_name_order(book):
    assert book(zipped({"b.epd": EPD, "a.pgn": PGN})) == book(PGN) + book(EPD)


def test_the_first_illegal_move_is_named_with_its_file_and_line(book):
    with pytest.raises(BadInput, match=r"my book, line 2: move 2\. 'Ka1' is not legal"):
        book("1. d4 d5\n1. e4 e5 2. Ka1 Nc6\n1. a5")


def test_en_passant_is_kept(book):
    (position,) = book(EN_PASSANT)

    assert position.start_fen == f"{EN_PASSANT} 0 1"
    assert book(f'[FEN "{EN_PASSANT}"]\n1. dxe6') == [Opening(position.start_fen, ("d5e6",))]


@pytest.mark.parametrize(
    "counters",
    [
        "4 61",
        "4 61;",
        "hmvc 4; fmvn 61;",
        '4 61 c0 "; hmvc 9; x";',
        "bm Nc3;fmvn 61;hmvc 4",
        "\t4\t61 ",
    ],
)
def test_counters_read_the_same_in_every_spelling(book, counters):
    assert book(f"{ENDGAME} {counters}") == [Opening(f"{ENDGAME} 4 61", ())]


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        ("", "no openings"),
        ("% nothing\n\n", "no openings"),
        ("Dear reader", "line 1: .*'Dear' is not a move"),
        ("1. e4 -- 2. d4", "null move"),
        ("1. f3 e5\n2. g4 Qh4#", r"line 2: .*over after 'Qh4' \(checkmate"),
        ("1. Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1 Ng8", "threefold repetition"),
        ('[Variant "Chess960"]\n1. e4', "variant 'Chess960'"),
        ('[Variant "Atomic"]\n1. e4', "variant 'Atomic'"),
        ('1. e4 *\n[Event "cut off"]', "line 2: .*no moves"),
        ('[FEN "junk"]\n1. e4', "not a position"),
        (f"{START}\n7k/5Q2/6K1/8/8/8/8/8 b - -", "line 2: .*stalemate"),
        ("7k/8/6K1/8/8/8/8/8 b - -", "insufficient material"),
        (f"{ENDGAME} 100 90", "fifty moves"),
        ("8/8/8/8/8/8/8/R3K3 w - -", "a king is missing"),
        ("4k3/8/8/8/8/8/4R3/4K3 w - -", "just moved is in check"),
        ("bqnbrkrn/pppppppp/8/8/8/8/PPPPPPPP/BQNBRKRN w GEge -", "castling rights"),
        (START.replace(" w", "[] w"), "8 ranks"),
        (START.split()[0], "side to move"),
        (f"{ENDGAME} 4 6x", "whole numbers"),
        (f"{START} {START}", "second position"),
        (f"{START} moves e2e4", "use PGN"),
        (f"{START} 1. e4 e5", "use PGN"),
        (f"{START} e2e4", "use PGN"),
        (b"\x46\x3b\x96\x18\0\0\x03\x1c", "binary"),
        (bz2.compress(PGN.encode()), "bzip2"),
        (gzip.compress(PGN.encode(), mtime=0)[:-9], "damaged"),
        (zipped({"a.pgn": PGN})[:-30], "damaged"),
        (zipped({}), "no .pgn"),
        (zipped({"a.pgn": "1. e5"}), r"\('a.pgn'\), line 1"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_book_is_refused_with_the_cause(book, content, hint):
    with pytest.raises(BadInput, match=f"my book.*{hint}"):
        book(content)


def test_a_missing_book_or_a_folder_is_refused(tmp_path):
    with pytest.raises(BadInput, match="does not exist"):
        read_book(tmp_path / "book.pgn")
    with pytest.raises(BadInput, match="not a file"):
        read_book(tmp_path)


@pytest.mark.parametrize(
    "pack", [bytes, lambda data: gzip.compress(data, 1), lambda data: zipped({"a.pgn": data})]
)
def test_an_oversized_book_is_refused_before_its_first_line_is_read(book, pack):
    with pytest.raises(BadInput, match="more than 32 MB"):
        book(pack(b"junk *\n" + b"\n" * MAX_BOOK_BYTES))


def test_too_many_openings_are_refused_not_cut(book, monkeypatch):
    monkeypatch.setattr(openings, "MAX_OPENINGS", 2)

    assert len(book("e4\nd4")) == 2
    with pytest.raises(BadInput, match="more than 2 openings"):
        book("e4\nd4\nc4")


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(random_games(), min_size=1, max_size=3), st.randoms(use_true_random=True))
def test_lines_that_share_moves_come_back_whole_and_in_order(book, boards, random):
    lines = [b.move_stack[: random.randint(1, 14)] for b in boards for _ in range(3)]
    random.shuffle(lines)

    from_pgn = book("\n".join(chess.Board().variation_san(line) for line in lines))
    from_epd = book("\n".join(board.fen() for board in boards))

    assert from_pgn == [Opening(START, tuple(move.uci() for move in line)) for line in lines]
    assert from_epd == [Opening(board.fen(), ()) for board in boards]


@pytest.mark.parametrize(
    ("name", "count", "plies"),
    [
        ("noob_2moves.epd.zip", 7_314, 0),
        ("openings.epd", 100, 0),
        ("openings.pgn", 5, 16),
        ("black-to-move.epd", 1, 0),
    ],
)
def test_real_books_load_in_full(name, count, plies):
    read = read_book(outside_file(f"books/{name}"))

    assert [len(opening.moves) for opening in read] == [plies] * count

"""The shipped notes: their form, and every line by the rules and by Stockfish."""

import re

import pytest

from plylab.book.theory.notes import Note, shipped_by_position, shipped_notes
from plylab.engine.stockfish import Stockfish

# Shallow searches misjudge many sound moves, so a move that fails at one depth goes on to the
# next, and the last decides. They also invent losses, so only the last judges a marked move.
DEPTHS = (5, 9, 12)
# A move without a mark loses at most this much, and one marked ? at least that much.
MARGIN_CP = 100
MISTAKE_CP = 50
MATE_CP = 10_000

MOVE = r"(?:O-O(?:-O)?|[KQRBN]?[a-h]?[1-8]?x?[a-h][1-8](?:=[QRBN])?)[+#]?\??"
LINE = re.compile(rf"(\d+\.\.\.|\d+\. ){MOVE}(?: (?:\d+\. )?{MOVE})*")


def moves_of(note):
    """Each move of each line, with the board before it. Numbers and check marks must be right."""
    start = note.board()
    for line in LINE.finditer(note.text):
        board = start.copy(stack=False)
        for place, (number, word) in enumerate(re.findall(r"(?:(\d+\.+) ?)?(\S+)", line[0])):
            due = f"{board.fullmove_number}{'.' if board.turn else '...'}"
            assert number == (due if board.turn or not place else ""), (note.title, line[0])
            before = board.copy(stack=False)
            assert board.san_and_push(board.parse_san(word.rstrip("?"))) == word.rstrip("?")
            yield before, due + word, board.copy(stack=False)


async def faults(notes, engine):
    scores = {}

    async def white_cp(board, depth):
        if board.is_checkmate():
            return -MATE_CP if board.turn else MATE_CP
        if (key := (board.epd(), depth)) not in scores:
            [best] = await engine.search(board.fen(), depth, [])
            mate = best.mate and (MATE_CP if best.mate > 0 else -MATE_CP)
            scores[key] = mate or best.cp
        return scores[key]

    found = []
    for note in notes:
        for before, move, after in moves_of(note):
            for depth in DEPTHS[-1:] if move.endswith("?") else DEPTHS:
                fall = await white_cp(before, depth) - await white_cp(after, depth)
                loss = fall if before.turn else -fall
                if loss >= MISTAKE_CP if move.endswith("?") else loss <= MARGIN_CP:
                    break
            else:
                found.append(f"{note.title}: {move} loses {loss}")
    return found


@pytest.fixture
async def engine(stockfish):
    engines = Stockfish(stockfish, threads=1, hash_mb=1, size=1, idle=False)
    yield engines
    await engines.aclose()


def test_a_hundred_positions_have_a_labelled_note_with_lines():
    assert len(shipped_by_position()) == len(shipped_notes()) >= 100
    for note in shipped_notes():
        assert "model-written" in note.source
        assert 75 <= len(note.text.split()) <= 130, note.title
        assert len(LINE.findall(note.text)) >= 2, note.title
        # No move stands outside a numbered line, where nothing would check it.
        assert not re.search(r"[KQRBNx][a-h][1-8]|O-O", LINE.sub("", note.text)), note.title


def test_a_piece_said_to_be_on_a_square_is_there():
    names = {"pawn": 1, "knight": 2, "bishop": 3, "rook": 4, "queen": 5, "king": 6}
    wrong = [
        (note.title, name, file + rank)
        for note in shipped_notes()
        for name, file, rank in re.findall(rf"({'|'.join(names)}) on ([a-h])([1-8])", note.text)
        if note.board().piece_type_at("abcdefgh".index(file) + 8 * int(rank) - 8) != names[name]
    ]
    assert wrong == []


async def test_every_line_is_legal_and_as_good_or_bad_as_its_note_says(engine):
    found = await faults(shipped_notes(), engine)

    assert not found, "\n".join(found)


async def test_the_check_notices_an_unmarked_blunder_and_a_wrongly_marked_move(engine):
    note = Note("Bad", ("e4", "e5"), "Play 2. Ba6 Nxa6, and never 2. Nf3? Nc6.", "", "")

    found = await faults([note], engine)

    assert [fault.split()[1] for fault in found] == ["2.Ba6", "2.Nf3?"]

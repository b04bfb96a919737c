"""Read a position written as FEN or EPD."""

import re

import chess

from plylab.core.pgn.reader import PgnError, quoted

_STRING = re.compile(r'"[^"]*"')
_COUNTERS = re.compile(r"([-+]?\d[^\s;]*)(?:\s+([-+]?\d[^\s;]*))?")
_COUNTER_OPERATION = re.compile(r"(?:^|[;\s])(hmvc|fmvn)\s+([^\s;]+)")
# Moves after a position, or the check counters of a variant. `c0` to `c9` are EPD comments.
_NOT_AN_OPERATION = re.compile(
    r"moves\s|[+0-9]|O-O|(?:[KQRBN][a-h1-8]?x?|[a-h][1-8x])[a-h][1-8]|[abd-h][1-8]\b"
)
_PLACEMENT = re.compile(r"(?:[1-8KQRBNPkqrbnp]{1,8}/){7}[1-8KQRBNPkqrbnp]{1,8}")
_PROBLEMS = {
    chess.Status.MISSING_KING: "a king is missing",
    chess.Status.TOO_MANY_KINGS: "there are too many kings",
    chess.Status.PAWNS_ON_BACKRANK: "a pawn stands on the first or last rank",
    chess.Status.INVALID_CASTLING_RIGHTS: "the castling rights do not fit the kings and rooks",
    chess.Status.INVALID_EP_SQUARE: "no pawn has just passed the en passant square",
    chess.Status.OPPOSITE_CHECK: "the side that has just moved is in check",
    chess.Status.IMPOSSIBLE_CHECK: "no move could have given this check",
    chess.Status.TOO_MUCH_MATERIAL: "one side has too many pieces",
}


def read_position(
    text: str, line: int, *, chess960: bool = False, mend: bool = False
) -> chess.Board:
    """A valid position, or a PgnError for `line`.

    The counters may be written `4 61`, `4 61;` or `hmvc 4; fmvn 61;`, and default to `0 1`.
    Other EPD operations are ignored. `mend` recognises Chess960 by its castling rights, and drops
    castling and en passant rights that the position cannot have.
    """
    text = text.strip()
    try:
        board = chess.Board(_fen(text), chess960=chess960)
    except ValueError as error:
        cause = str(error).split(":")[0][:100]
        raise PgnError(
            line,
            f"{quoted(text)} is not a position ({cause}). Write one like {chess.STARTING_FEN}",
        ) from None
    if mend and board.status():
        _mend(board, text)
    if status := board.status():
        causes = [cause for flag, cause in _PROBLEMS.items() if status & flag]
        cause = "; ".join(causes) or "it belongs to another variant"
        raise PgnError(line, f"{quoted(text)} is not a legal position: {cause}. Correct it.")
    return board


def _mend(board: chess.Board, text: str) -> None:
    rights_name_files = bool(set(text.split()[2].lower()) & set("abcdefgh"))
    if not board.chess960 and (rights_name_files or _is_shuffled(board)):
        board.chess960 = bool(board.status() & chess.Status.INVALID_CASTLING_RIGHTS)
        board.chess960 &= not board.status() & chess.Status.INVALID_CASTLING_RIGHTS
    board.castling_rights = board.clean_castling_rights()
    if board.status() & chess.Status.INVALID_EP_SQUARE:
        board.ep_square = None


def _is_shuffled(board: chess.Board) -> bool:
    """Whether the back ranks come from a Chess960 start, and not from castling or a king's move."""
    if board.occupied.bit_count() < 32:
        return False
    usual = chess.BaseBoard()
    strays = board.knights & ~usual.knights | board.bishops & ~usual.bishops
    homes = ((chess.WHITE, chess.BB_RANK_1), (chess.BLACK, chess.BB_RANK_8))
    held = [(board.occupied_co[colour] & rank, rank) for colour, rank in homes]
    return all(men == rank or men & strays for men, rank in held)


def _fen(text: str) -> str:
    fields = _STRING.sub('""', text).replace(";", " ; ").replace("–", "-").split(None, 4)
    if len(fields) < 4:
        raise ValueError("it needs pieces, side to move, castling and en passant")
    if not _PLACEMENT.fullmatch(fields[0]):
        raise ValueError("the pieces must be 8 ranks of letters and digits")
    rest = fields[4] if len(fields) > 4 else ""
    if _PLACEMENT.search(rest):
        raise ValueError("a second position follows on the same line")
    counters = {"hmvc": "0", "fmvn": "1"}
    if written := _COUNTERS.match(rest):
        counters = {"hmvc": written[1], "fmvn": written[2] or "1"}
        rest = rest[written.end() :].lstrip()
    if _NOT_AN_OPERATION.match(rest):
        raise ValueError("only EPD operations may follow it; for moves use PGN with a FEN tag")
    counters.update(_COUNTER_OPERATION.findall(rest))
    if not all(re.fullmatch(r"[0-9]{1,4}", counter) for counter in counters.values()):
        raise ValueError("the move counters must be whole numbers below 10,000")
    return " ".join([*fields[:4], counters["hmvc"], counters["fmvn"]])

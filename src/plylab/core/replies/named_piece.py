"""Checking a move written as a square alone against the piece that the reply names elsewhere.

In algebraic notation "f3" is a pawn's move, but beside "piece: knight" it is not meant as one.
"""

import re
from collections.abc import Iterator

import chess

from plylab.core.rejection import Rejection
from plylab.core.replies import prose_cues as cues
from plylab.core.replies.notation import MOVE, read_match, undecorated
from plylab.core.replies.written_move import Reading, WrittenMove, judge

# Of a longer text, this much is read at each end.
_REACH = 1000

PIECE_KEY = (
    r"(?:(?:moving|moved|chosen|selected|my|chess)[ _-]?)?(?:piece|figure)"
    r"(?:[ _-]?(?:type|name|moved|used|to[ _-]?move))?|from(?:[ _-]?square)?|origin"
)
_FIELD = re.compile(
    rf"""(?:^|[<(|,;.]|<move|(?<=[1-8]) )[-•\d.) ]{{0,6}}(?:{PIECE_KEY})"""
    r"""(?: ?[:=>|]| -| —)\s{0,20}["']?(?P<value>[^\n<>",;.|()]{0,40})""",
    re.IGNORECASE | re.MULTILINE,
)
_PIECE_WORDS = ("king", "queen", "rook", "bishop", "knight", "horse", "pawn")
_NAME = rf"(?P<piece>{'|'.join(_PIECE_WORDS)})s?\b(?!'s|[ -](?:side|pawn))"
_OWN = (
    r"(?:(?:one of )?(?:my|our|the|a|this|that) )?"
    r"(?:(?:other|white|black|(?:king|queen)(?:'s|side)?|(?:light|dark)-squared?|[a-h][1-8]?)[ -])?"
)
_MOVES = r"mov(?:e|es|ing)|play(?:s|ing)?|us(?:e|es|ing)|choose|pick|select|go with|push\w{0,3}"
_BRINGS = (
    r"(?:(?:re)?develop|bring|put|plac|jump|retreat|reposition|rerout|activat|advanc|lift|swing"
    r"|centrali[sz]|deploy|get|tak|send|slid|hop|step)(?:e|e?s|t?ing)?(?: out| up| back)?"
    r"|development of|with|want|time for|(?:choice|pick|piece I \w+(?: \w+)?|piece to move) is"
)
_GOES = (
    r"(?:(?:will|should|must|now|is|needs|has)(?: to)?(?: be)? )?"
    r"(?:(?:move|jump|develop|come|hop|retreat|belong|head|land|step|advance|take|capture)"
    r"(?:s|e?d|ing)?|go(?:es|ing)?|moving|development|out|to|it is|the piece)\b"
)
_MOVER = (
    re.compile(rf"\b(?:(?P<plain>{_MOVES})|{_BRINGS}) {_OWN}{_NAME}", re.IGNORECASE),
    re.compile(
        rf"""(?:^[-•#"' ]*|\bI think ){_OWN}{_NAME}(?: on [a-h][1-8])?(?: {_GOES}|\W*$)""",
        re.IGNORECASE,
    ),
    re.compile(rf"\b(?:a|this) (?:\w+ )?{_NAME} (?:move|push|advance)\b", re.IGNORECASE),
    re.compile(rf"^\W*(?:the|my) piece is {_OWN}{_NAME}", re.IGNORECASE),
    re.compile(r"^ ?(?P<piece>[KQRBN]) ?$"),
)
_LANDED = re.compile(
    rf"\b{_NAME}(?: on| at|(?: \w+){{1,4}} from) (?P<square>[a-h][1-8]|there)\b", re.IGNORECASE
)
_FIRST_PERSON = re.compile(
    r"\bI(?:'ll|'m|'d)?(?: (?:will|would|am|shall|now|going|want|like|have|choose|decided?|to))* $"
    r"|^\W*$"
)
_SOME_DAY = re.compile(r"\b(?:if|unless|once|when|then|next|later|otherwise|before)\b", re.I)
_GOAL = re.compile(r"\b(?:to|with|via) [KQRBN]?x?([a-h][1-8])")
_CONDITION = re.compile(r"\b(?:if|after|once|when|then|next|later)\b", re.IGNORECASE)
_CLAUSE = re.compile(r"[,:()\[\]|<>=]| [-—] |\b(?:but|so(?= I(?:'ll| will)\b)|because)\b", re.I)
_SENTENCE = re.compile(r"[.!?;](?:\s|$)|\n")
# Words before a piece's move that make it one for later, or for someone else.
_NOT_NOW = re.compile(
    r"\b(?:can|could|may|might|would|allow\w*|lets?(?!')(?! me\b)|letting|enabl\w+|help\w*|free\w*"
    r"|open\w*|clear\w*|room|way|ready|aim\w*|before|stop\w*|prevent\w*|forc\w+|so|from|support\w*"
    r"|will then|consider\w*|already)\b",
    re.IGNORECASE,
)
_LATER = re.compile(r"\b(?:next|later|soon|afterwards?|eventually|would|can wait)\b", re.I)
_SQUARE = re.compile(r"[a-h][1-8]")
_LETTER = re.compile(r"(?:[wb](?=[KQRBNP]))?([KQRBNPkqrbnp])(?: ?[a-h][1-8])?")


def with_named_piece(
    board: chess.Board, verdict: Reading | Rejection, text: str
) -> Reading | Rejection:
    """The verdict, unless it names no piece and `text` says that another one moves.

    A field such as "piece: knight" decides which. A sentence only casts doubt.
    """
    if isinstance(verdict, Rejection) or not verdict.bare:
        return verdict
    if len(text) > 2 * _REACH:
        text = f"{text[:_REACH]}\n{text[-_REACH:]}"
    text, move = undecorated(text), verdict.move
    values = {field["value"].strip(" '") for field in _FIELD.finditer(text)}
    if values := {value for value in values if value.lower() not in ("", "none", "null")}:
        return _by_fields(board, verdict, values)
    named = set(_movers(board, move, text))
    if not named or board.piece_type_at(move.from_square) in named:
        return verdict
    return _which_piece(board, move)


def _by_fields(board: chess.Board, verdict: Reading, values: set[str]) -> Reading | Rejection:
    move = verdict.move
    square = chess.square_name(move.to_square)
    pieces, origins = set(), set()
    for value in values:
        if letter := _LETTER.fullmatch(value):
            pieces.add(_piece_type(letter[1]))
        elif names := re.findall(_NAME, value, re.IGNORECASE):
            pieces.add(_piece_type(names[-1]))
        elif not _SQUARE.fullmatch(value.lower()):
            return _which_piece(board, move)
        origins |= set(_SQUARE.findall(value.lower())) - {square}
    if len(pieces) > 1 or len(origins) > 1:
        return _which_piece(board, move)
    piece, origin = next(iter(pieces), None), next(iter(origins), "")
    mask = chess.BB_SQUARES[chess.parse_square(origin)] if origin else chess.BB_ALL
    same_piece = piece in (None, board.piece_type_at(move.from_square))
    if same_piece and mask & chess.BB_SQUARES[move.from_square]:
        return verdict
    written = f"{chess.piece_symbol(piece).upper() if piece else ''}{origin}{square}"
    return judge(board, WrittenMove(written, move.to_square, piece, mask, loose=True))


def _movers(board: chess.Board, move: chess.Move, text: str) -> Iterator[chess.PieceType | None]:
    """The kinds of piece that the text says are making this move."""
    square = chess.square_name(move.to_square)
    arrivals = board.generate_legal_moves(to_mask=chess.BB_SQUARES[move.to_square])
    able = {chess.square_name(m.from_square): board.piece_type_at(m.from_square) for m in arrivals}
    # A text that discusses the pawn's move beside the piece's knows one from the other.
    compares = len(re.findall(rf"(?<![\w-])(?<!to )(?<!on ){square}\b", text)) > 1
    for lead, clause in _clauses(text):
        folded = clause.casefold()
        has_piece = len(clause.strip()) == 1 or any(word in folded for word in _PIECE_WORDS)
        for said in filter(None, (each.search(clause) for each in _MOVER if has_piece)):
            before, after = clause[: said.start()], clause[said.end("piece") :]
            piece, goal = _piece_type(said["piece"]), _GOAL.search(after)
            # "I move my bishop" counts even if no bishop can get there.
            outright = said.groupdict().get("plain") and _FIRST_PERSON.search(before)
            if outright and "I" in outright[0] and not _SOME_DAY.search(lead + before):
                lead = before = ""
            fits = (outright or piece in able.values()) and (not goal or goal[1] == square)
            if (
                fits
                and _is_now(board, lead + before)
                and not _LATER.search(after.split(" to prepar")[0])
            ):
                yield piece
        for said in _LANDED.finditer(clause) if has_piece and not board.is_capture(move) else ():
            piece = _piece_type(said["piece"])
            fits = piece in able.values() and said["square"] in (square, "there")
            if fits and _is_now(board, lead + clause[: said.start()]) and not _LATER.search(clause):
                yield piece
        for origin in re.findall(rf"\b{square} from ([a-h][1-8])\b", clause):
            yield able.get(origin)
        for match in () if compares else MOVE.finditer(clause):
            before, after = clause[: match.start()], clause[match.end() :]
            opens = not before.strip() and cues.COMMENDS_AFTER.match(after)
            if (opens or cues.DECLARES.search(before)) and _is_now(board, lead + before):
                other = read_match(board, match)
                if isinstance(other, Rejection) or other.bare:
                    continue
                if other.move.to_square == move.to_square:
                    yield board.piece_type_at(other.move.from_square)


def _clauses(text: str) -> Iterator[tuple[str, str]]:
    """Each clause, after the start of its sentence if that sets a condition or a later time."""
    for sentence in _SENTENCE.split(text):
        for clause in _CLAUSE.split(sentence):
            lead = cues.PAST_SCENE.sub("", sentence[: sentence.find(clause)])
            yield lead if _CONDITION.search(lead) else "", clause


def _is_now(board: chess.Board, before: str) -> bool:
    if chess.COLOR_NAMES[not board.turn] in before.lower():
        return False
    return not any(cue.search(before) for cue in (cues.NEGATED, cues.ELSEWHERE, _NOT_NOW))


def _piece_type(name: str) -> chess.PieceType:
    names = chess.PIECE_SYMBOLS if len(name) == 1 else chess.PIECE_NAMES
    return names.index(name.lower().replace("horse", "knight"))


def _which_piece(board: chess.Board, move: chess.Move) -> Rejection:
    square = chess.square_name(move.to_square)
    name = chess.piece_name(board.piece_type_at(move.from_square) or chess.PAWN)
    reason = (
        f"a square alone moves the {name}, but you speak of another piece; "
        f"put that piece's letter first, or write {move.uci()} for the {name}"
    )
    return Rejection("ambiguous", reason, square)

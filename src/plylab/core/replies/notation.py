"""The ways to write one move: algebraic, coordinates, figurines and English words."""

import re
from dataclasses import replace

import chess

from plylab.core.rejection import Rejection
from plylab.core.replies.text import plain
from plylab.core.replies.written_move import Reading, WrittenMove, judge

_PIECE = "(?:king|queen|rook|bishop|knight|pawn)"
_SQUARE = "[a-h][1-8]"
_OWNER = r"(?:(?:the|my|a|an|your|his|her|their|its|that|white's|black's) )?"
_TAKES = r"(?:takes?|taking|(?:re)?captur(?:es?|ing))(?: back)?"
_SIDE = r"(?:king|queen)(?:'s)?[ -]?side|short|long"
_MOVER = rf"(?:(?:{_SQUARE}|[a-h])[ -])?{_PIECE}(?: (?:on |from |at )?{_SQUARE})?"
_SYMBOLS = (
    r"(?P<letter>[KQRBNP])?(?P<file>[a-h])?(?P<rank>[1-8])?"
    r"(?P<link>[x:-]|(?<=[1-8])(?: ?(?:-{1,2}>|→|=>) ?| to | takes )|(?<=[a-h][1-8]) x )?"
    rf"(?P<target>{_SQUARE})(?:(?: ?= ?|[/(])?(?P<promotion>[QRBNKP])(?![a-z0-9])\)?)?"
)
_CASTLE = r"(?P<zeros>[O0](?:-[O0]){1,2}|O - O(?: - O)?|OOO?)(?!-[O0]|-\Z)"
_CASTLE_WORDS = (
    rf"(?:(?:{_SIDE}) )?castl(?:es?|ing)(?:,? (?:on |to )?(?:the )?\(?(?:{_SIDE})\b\)?)?"
)
_WORDS = (
    rf"(?P<mover>{_MOVER})(?: moves| goes| back| out| over| up)?"
    rf"(?:(?: to | ?-> ?| ?→ ?|-| )(?P<to>{_SQUARE})"
    rf"| (?:{_TAKES}|x) (?={_OWNER}{_PIECE}|(?:on )?{_SQUARE})"
    rf"(?P<prey>{_OWNER}{_PIECE})?(?: ?(?:on |at )?(?P<on>{_SQUARE}))?)"
    rf"|{_TAKES} (?P<prey2>{_OWNER}{_PIECE} )?(?:on |at |the )?(?P<on2>{_SQUARE})"
    rf"(?:[ -]{_PIECE})?(?: with {_OWNER}(?P<taker>{_MOVER}))?"
)
# Chinese and Japanese put no spaces around a move; other letters make it part of a word.
_LETTER = r"[^\W\u3040-\u9fff\uac00-\ud7af]"
MOVE = re.compile(
    rf"(?<!{_LETTER})(?<![@=])(?a:{_CASTLE}|(?P<castles>{_CASTLE_WORDS})|{_WORDS}|{_SYMBOLS})"
    rf"(?P<sign>\+\+?|#)?(?: ?\(?e\.?p\b\.?\)?)?(?!{_LETTER})(?P<marks>!\??|\?!)?!?",
    re.IGNORECASE,
)
_TIDY = re.compile(r"([KQRBN])?([a-h])?([1-8])?(x)?([a-h][1-8])(?:=([QRBN]))?([+#])?")
_PROMOTES = re.compile(
    rf"promot\w{{1,4}}(?: (?:it|the pawn|my pawn))?(?: on {_SQUARE})?(?: (?:in)?to|:| ?=)? "
    r"(?:an? )?(queen|rook|bishop|knight|[QRBN]\b)|\b(queen|rook|bishop|knight) (?:under)?promot",
    re.IGNORECASE,
)
_UNSURE = re.compile(r"\b(?:not|no|or|if|than|instead|avoid\w*|would|stalemate\w*)\b|n't", re.I)
_FIGURINES = str.maketrans("♔♕♖♗♘♚♛♜♝♞", "KQRBNKQRBN", "♙♟")
# Cyrillic К is left alone: in Russian notation it is the knight, not the king.
_LOOK_ALIKES = str.maketrans("асехВОоΒΝΟ", "acexBOoBNO")
_MIXED = re.compile(r"\b[A-Za-zасехВΒΝ1-8-]{1,6}[1-8]|\b[OoОоΟ](?:-[OoОоΟ]){1,2}\b")
_PROMOTION_WORD = re.compile(r"(?<=[18]) ?= ?(?:knight|(?=queen|rook|bishop)(\w)\w+)", re.I)
_SPACED_CAPTURE = re.compile(
    r"(?<![\w'-])([KQRBN] ?[a-h1-8]|[KQRBN]?[a-h][1-8](?! x )|[a-hkqrnKQRBN])"
    r"(?: [xX] ?|[xX] )(?=[a-h][1-8])"
)
_SPACED_ORIGIN = re.compile(r"\b([QRBN]) ?([a-h]) (?=[a-h][1-8]\b)")
_SPACED_SQUARES = re.compile(
    r"(?m)((?:^|\d\. ?|(?i:move): )[KQRBN]?[a-h][1-8]) - (?=[a-h][1-8][+#]?\Z)"
)
_PUTS = re.compile(rf"\b(?:put|place) ({_OWNER}{_PIECE}) on ")
_LATEX = re.compile(r"\\(?:text|math)[a-z]{0,6}\{([^{}]{0,200})\}")
_MARKUP = re.compile(r"[*`$]+|\\[()\[\]]|\\(?=[#\"])|(?<![^\W_])_++|(?<!_)_++(?![^\W_])")


def undecorated(text: str) -> str:
    """The text without Markdown or LaTeX, and with its moves in ASCII letters."""
    text = _MARKUP.sub("", _LATEX.sub(r"\1", plain(text))).replace("\\times ", "x")
    text = re.sub(r"(?<=[1-8]) ?\\(?:to|rightarrow) ?", "-", text)
    if not text.isascii():
        text = re.sub(r"([♔-♟]) (?=x?[a-h][1-8])", r"\1", text)
        text = re.sub(r"[♔-♟](?=[KQRBN]|O-)", "", text).translate(_FIGURINES)
        text = _MIXED.sub(lambda word: word[0].translate(_LOOK_ALIKES), text)
        text = re.sub(r"(?<=[O0])—(?=[O0])", "-", text)
    text = _PROMOTION_WORD.sub(lambda word: "=" + (word[1] or "N"), text)
    text = re.sub(r"\b([b-h]) takes (?=[a-h][1-8])", r"\1x", text)
    text = re.sub(rf"(?i)\b({_PIECE}) \(({_SQUARE})\) to ", r"\1 on \2 to ", text)
    text = _PUTS.sub(r"move \1 to ", text)
    text = re.sub(r"\A([a-h][1-8]) (?:- )?([a-h][1-8])\Z", r"\1-\2", text)
    text = re.sub(r" {2,}", " ", text)
    text = _SPACED_CAPTURE.sub(lambda move: move[1].replace(" ", "") + "x", text)
    text = _SPACED_SQUARES.sub(r"\1-", _SPACED_ORIGIN.sub(r"\1\2", text))
    return re.sub(r"\b([KQRBN]) (?=[a-h][1-8])", r"\1", text)


def read_tidy(board: chess.Board, text: str) -> Reading | None:
    """The quick reading of plain algebraic notation; None leaves it to `read_match`."""
    match = _TIDY.fullmatch(text)
    if not match:
        return None
    written = _symbolic(text, *match.groups(""))
    verdict = judge(board, written)
    return verdict if isinstance(verdict, Reading) else None


def read_match(board: chess.Board, match: re.Match[str], context: str = "") -> Reading | Rejection:
    """Judge a match of `MOVE`. `context` may name the piece that a pawn promotes to."""
    if not match["target"]:
        return _judge_in_context(board, _worded(match), context)
    text = match[0]
    letter, file, rank, link, target, promotion, sign = (
        match[name] or ""
        for name in ("letter", "file", "rank", "link", "target", "promotion", "sign")
    )
    odd = letter.islower() or (file + target) != (file + target).lower() or link not in ("", "x")
    link, file, target = link.strip().lower(), file.lower(), target.lower()

    def read(letter: str, file: str) -> Reading | Rejection:
        written = _symbolic(text, letter, file, rank, link, target, promotion, sign[:1])
        return _judge_in_context(board, replace(written, loose=written.loose or odd), context)

    if letter not in ("b", "B") or file or (letter == "B" and match["target"].islower()):
        return read(letter, file)
    # "b" is a file and a bishop. Case decides, unless the whole move is in capitals.
    odd = odd if letter == "B" else link not in ("", "x")
    pawn = read("", "b")
    if rank or (letter == "b" and not _is_illegal(pawn)):
        return pawn
    odd = True
    bishop = read("B", "")
    if _is_illegal(bishop) or _is_illegal(pawn):
        return pawn if _is_illegal(bishop) else bishop
    return Rejection("ambiguous", "say which piece: b for the pawn, B for the bishop", text)


def _is_illegal(verdict: Reading | Rejection) -> bool:
    return isinstance(verdict, Rejection) and verdict.kind == "illegal"


def _judge_in_context(
    board: chess.Board, written: WrittenMove, context: str
) -> Reading | Rejection:
    verdict = judge(board, written)
    if isinstance(verdict, Rejection) and verdict.kind == "ambiguous" and not written.promotion:
        context = context[:2000]
        named = {_piece_type(first or second) for first, second in _PROMOTES.findall(context)}
        if len(named) == 1 and not _UNSURE.search(context):
            promoted = judge(board, replace(written, promotion=named.pop(), loose=True))
            return promoted if isinstance(promoted, Reading) else verdict
    return verdict


def _piece_type(word: str) -> chess.PieceType | None:
    word = word.lower()
    names = chess.PIECE_SYMBOLS if len(word) == 1 else chess.PIECE_NAMES
    return names.index(word) if word in names else None


def _mask(file: str, rank: str) -> chess.Bitboard:
    files = chess.BB_FILES[ord(file) - ord("a")] if file else chess.BB_ALL
    return files & (chess.BB_RANKS[int(rank) - 1] if rank else chess.BB_ALL)


def _symbolic(text: str, *parts: str) -> WrittenMove:
    letter, file, rank, link, target, promotion, sign = parts
    takes = link in ("x", ":", "takes")
    coordinates, bare = bool(file and rank), not (letter or file or rank or promotion)
    piece = _piece_type(letter) if letter else None if coordinates else chess.PAWN
    if piece == chess.PAWN and not file and not takes:
        file = target[0]
    return WrittenMove(
        text,
        chess.parse_square(target),
        piece,
        _mask(file, rank),
        _piece_type(promotion) if promotion else None,
        capture=None if coordinates and not takes else takes,
        sign=sign,
        bare=bare,
    )


def _worded(match: re.Match[str]) -> WrittenMove:
    text = match[0]
    if zeros := match["zeros"]:
        side = "O-O" if len(zeros.replace("-", "").replace(" ", "")) == 2 else "O-O-O"
        return WrittenMove(text, castle=side, sign=(match["sign"] or "")[:1], loose=zeros != side)
    if words := (match["castles"] or "").lower():
        long, short = "queen" in words or "long" in words, "king" in words or "short" in words
        side = "either" if long == short else "O-O-O" if long else "O-O"
        return WrittenMove(text, castle=side, loose=True)
    mover = (match["mover"] or match["taker"] or "").lower()
    piece = re.search(_PIECE, mover)
    origin = re.search(r"\b([a-h])([1-8])?\b", mover)
    victim = re.search(_PIECE, (match["prey"] or match["prey2"] or "").lower())
    target = (match["to"] or match["on"] or match["on2"] or "").lower()
    return WrittenMove(
        text,
        chess.parse_square(target) if target else None,
        _piece_type(piece[0]) if piece else None,
        _mask(*origin.groups("")) if origin else chess.BB_ALL,
        capture=None if match["to"] else True,
        victim=_piece_type(victim[0]) if victim else None,
        loose=True,
        bare=not mover,
    )

"""What one word of PGN movetext means."""

import re
from functools import lru_cache
from typing import Literal

Kind = Literal["move", "first", "number", "result"]

_PLAIN = str.maketrans(
    dict(zip("♔♕♖♗♘♚♛♜♝♞", "KQRBNKQRBN", strict=True))
    | dict.fromkeys("♙♟\ufe0e\ufe0f\u200b\u200e\u200f\u2060\ufeff", "")
    | dict.fromkeys("‐‑‒–—−", "-")
    | {"…": "...", "½": "1/2", "×": "x", "†": "+", "‡": "#"}
)
_RESULTS = {"1-0": "1-0", "0-1": "0-1", "1/2-1/2": "1/2-1/2", "1/2": "1/2-1/2", "*": "*"}
_NUMBER = re.compile(r"([0-9]{1,4})(\.+|\Z)|\.+")
_JUDGEMENT = r"(?:[!?‼⁇⁈⁉±∓⩲⩱∞□,]|\$[0-9]{1,3}|e\.p\.?|\+/?[-=]|[-=]/?\+)"
_ANNOTATION = re.compile(rf"{_JUDGEMENT}{{1,8}}|[=+#N]|ep|")
_MOVE = re.compile(
    r"(?:([O0o]-[O0o](?:-[O0o])?)|([KQRBN]?[a-h]?[1-8]?[-x]?[a-h][1-8](?:=?[QRBNqrbn])?))"
    rf"(?:ep)?(?:\+\+|[+#])?{_JUDGEMENT}{{0,8}}[+#]?"
)
MOVE_LIKE = re.compile(r"[KQRBN]?[a-h]?[1-8]?[-x]?[a-h][1-8]|O-O")
# Nothing longer is a move, and the cache must not keep a megabyte of junk.
LONGEST_WORD = 60


@lru_cache(maxsize=16_384)
def meaning(word: str) -> tuple[tuple[Kind, str], ...]:
    """The parts of a word such as `12.♘f3+!`; none if it only annotates.

    A move comes without check marks or annotations, in letters. Whatever is not understood
    comes as a move too, so that playing it fails and nothing is dropped unseen. `first` is
    White's move number 1, with which a game begins.
    """
    rest = word.translate(_PLAIN)
    parts: list[tuple[Kind, str]] = []
    if rest != "0000" and (number := _NUMBER.match(rest)):
        parts.append(("first" if number[0] in ("1", "1.") else "number", number[0]))
        rest = rest[number.end() :]
    if rest in _RESULTS:
        parts.append(("result", _RESULTS[rest]))
    elif move := _MOVE.fullmatch(rest):
        parts.append(("move", move[2] or move[1].upper().replace("0", "O")))
    elif not _ANNOTATION.fullmatch(rest):
        parts.append(("move", rest))
    return tuple(parts)

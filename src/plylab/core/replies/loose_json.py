"""Finding JSON in a reply, as models write it: misquoted, commented, cut off, amid prose.

One pass with no backtracking. Unlike a repairing parser, it keeps duplicate keys and marks a string
that was cut off, because "O-O" may be the start of "O-O-O".
"""

import json
import re
from dataclasses import dataclass
from typing import TypeAlias

Value: TypeAlias = "Fields | list[Value] | str | float | bool | None"

_MAX_DEPTH = 24
_KEY = r"""(?:"[^"\n]{1,40}"|'[^'\n]{1,40}'|[A-Za-z_][\w-]{0,40}) {0,3}[:=]"""
_START = re.compile(
    rf"\{{(?![a-hx27-]{{1,4}}[18] ?=)\s*+(?://[^\n]{{0,200}}+\s*+)?{_KEY}|\[\s*+(?:\{{\s*+{_KEY}|[\"'])"
)
_KEY_HERE = re.compile(_KEY)
_GAP = re.compile(r"(?:[\s,;]++|//[^\n]*+|#[^\n]*+|/\*.*?(?:\*/|\Z))*+", re.DOTALL)
_BARE = re.compile(r"[^,\]}\n]*")
_AFTER_FIELD = rf"\s*+(?:[,;]\s*+)?(?:[}}\]]|\Z|//|/\*|# |```|\.\.\.|[\"'][\w ]*+[\"']?\Z|{_KEY})"
_STRING_END = {
    (quote, in_list): re.compile(rf"\\.|(?P<end>{quote})(?={after})", re.DOTALL)
    for quote in "\"'"
    for in_list, after in ((False, _AFTER_FIELD), (True, r"\s*+(?:[,\]}]|\Z|//)"))
}
_ESCAPE = re.compile(r"""(?:\\u[0-9a-fA-F]{4})++|\\["\\/nt']""")
_WORDS: dict[str, Value] = {"null": None, "none": None, "true": True, "false": False}


class Cut(str):
    """A string whose end is missing."""


class Fields:
    """A JSON object: its pairs in order, with keys in lower case and stripped of separators."""

    __slots__ = ("_last", "keys", "pairs")

    def __init__(self, pairs: list[tuple[str, Value]]) -> None:
        self.keys = [key for key, _ in pairs]  # as written
        self.pairs = [
            (key.lower().replace("_", "").replace(" ", "").replace("-", ""), value)
            for key, value in pairs
        ]
        self._last = dict(self.pairs)

    def get(self, *keys: str) -> Value:
        """The last value of the first of `keys` that has one."""
        for key in keys:
            if (value := self._last.get(key)) is not None:
                return value
        return None

    def text(self, *keys: str) -> str:
        """Like `get`, but only strings count, and nothing is ""."""
        for key in keys:
            if isinstance(text := self._last.get(key), str):
                return text
        return ""


@dataclass(frozen=True, slots=True)
class Found:
    """An object or a list, and where it stands in the text."""

    value: Value
    start: int
    end: int


_DECODER = json.JSONDecoder(object_pairs_hook=Fields, strict=False)


def whole_json(text: str) -> Value:
    """The value of a text that is valid JSON from end to end, else None."""
    try:
        value: Value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    return value


def find_json(text: str) -> list[Found]:
    """Every outermost object or list in the text."""
    if isinstance(whole := whole_json(text), Fields | list):
        return [Found(whole, 0, len(text))]
    found = []
    scanner = _Scanner(text)
    while start := _START.search(text, scanner.at):
        scanner.at = start.start()
        found.append(Found(scanner.value(0, in_list=False), start.start(), scanner.at))
    return found


def outside(text: str, found: list[Found]) -> str:
    """The text with each piece of JSON replaced by a line break."""
    starts = [0, *(piece.end for piece in found)]
    ends = [*(piece.start for piece in found), len(text)]
    return "\n".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def find_key(value: Value, keys: tuple[str, ...], depth: int = 0) -> Value:
    """The value of one of `keys`, at the top or inside wrappers such as a tool call."""
    if depth > 8:
        return None
    inner: list[Value] = []
    if isinstance(value, Fields):
        if (hit := value.get(*keys)) is not None:
            return hit
        inner = [item for _, item in value.pairs]
    elif isinstance(value, list):
        inner = value
    elif isinstance(value, str) and value.startswith("{"):
        inner = [piece.value for piece in find_json(value)]
    hits = (find_key(item, keys, depth + 1) for item in reversed(inner))
    return next((hit for hit in hits if hit is not None), None)


def _unescape(escape: re.Match[str]) -> str:
    return "'" if escape[0] == "\\'" else str(json.loads(f'"{escape[0]}"'))


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def value(self, depth: int, *, in_list: bool) -> Value:
        first = self._peek()
        if not first or depth > _MAX_DEPTH:
            self.at = len(self.text)
            return Cut()
        if first == "{":
            return self._fields(depth)
        if first == "[":
            return self._list(depth)
        if first in "\"'":
            return self._string(first, in_list)
        word = self._take(_BARE).strip()
        return Cut(word) if self.at == len(self.text) else _WORDS.get(word.lower(), word)

    def _take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.at)
        if not match:
            return ""
        self.at = match.end()
        return match[0]

    def _peek(self) -> str:
        self._take(_GAP)
        return self.text[self.at : self.at + 1]

    def _closed(self) -> bool:
        first = self._peek()
        if first in ("}", "]"):
            self.at += 1
        return first in ("}", "]", "") or self.text.startswith("```", self.at)

    def _fields(self, depth: int) -> Fields:
        self.at += 1
        pairs: list[tuple[str, Value]] = []
        while not self._closed():
            if key := self._take(_KEY_HERE):
                pairs.append((key[:-1].strip("\"' "), self.value(depth + 1, in_list=False)))
            else:
                self.value(depth + 1, in_list=True)
        return Fields(pairs)

    def _list(self, depth: int) -> list[Value]:
        self.at += 1
        items: list[Value] = []
        while not self._closed():
            items.append(self.value(depth + 1, in_list=True))
        if self.at == len(self.text) and not self.text.endswith(("]", "}")):
            items.append(Cut())
        return items

    def _string(self, quote: str, in_list: bool) -> str:
        start = self.at + 1
        for match in _STRING_END[quote, in_list].finditer(self.text, start):
            if match["end"]:
                self.at = match.end()
                return _ESCAPE.sub(_unescape, self.text[start : match.start()])
        self.at = len(self.text)
        return Cut(_ESCAPE.sub(_unescape, self.text[start:]))

"""Read PGN tags, also those that a program or a person wrote badly."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# A tag may be broken over this many lines.
_MOST_LINES = 100
_NAME = r"[\w+#=:-]+"
# A doubled bracket or a comma may follow a tag.
_AFTER = r"(?:\s*+[\],])*"
_TAG = re.compile(rf'\[\s*({_NAME})\s*"((?:[^"\\]++|\\.)*+)"\s*\]{_AFTER}')
# Many programs leave quotes and backslashes unescaped, and word processors curl the quotes.
_UNTIDY_TAG = re.compile(
    rf'\[\s*({_NAME})\s*["“”„]((?:(?!\[\s*{_NAME}\s*["“”„]).)*?)["“”]\s*\](?=\s*(?:\[|\Z))'
)
# A quote or the closing bracket is missing, or the name has spaces or dots.
_MALFORMED_TAG = re.compile(
    r'\[\s*+(?:([^\W\d][\w .+#=:/-]{0,60})(?=["“„][^\]])|([^\W\d][\w.+#/-]*+)[:=]?|(?=["\]]))'
    rf"([^\]]*+)(\]?){_AFTER}"
)
_QUOTES = "\"'“”„‘’` \t"
_ESCAPE = re.compile(r'\\(["\\])')
_OPENS_TAG = re.compile(r"\s*\[\s*[^\W\d]")
_CLOSES_TAG = re.compile(r'(?:["”]|\A)\s*+\]\s*+\Z')
_NO_BRACKET = re.compile(r'[A-Z]\w+ "[^"]*"\]\s*\Z')
_SPELLINGS = {
    name.lower(): name
    for name in ("Event", "Site", "Date", "Round", "White", "Black", "Result", "FEN", "Variant")
}


class Tag(NamedTuple):
    name: str  # empty for brackets that name nothing
    value: str
    end: int  # where to read on
    malformed: bool = False
    closed: bool = True

    @property
    def is_well_known(self) -> bool:
        return self.name.lower() in _SPELLINGS


def read_tag(line: str, at: int) -> Tag | None:
    """The tag that opens with the bracket at `at`, or None if nothing like a tag does."""
    if found := _TAG.match(line, at) or _UNTIDY_TAG.match(line, at):
        value = _ESCAPE.sub(r"\1", found[2]) if "\\" in found[2] else found[2]
        return Tag(_spelled(found[1]), value, found.end())
    if found := _MALFORMED_TAG.match(line, at):
        name = (found[1] or found[2] or "").rstrip(" :=").replace(" ", "")
        return Tag(_spelled(name), found[3].strip(_QUOTES), found.end(), True, bool(found[4]))
    return None


def whole_tags(lines: Iterable[str]) -> Iterator[str]:
    """The lines, with a tag that a line break or a carriage return cuts put on one line.

    Empty lines follow it, so that later lines keep their numbers.
    """
    held: list[str] = []
    for line in lines:
        if held and (_OPENS_TAG.match(line) or len(held) >= _MOST_LINES):
            yield from held
            held = []
        if held and (end := _CLOSES_TAG.search(line)):
            start = " ".join(filter(None, map(str.strip, [*held, line[: end.start()]])))
            yield start + end[0].strip()
            yield from [""] * len(held)
            held = []
        elif held or ("]" not in line and _OPENS_TAG.match(line)):
            held.append(line)
        else:
            yield f"[{line}" if _NO_BRACKET.match(line) else line
    yield from held


def _spelled(name: str) -> str:
    return _SPELLINGS.get(name.lower().rstrip(":="), name)

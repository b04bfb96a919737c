"""Read comments that hold braces of their own, such as a model's reply in JSON.

PGN ends a comment at the first `}`. Inner braces count here only where all of them pair up, and
by the standard such a text would have a `}` that closes nothing. So valid PGN reads as it should.
"""

import re
from collections.abc import Iterable, Iterator

_MOST_HELD_CHARACTERS = 500_000
_ONLY_SIMPLE_COMMENTS = re.compile(r"(?:[^{]*+\{[^{}]*+\})*+[^{]*+")
_TAG_LINE = re.compile(r'\s*\[\w+ ".*"\]\s*\Z')
_OUTSIDE_COMMENT = re.compile(r'\{|;.*|^[%#].*|^\[\w+ ".*"\]', re.MULTILINE)
_BRACE = re.compile(r"[{}]")


def flat_comments(lines: Iterable[str]) -> Iterator[str]:
    """The lines, with braces that are nested in a comment turned into parentheses."""
    held: list[str] = []
    depth = size = 0
    for line in lines:
        if held and (size > _MOST_HELD_CHARACTERS or _TAG_LINE.match(line)):
            yield from _flattened(held)
            held, depth, size = [], 0, 0
        if not held and ("{" not in line or _ONLY_SIMPLE_COMMENTS.fullmatch(line)):
            yield line
            continue
        held.append(line)
        size += len(line) + 1
        depth += line.count("{") - line.count("}")
        if depth <= 0:
            yield from _flattened(held)
            held, depth, size = [], 0, 0
    if held:
        yield from _flattened(held)


def _ends_a_remark(text: str, start: int, end: int) -> bool:
    """Whether the brace at `end` follows a finished comment and then a ` ;` on its own line."""
    before = text.rfind("}", start, end)
    return before >= 0 and " ;" in text[before:end].rpartition("\n")[2]


def _flattened(lines: list[str]) -> list[str]:
    text = "\n".join(lines)
    closes: dict[int, int] = {}
    opened: list[int] = []
    for brace in _BRACE.finditer(text):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            closes[opened.pop()] = brace.start()
    parts, copied, at = [], 0, 0
    while mark := _OUTSIDE_COMMENT.search(text, at):
        at = mark.end()
        if mark[0] == "{":
            end = closes.get(mark.start())
            if end is None or _ends_a_remark(text, at, end):
                end = text.find("}", at)
            if end < 0:
                break
            parts += [text[copied:at], text[at:end].replace("{", "(").replace("}", ")")]
            at = copied = end
    return "".join([*parts, text[copied:]]).split("\n")

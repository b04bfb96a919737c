"""Reading what a model writes for itself: a plan, or the lessons of a game."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from plylab.core.quoting import readable
from plylab.core.replies.loose_json import (
    Cut,
    Fields,
    Value,
    find_json,
    find_key,
    outside,
    whole_json,
)
from plylab.core.replies.placeholders import unless_placeholder
from plylab.core.replies.text import MAX_REPLY_CHARS, without_thoughts

About = Literal["opponent", "position"]

_PLAN_KEYS = ("plan", "strategicplan", "strategy", "strategicintent", "intent")
_TEXT_KEYS = ("text", "lesson", "content", "note", "insight", "advice", "description", "summary")
_GROUPS: dict[str, About] = {
    f"{about}{suffix}": about
    for about in ("opponent", "position")
    for suffix in ("", "s", "lessons")
}
_FENCE = re.compile(r"```\w{0,10}")
_BULLET = re.compile(r" {0,4}(?:[-*•]|\d{1,2}[.)]) +(.+)")
_PREFIX = re.compile(r"\W{0,3}(opponent|position)(?: \(ply (\d{1,4})\))?[*\])]{0,3}[:\]]\W*", re.I)


@dataclass(frozen=True, slots=True)
class WrittenLesson:
    """A lesson as the model wrote it. `ply` has not been checked against the game."""

    about: About
    text: str
    ply: int | None = None
    motif: str | None = None


def read_plan(reply: str) -> str:
    """The "plan" of the reply's JSON, else its prose outside think blocks.

    It is "" if the reply has none, or only a placeholder.
    """
    values, prose = _parts(reply)
    plans = [plan for value in reversed(values) if (plan := _words(find_key(value, _PLAN_KEYS)))]
    plans = plans or [prose.partition("<plan>")[2].partition("</plan>")[0] or prose]
    return next(filter(None, map(_said, plans)), "")


def read_lessons(reply: str) -> list[WrittenLesson]:
    """The lessons in order, each once. One that was cut off, or is a placeholder, is left out."""
    values, prose = _parts(reply)
    listed = [hit for value in values if (hit := find_key(value, ("lessons",))) is not None]
    lessons = _lessons(listed[-1] if listed else values, None, 0)
    if not values:
        about: About | None = None
        for line in prose.splitlines():
            if bullet := _BULLET.match(line):
                lessons += _lessons(bullet[1], about, 0)
            elif (prefix := _PREFIX.match(line)) and prefix.end() < len(line):
                lessons += _lessons(line, None, 0)
            elif line.strip():
                about = "opponent" if "opponent" in line.lower() and len(line) < 40 else None
    return list(dict.fromkeys(lessons))


def read_texts(reply: str, keys: Sequence[str]) -> dict[str, str]:
    """The texts that the reply's JSON has under these keys, line breaks kept.

    A placeholder is left out.
    """
    values, _ = _parts(reply)
    found = ((key, find_key(value, (key.replace("_", ""),))) for value in values for key in keys)
    return {
        key: text
        for key, text in found
        if isinstance(text, str) and not isinstance(text, Cut) and unless_placeholder(text) == text
    }


def _said(text: str) -> str:
    return unless_placeholder(readable(text))


def _parts(reply: str) -> tuple[list[Value], str]:
    """The pieces of JSON in a reply, and the prose around them."""
    if len(reply) > MAX_REPLY_CHARS:
        return [], ""
    whole = whole_json(reply)
    if isinstance(whole, Fields | list):
        return [whole], ""
    text = without_thoughts(whole if isinstance(whole, str) else reply)
    if "{“" in "".join(text.split()):
        text = text.replace("“", '"').replace("”", '"')
    found = find_json(text)
    return [piece.value for piece in found], _FENCE.sub("", outside(text, found))


def _words(value: Value, depth: int = 0) -> str:
    if isinstance(value, Fields):
        value = [item for _, item in value.pairs]
    if isinstance(value, list) and depth < 4:
        return " ".join(filter(None, (_words(item, depth + 1) for item in value)))
    return value.strip() if isinstance(value, str) else ""


def _lessons(value: Value, about: About | None, depth: int) -> list[WrittenLesson]:
    if depth > 6 or isinstance(value, Cut):
        return []
    if isinstance(value, list):
        return [lesson for item in value for lesson in _lessons(item, about, depth + 1)]
    if isinstance(value, str):
        ply = None
        if prefix := _PREFIX.match(value):
            about, ply, value = _about(prefix[1]), _ply(prefix[2]), value[prefix.end() :]
        text = _said(value)
        return [WrittenLesson(about or _about(text[:30]), text, ply)] if text else []
    if not isinstance(value, Fields):
        return []
    text = value.text(*_TEXT_KEYS)
    if not text:
        groups = [(_GROUPS[key], item) for key, item in value.pairs if key in _GROUPS]
        return [lesson for group, item in groups for lesson in _lessons(item, group, depth + 1)]
    if isinstance(text, Cut) or not _said(text):
        return []
    kind = value.text("about", "type", "kind", "category", "scope")
    motif = value.text("motif", "theme", "tag")
    return [
        WrittenLesson(
            _about(kind) if kind else about or "position",
            readable(text),
            _ply(value.get("ply")),
            None if isinstance(motif, Cut) else _said(motif) or None,
        )
    ]


def _about(words: str) -> About:
    return "opponent" if "opponent" in words.lower() else "position"


def _ply(value: Value) -> int | None:
    if isinstance(value, Cut | list):
        return None
    number = re.fullmatch(r"(\d{1,4})(?:\.0)?", str(value))
    return int(number[1]) if number else None

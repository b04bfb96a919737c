"""Keeping a model's words, and a user's names, as plain text wherever they go next."""

import re
import unicodedata

_LONGEST_NAME = 200
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_FEN_LABEL = re.compile(r"\bFEN\s*:")


def storable(text: str) -> str:
    """The text, with the characters that Postgres cannot hold replaced."""
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)


def readable(text: str) -> str:
    """The text trimmed and without control characters, fit to show. Lines and tabs stay."""
    return _CONTROLS.sub("", text).strip()


def plain_name(name: str) -> str:
    """The name trimmed, in one Unicode form. Raises ValueError if it cannot be a name."""
    name = unicodedata.normalize("NFC", name.strip())
    if len(name) > _LONGEST_NAME:
        raise ValueError(f"must be at most {_LONGEST_NAME} characters")
    if not name or any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in name):
        raise ValueError("must be some text on one line")
    return name


def unlabelled(text: str) -> str:
    """The text without the label `FEN:`, which in a request marks the one position asked about."""
    return _FEN_LABEL.sub("position", text) if "FEN" in text else text


def one_line(text: str, limit: int) -> str:
    """The text on one line of at most `limit` characters, fit to quote in a prompt.

    It cannot start a section of its own there, or label a second position as `FEN:`.
    """
    line = unlabelled(" ".join(_CONTROLS.sub(" ", text[: limit * 4]).split()))
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"

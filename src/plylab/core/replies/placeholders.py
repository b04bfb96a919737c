"""Recognising text that only copies a blank from a prompt's example, such as "..."."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_FIELD = (
    r"plan|strategy|reason(?:ing)?|rationale|explanation|lessons?|motif|remark|narration|prompt"
    r"|instructions|text|string|placeholder|todo|tbd|n/a"
)
_FILLER = r"your|my|the|a|is|insert|write|goes|here|json"
_BLANK = re.compile(
    rf"""(?:[\s.…⋯·_*`"'“”‘’<>\[\]{{}}():,\\–—-]|(?:{_FIELD}|{_FILLER})(?![a-z]))++""", re.I
)
# Tells a blank from a smiley, or from a few small words.
_SIGN = re.compile(rf"\.\s?\.|[…⋯]|__|{_FIELD}|\A[\s.–—-]+\Z", re.IGNORECASE)

_kept = ContextVar("placeholders_kept", default=False)


def is_placeholder(text: str) -> bool:
    """True for dots, or a field's own name as in "<your plan>", with nothing else."""
    return bool(_BLANK.fullmatch(text) and _SIGN.search(text))


def unless_placeholder(text: str) -> str:
    """The text, or "" if it is a placeholder."""
    return "" if is_placeholder(text) and not _kept.get() else text


@contextmanager
def placeholders_kept(keep: bool) -> Iterator[None]:
    """With `keep`, read placeholders as text, to replay a turn whose record holds one."""
    token = _kept.set(keep)
    try:
        yield
    finally:
        _kept.reset(token)

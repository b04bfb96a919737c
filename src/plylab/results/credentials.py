"""Keeping credentials out of an archive, which is made to be published.

The process's secrets are masked everywhere. Settings and errors also lose whatever is written like
a credential, such as the word after `--token` in an engine's command.
"""

import re
from typing import Any

from plylab.core.secrets import mask, without_tokens

REMOVED = "[removed]"

_WORD = r"(?:(?:api|access|secret|license)[-_ ]?key|[-_]key|token|secret|password|passwd)"
_NAME = re.compile(rf"{_WORD}$", re.IGNORECASE)
_URL = re.compile(r"(?<=://)(?:<secret>|[^\s\"'<>\\])+")
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"({_WORD}[\"']?[ \t]*[=:][ \t]*[\"'])[^\"'\n]+",
        rf"({_WORD}[ \t]*[=:][ \t]*)[^\s\"',&{{}}\[\]]+",
        rf"(--[\w-]{{0,40}}?(?:key|{_WORD})(?:[\"']\s*,\s*[\"']| +))[^\s\"']+",
        r"(\bBearer +)[\w.~+/=-]{8,}",
        r"()\b(?:sk-|pk-lf-|lip_|hf_|ghp_)[\w-]{16,}",
    )
]


def clean(value: Any, sensitive: bool) -> Any:
    """Return the JSON value without known secrets; if `sensitive`, without likely ones too."""
    if isinstance(value, str):
        return _without_credentials(mask(value)) if sensitive else mask(value)
    if isinstance(value, dict):
        return {
            key: _after(key, item, sensitive and isinstance(item, str | int))
            or clean(item, sensitive)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [
            _after(before, item, sensitive and str(before).startswith("-"))
            or clean(item, sensitive)
            for before, item in zip([None, *value], value, strict=False)
        ]
    return value


def _after(name: Any, item: Any, applies: bool) -> str | None:
    """Return the stand-in for the value of an option or flag whose name gives it away."""
    return REMOVED if applies and item and _NAME.search(str(name)) else None


def _without_credentials(text: str) -> str:
    text = _URL.sub(_plain_url, text)
    for pattern in _PATTERNS:
        text = pattern.sub(rf"\1{REMOVED}", text)
    return text


def _plain_url(found: re.Match[str]) -> str:
    address, *query = re.split(r"[?#]", found[0].rpartition("@")[2], maxsplit=1)
    return without_tokens(address) + (f"?{REMOVED}" if query else "")

"""Keeping credentials out of an archive."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import unquote

REMOVED = "[removed]"

# A shorter value could be a word in a game's record, which must stay as it is to replay.
_SHORTEST_IN_SETTINGS, _SHORTEST_ANYWHERE = 8, 16

_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|WEBHOOK_URL)$", re.IGNORECASE)
_WORD = r"(?:(?:api|access|secret|license)[-_ ]?key|[-_]key|token|secret|password|passwd)"
_NAME = re.compile(rf"{_WORD}$", re.IGNORECASE)
_URL = re.compile(r"(?<=://)[^\s\"'<>\\]+")
_URL_PASSWORD = re.compile(r"://[^/@:\s]*:([^\s]+)@")
_IN_A_PATH = re.compile(r"(?<=/)(?=[\w:-]*\d)[\w:-]{20,}")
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


def _plain_url(found: re.Match[str]) -> str:
    address, *query = re.split(r"[?#]", found[0].rpartition("@")[2], maxsplit=1)
    return _IN_A_PATH.sub(REMOVED, address) + (f"?{REMOVED}" if query else "")


class Scrubber:
    """Knows the secrets among these variables, and in those named by `key_variables`."""

    def __init__(self, env: Mapping[str, str], key_variables: Iterable[str] = ()) -> None:
        named = set(key_variables)
        known = {v.strip() for k, v in env.items() if k in named or _VARIABLE.search(k)}
        for value in env.values():
            for password in _URL_PASSWORD.findall(value):
                known |= {password, unquote(password)}
        self._known = sorted(
            (secret for secret in known if len(secret) >= _SHORTEST_IN_SETTINGS),
            key=len,
            reverse=True,
        )

    def clean(self, value: Any, sensitive: bool) -> Any:
        """The JSON value without known secrets; if `sensitive`, without likely ones too."""
        if isinstance(value, str):
            return self._text(value, sensitive)
        if isinstance(value, dict):
            return {
                key: self._after(key, item, sensitive and isinstance(item, str | int))
                or self.clean(item, sensitive)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [
                self._after(before, item, sensitive and str(before).startswith("-"))
                or self.clean(item, sensitive)
                for before, item in zip([None, *value], value, strict=False)
            ]
        return value

    @staticmethod
    def _after(name: Any, item: Any, applies: bool) -> str | None:
        """What stands in for the value of an option or flag whose name gives it away."""
        return REMOVED if applies and item and _NAME.search(str(name)) else None

    def _text(self, text: str, sensitive: bool) -> str:
        for secret in self._known:
            if sensitive or len(secret) >= _SHORTEST_ANYWHERE:
                text = text.replace(secret, REMOVED)
        if sensitive:
            text = _URL.sub(_plain_url, text)
            for pattern in _PATTERNS:
                text = pattern.sub(rf"\1{REMOVED}", text)
        return text

"""What a game's tags say, as the programs and archives that write PGN spell it."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime

from plylab.store.exchange.imports import ImportedPlayer

Tags = Mapping[str, str]

_NOBODY = re.compile(r"[?,.\s-]*|n\.? ?n\.?,?|anonymous|unknown", re.IGNORECASE)
_RESULT_MARKS = str.maketrans(dict.fromkeys("‐‑‒–—−:", "-") | {"½": "1/2", " ": ""})
_DRAWS = ("1/2-1/2", "1/2", "0.5-0.5", "0,5-0,5", "=-=")
_RESULTS = {"1-0": "1-0", "0-1": "0-1"} | dict.fromkeys(_DRAWS, "1/2-1/2")
_DATE = re.compile(r"([12][0-9]{3})[./-]([0-9]{1,2})[./-]([0-9]{1,2})")
_TIME = re.compile(r"([0-9]{2}):([0-9]{2}):([0-9]{2})")
# Tags that say which model or engine plays under a name, after the colour, in any spelling.
_MODEL_TAGS = ("model", "modelname", "modelid", "llm", "engine", "modelversion", "version")
_NO_MODEL = re.compile(r"[?\s-]*|none|null|n/a|unknown", re.IGNORECASE)
_NOT_A_LETTER = re.compile(r"[^a-z]")
MAX_NAME = 200


def tidy(value: str) -> str:
    return unicodedata.normalize("NFC", value).strip()


def is_ours(tags: Tags) -> bool:
    """Whether Plylab played the game, so that its own tags mean what its export means by them."""
    return tags.get("Site") == "Plylab" and "WhitePlayer" in tags


def player(tags: Tags, colour: str) -> ImportedPlayer:
    """`colour` is White or Black."""
    name = tidy(tags.get(colour, "")) or "?"
    simulated = tags.get(f"{colour}Simulated", "").lower() == "true"
    if not is_ours(tags):
        return ImportedPlayer(name, "imported", _model(tags, colour), simulated)
    if "Gate" in tags:
        name = name.removesuffix(f" (generation {tags.get(f'{colour}Generation')})")
    kind = tags.get(f"{colour}Player") or "imported"
    assisted = tags.get(f"{colour}EngineAssisted", "").lower() == "true"
    return ImportedPlayer(name, kind, tags.get(f"{colour}Model"), simulated, assisted)


def _model(tags: Tags, colour: str) -> str | None:
    prefix = colour.lower()
    given = {
        _NOT_A_LETTER.sub("", name.lower()).replace(prefix, "", 1): tidy(value)
        for name, value in tags.items()
        if prefix in name.lower() and not _NO_MODEL.fullmatch(value)
    }
    return " ".join(given[name] for name in _MODEL_TAGS if name in given)[:MAX_NAME] or None


def is_nobody(name: str) -> bool:
    """Whether the name stands for any unknown player."""
    return bool(_NOBODY.fullmatch(name))


def tagged_result(tags: Tags) -> str | None:
    return _RESULTS.get(tags.get("Result", "").translate(_RESULT_MARKS))


def number(text: str) -> int | None:
    """A whole number that fits the database."""
    return int(text) if re.fullmatch(r"[0-9]{1,9}", text) else None


def played_at(tags: Tags) -> datetime | None:
    """None unless the day is known. Without a `UTCTime` it is midnight."""
    date = _DATE.match(tags.get("UTCDate") or tags.get("Date", ""))
    if date is None:
        return None
    year, month, day = map(int, date.groups())
    time = _TIME.match(tags.get("UTCTime", ""))
    hour, minute, second = map(int, time.groups()) if time else (0, 0, 0)
    try:
        return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None

"""What a game's tags say, as the programs and archives that write PGN spell it."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import UTC, datetime

from plylab.store.imports import ImportedPlayer

Tags = Mapping[str, str]

_NOBODY = re.compile(r"[?,.\s-]*|n\.? ?n\.?,?|anonymous|unknown", re.IGNORECASE)
_RESULT_MARKS = str.maketrans(dict.fromkeys("‐‑‒–—−:", "-") | {"½": "1/2", " ": ""})
_DRAWS = ("1/2-1/2", "1/2", "0.5-0.5", "0,5-0,5", "=-=")
_RESULTS = {"1-0": "1-0", "0-1": "0-1"} | dict.fromkeys(_DRAWS, "1/2-1/2")
_DATE = re.compile(r"([12][0-9]{3})[./-]([0-9]{1,2})[./-]([0-9]{1,2})")
_TIME = re.compile(r"([0-9]{2}):([0-9]{2}):([0-9]{2})")
# Chess.com begins with the winner's name, which may hold any of the words below.
_WINNER = re.compile(r".* won ")
_TERMINATIONS = {
    "time": "time_forfeit",
    "resign": "resignation",
    "agree": "agreement",
    "adjudicat": "adjudication",
    "abandon": "abandoned",
    "stalled": "abandoned",
    "disconnect": "abandoned",
    "illegal": "rules_infraction",
    "infraction": "rules_infraction",
    "repetition": "threefold_repetition",
    "50": "fifty_moves",
    "fifty": "fifty_moves",
    "insufficient": "insufficient_material",
    "forfeit": "forfeit",
    "ply_limit": "ply_limit",
    "normal": "normal",
}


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
        return ImportedPlayer(name, "imported", None, simulated)
    if "Gate" in tags:
        name = name.removesuffix(f" (generation {tags.get(f'{colour}Generation')})")
    kind = tags.get(f"{colour}Player") or "imported"
    return ImportedPlayer(name, kind, tags.get(f"{colour}Model"), simulated)


def is_nobody(name: str) -> bool:
    """Whether the name stands for any unknown player."""
    return bool(_NOBODY.fullmatch(name))


def tagged_result(tags: Tags) -> str | None:
    return _RESULTS.get(tags.get("Result", "").translate(_RESULT_MARKS))


def tagged_termination(tags: Tags) -> str | None:
    text = tags.get("Termination", "")[:300].lower()
    if winner := _WINNER.match(text):
        text = text[winner.end() :]
    return next((name for word, name in _TERMINATIONS.items() if word in text), None)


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

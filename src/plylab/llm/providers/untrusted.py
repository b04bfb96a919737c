"""Reading what a server sent, which may have any shape."""

import json
from decimal import Decimal
from typing import Any

from plylab.core.quoting import storable
from plylab.core.secrets import mask

# In bytes, unpacked. The longest output that a model offers fits several times, with its thoughts.
LARGEST_REPLY = 8_000_000


def parse(raw: str | bytes) -> Any:
    """The JSON value, or None."""
    try:
        return json.loads(raw.decode("utf-8-sig", "replace") if isinstance(raw, bytes) else raw)
    except (ValueError, RecursionError):
        return None


def table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text(value: Any) -> str:
    """The string, made safe to store and to send; anything else is empty."""
    return storable(value) if isinstance(value, str) else ""


def count(value: Any) -> int | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if 0 <= value < 2**31 else None


def dollars(value: Any) -> Decimal | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return Decimal(str(value)) if 0 <= value < 10**6 else None


def joined(blocks: Any, kind: str) -> str:
    """The text of all content blocks of one kind."""
    if not isinstance(blocks, list):
        return ""
    return "".join(text(block.get(kind)) for block in blocks if table(block).get("type") == kind)


def quote(said: str) -> str:
    """A server's words, fit for a message: one short line, with no key and no escape code."""
    said = mask(said[:20_000])[:2_000]
    line = " ".join("".join(c if c.isprintable() else " " for c in said).split())
    return line if len(line) <= 400 else line[:400] + "..."

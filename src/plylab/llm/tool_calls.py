"""Tools, and calls of them carried in a reply's text.

Providers' own forms are written this way as they arrive, which is also how many open models write
them. So the ledger stores them, and a caller reads them, like any other reply.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"
_SPACE = re.compile(r"\s*")
_NAME = re.compile(r'"name"\s*:\s*"([^"]*)"')
_ECHO = re.compile(r', "echo": "[^"]*"(?=\}</tool_call>)')
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True, slots=True)
class Tool:
    """A tool that a model may call. `parameters` is the JSON Schema of its arguments."""

    description: str
    parameters: Mapping[str, Any] = field(
        default_factory=lambda: {"type": "object", "properties": {}}
    )


@dataclass(frozen=True, slots=True)
class ToolCall:
    """One call. `arguments` is None if the model wrote something other than a JSON object.

    `echo` is what the provider wants back along with the result: see `providers.echoes`.
    """

    name: str
    arguments: dict[str, Any] | None = field(default_factory=dict)
    echo: str = ""


def read_arguments(given: Any) -> dict[str, Any] | None:
    """A call's arguments, which come as an object or as the JSON text of one."""
    if isinstance(given, str):
        try:
            given = _DECODER.decode(given.strip() or "{}")
        except (ValueError, RecursionError):
            return None
    return {} if given is None else dict(given) if isinstance(given, Mapping) else None


def with_tool_calls(text: str, calls: Iterable[ToolCall]) -> str:
    for call in calls:
        arguments = "unreadable" if call.arguments is None else call.arguments
        fields = {"name": call.name, "arguments": arguments}
        written = json.dumps(fields | ({"echo": call.echo} if call.echo else {}))
        # Escaped, so that no argument can pass for a tag.
        text += _OPEN + written.replace("<", "\\u003c") + _CLOSE
    return text


def without_echoes(reply: str) -> str:
    """The reply for a person to read, without what only its provider can."""
    return _ECHO.sub("", reply)


def read_tool_calls(reply: str) -> tuple[str, list[ToolCall]]:
    """The reply without its calls, and the calls in order, named without any namespace."""
    said, calls, at = [], [], 0
    while (start := reply.find(_OPEN, at)) >= 0:
        said.append(reply[at:start])
        found, at = _calls_from(reply, start + len(_OPEN))
        calls += found
    return "".join(said) + reply[at:], calls


def _calls_from(reply: str, start: int) -> tuple[list[ToolCall], int]:
    """The calls in the tag whose content begins at `start`, and where that tag ends."""
    space = _SPACE.match(reply, start)
    try:
        value, end = _DECODER.raw_decode(reply, space.end() if space else start)
    except (ValueError, RecursionError):
        value, end = None, start
    # A model may leave a tag open, at the end or before its next call.
    closed = reply.find(_CLOSE, end)
    stop = len(reply) if closed < 0 else closed
    reopened = reply.find(_OPEN, end, stop)
    stop, after = (stop, stop + len(_CLOSE)) if reopened < 0 else (reopened, reopened)
    calls = [
        ToolCall(
            each["name"].rpartition(".")[2],
            read_arguments(each.get("arguments", each.get("parameters"))),
            echo if isinstance(echo := each.get("echo"), str) else "",
        )
        for each in (value if isinstance(value, list) else [value])
        if isinstance(each, dict) and isinstance(each.get("name"), str)
    ]
    names = _NAME.findall(reply, end if calls else start, stop)
    return calls + [ToolCall(name.rpartition(".")[2], None) for name in names], after

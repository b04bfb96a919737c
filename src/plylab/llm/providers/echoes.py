"""What a thinking model wants back when it is given a tool's result.

Its signed thoughts must return untouched, or the server refuses the request or stops the model
thinking. They travel sealed in the first tool call of the reply, so the ledger stores them, and a
resumed game sends what an unbroken one would.
"""

import json
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from plylab.llm.conversation import Message
from plylab.llm.providers.untrusted import parse, table
from plylab.llm.tool_calls import ToolCall


def with_echo(calls: list[ToolCall], model: str, kept: dict[str, Any]) -> list[ToolCall]:
    if not (calls and kept):
        return calls
    sealed = b64encode(json.dumps({model: kept}).encode()).decode()
    return [replace(calls[0], echo=sealed), *calls[1:]]


def echo_in(message: Message, model: str) -> dict[str, Any]:
    """What this model sealed in the message. Another model's thoughts are no use to it."""
    try:
        return table(table(parse(b64decode(message["tool_calls"][0]["echo"]))).get(model))
    except (LookupError, ValueError):
        return {}


def echo_bytes(messages: Sequence[Message]) -> int:
    return sum(
        len(call.get("echo", "")) for each in messages for call in each.get("tool_calls", ())
    )


def without_echoes(messages: Sequence[Message]) -> list[Message]:
    return [
        {**each, "tool_calls": [{**call, "echo": ""} for call in each["tool_calls"]]}
        if "tool_calls" in each
        else each
        for each in messages
    ]

"""Finds providers' faults among replies that were stored without a finish reason.

Plylab 0.1 stored them as the model's own answers.
"""

import re
from collections.abc import Mapping
from typing import Any

from plylab.core.replies.text import without_thoughts

# What was stored of an answer that came as a tool call.
_TOOL_CALL = re.compile(r'<tool_call>\{"name": "[^"]*"\}</tool_call>')
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


def fault_in(call: Mapping[str, Any]) -> str | None:
    """What was wrong with an answered call, given its `finish`, `stop`, `reply` and tokens."""
    if call["finish"] is not None or call["stop"] == "cut_off":
        return None
    if call["stop"] == "refusal":
        return "refused by the provider"
    said = without_thoughts(_TOOL_CALL.sub("", call["reply"] or ""))
    bare = _STRING.sub("", said.removeprefix("```json").lstrip())
    closed = bare.count("{") <= bare.count("}")
    if (call["output_tokens"] or 0) >= call["max_tokens"] and not (closed and "{" in bare):
        return "cut off"
    if not said:
        return "empty"
    return "broken off" if bare.startswith("{") and not closed else None

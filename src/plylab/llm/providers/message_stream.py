"""Puts a streamed reply of the Messages API together again."""

import re
from typing import Any

from plylab.llm.providers.untrusted import parse, table, text

_DATA = re.compile(rb"^data:(.*)$", re.MULTILINE)
_PIECES = ("text", "thinking", "partial_json")


def whole_message(stream: bytes) -> dict[str, Any] | None:
    """The message as it would have come unstreamed, or None if the stream broke off."""
    message: dict[str, Any] = {}
    blocks: list[tuple[dict[str, Any], list[str]]] = []
    for event in (table(parse(line)) for line in _DATA.findall(stream)):
        delta = table(event.get("delta"))
        match event.get("type"):
            case "message_start":
                message = table(event.get("message"))
            case "content_block_start":
                blocks.append((table(event.get("content_block")), []))
            case "content_block_delta" if blocks and "signature" in delta:
                start = blocks[-1][0]
                start["signature"] = text(start.get("signature")) + text(delta["signature"])
            case "content_block_delta" if blocks:
                blocks[-1][1].extend(text(delta.get(piece)) for piece in _PIECES)
            case "message_delta":
                counts = {k: v for k, v in table(event.get("usage")).items() if v is not None}
                # The first event's output count is only that of its first token.
                usage = table(message.get("usage")) | {"output_tokens": None} | counts
                message |= delta | {"usage": usage}
            case "error":
                # Once the message has begun, what it was billed is not known.
                return event | {"begun": bool(message)}
            case "message_stop":
                return message | {"content": [_block(*each) for each in blocks]}
    return None


def _block(start: dict[str, Any], pieces: list[str]) -> dict[str, Any]:
    kind, written = text(start.get("type")), "".join(pieces)
    if kind == "tool_use":
        given = parse(written) if written else start.get("input")
        return start | {"input": written if given is None else given}
    return start | {kind: text(start.get(kind)) + written} if kind in _PIECES else start

"""A conversation with a model, in one form for every provider.

A message has a `role` ("user", "assistant" or "tool") and text as its `content`. An assistant's
may have `tool_calls`, each with an `id`, a `name`, `arguments` and perhaps the `echo` that it came
with. A tool's has the `tool_call_id` that it answers.
"""

import json
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from plylab.core.quoting import storable
from plylab.llm.tool_calls import read_arguments

Message = Mapping[str, Any]

_ROLES = ("system", "user", "assistant", "tool")
_EXAMPLE = '{"role": "user", "content": "Your move."}'


def read_messages(raw: Sequence[Mapping[str, Any]]) -> tuple[str, tuple[Message, ...]]:
    """The system text, and the other messages. Raises ValueError if a provider would refuse them.

    Tool calls are numbered afresh and their results put in the same order, so the same
    conversation makes the same request whatever ids it came with and whichever tool ended first.
    """
    if isinstance(raw, str | bytes) or not isinstance(raw, Sequence):
        raise ValueError(f"The messages must be a list, such as [{_EXAMPLE}].")
    system: list[str] = []
    messages: list[dict[str, Any]] = []
    unanswered: dict[str, dict[str, Any]] = {}
    # Nine letters and digits, which is the one form that every server takes.
    ids = (f"call{number:05}" for number in count(1))
    for number, given in enumerate(raw, start=1):
        where = f"Message {number}"
        if not isinstance(given, Mapping) or given.get("role") not in _ROLES:
            roles = ", ".join(_ROLES)
            raise ValueError(f"{where} must be like {_EXAMPLE}, with one of the roles {roles}.")
        role, content = given["role"], _content(given.get("content"), where)
        if role == "system":
            system.append(content)
            continue
        if role == "tool":
            if (result := unanswered.pop(str(given.get("tool_call_id")), None)) is None:
                raise ValueError(
                    f"{where} answers no open tool call. Give it the id of one of the last "
                    "assistant message's tool_calls as its tool_call_id, and answer each once."
                )
            result["content"] = content
            continue
        _require_answers(unanswered)
        if role == "user" and not content.strip():
            raise ValueError(f"{where} is empty. Give it some text as its content.")
        calls = _calls(given.get("tool_calls") or [], where) if role == "assistant" else {}
        if calls:
            numbered = {old: {"id": next(ids)} | call for old, call in calls.items()}
            unanswered = {
                old: {"role": "tool", "tool_call_id": call["id"]} for old, call in numbered.items()
            }
            messages.append({"role": role, "content": content, "tool_calls": [*numbered.values()]})
            messages += unanswered.values()
        elif content.strip():
            messages.append({"role": role, "content": content})
    _require_answers(unanswered)
    if not any(each["role"] == "user" for each in messages) or messages[-1]["role"] == "assistant":
        raise ValueError(
            f"The model has nothing to answer. End the messages with one like {_EXAMPLE}."
        )
    return "\n\n".join(filter(str.strip, system)), tuple(messages)


def as_text(messages: Sequence[Message]) -> str:
    """The conversation for a person, or a model without roles, to read."""
    if len(messages) == 1 and messages[0]["role"] == "user":
        return str(messages[0]["content"])
    return "\n\n".join(f"[{each['role']}]\n{in_words(each)}".rstrip("\n") for each in messages)


def in_words(message: Message) -> str:
    """A message's text, with a line for each of its tool calls and for the call that it answers."""
    answered = f"Result of {message['tool_call_id']}:" if message["role"] == "tool" else ""
    calls = (
        f"Called {call['name']} with {arguments_json(call)} as {call['id']}."
        for call in message.get("tool_calls", ())
    )
    return "\n".join(filter(None, [answered, message["content"], *calls]))


def arguments_json(call: Mapping[str, Any]) -> str:
    return storable(json.dumps(call["arguments"], ensure_ascii=False))


def _content(content: Any, where: str) -> str:
    blocks = content if isinstance(content, list | tuple) else [] if content is None else [content]
    texts = [
        block.get("text") if isinstance(block, Mapping) and block.get("type") == "text" else block
        for block in blocks
    ]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError(
            f'{where} must have text as its content, or a list of {{"type": "text", "text": ...}}. '
            'To show the board as a picture, add "image" to the agent\'s `observe`.'
        )
    return storable("\n".join(map(str, texts)))


def _calls(given: Any, where: str) -> dict[str, dict[str, Any]]:
    """An assistant's calls by their ids. OpenAI's nesting under `function` is read too."""
    wrong = ValueError(
        f'{where} must have tool_calls like [{{"id": "1", "name": "look", "arguments": {{}}}}], '
        "each with its own id and with arguments that JSON can hold."
    )
    calls: dict[str, dict[str, Any]] = {}
    try:
        for call in given:
            called = call.get("function", call)
            name, arguments = called["name"], read_arguments(called.get("arguments"))
            if not (name and isinstance(name, str)) or arguments is None:
                raise wrong
            if str(call["id"]) in calls:
                raise wrong
            copied = json.loads(storable(json.dumps(arguments, ensure_ascii=False)))
            echo = {"echo": str(call["echo"])} if call.get("echo") else {}
            calls[str(call["id"])] = {"name": storable(name), "arguments": copied} | echo
    except (AttributeError, KeyError, TypeError, ValueError):
        raise wrong from None
    return calls


def _require_answers(unanswered: Mapping[str, object]) -> None:
    for call_id in unanswered:
        raise ValueError(
            f"The tool call {call_id!r} has no result. Follow the assistant's message with "
            f'{{"role": "tool", "tool_call_id": {json.dumps(call_id)}, "content": ...}}.'
        )

"""A LangChain chat model whose every call is a metered one."""

import hashlib
import json
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterator,
    Mapping,
    Sequence,
)
from typing import Any

from langchain_core.exceptions import OutputParserException
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from langchain_core.messages.tool import invalid_tool_call, tool_call, tool_call_chunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.utils.function_calling import convert_to_json_schema, convert_to_openai_tool
from pydantic import BaseModel

from plylab.core.replies.loose_json import find_json
from plylab.core.replies.text import without_thoughts
from plylab.llm.conversation import as_text, read_messages
from plylab.llm.tool_calls import Tool, read_tool_calls

Call = Callable[
    [list[dict[str, Any]], Mapping[str, Tool], Mapping[str, Any] | None], Awaitable[str]
]
Wait = Callable[[Coroutine[Any, Any, Any]], Any]

# The key in a reply's `additional_kwargs` for what its provider wants back.
_ECHO = "plylab_echo"
_AGENT_KEYS = ("temperature", "max_tokens", "thinking", "effort", "model")


def chat_model(call: Call, wait: Wait) -> BaseChatModel:
    """`call` asks the model and gives its reply's text. `wait` runs a coroutine for `.invoke`."""
    # A cached reply would be in no ledger, so the game could not be replayed.
    return _MeteredChatModel(call=call, wait=wait, cache=False)


class _MeteredChatModel(BaseChatModel):
    call: Call
    wait: Wait

    @property
    def _llm_type(self) -> str:
        return "plylab"

    def bind_tools(
        self, tools: Sequence[Any], *, tool_choice: Any = None, **kwargs: Any
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """`tool_choice` narrows what is offered and asks in words, since many models refuse it."""
        offered = [convert_to_openai_tool(tool) for tool in tools]
        _offer(offered, tool_choice)
        return self.bind(tools=offered, tool_choice=tool_choice, **kwargs)

    def with_structured_output(
        self, schema: Any, *, include_raw: bool = False, **kwargs: Any
    ) -> Runnable[LanguageModelInput, Any]:
        """The schema is enforced where the provider can, whichever `method` is named."""
        typed = isinstance(schema, type) and issubclass(schema, BaseModel)
        if typed:
            form = schema.model_json_schema()
        elif isinstance(schema, dict) and "properties" in schema:
            form = schema
        else:
            form = convert_to_json_schema(schema)

        def parsed(reply: AIMessage) -> Any:
            return _structured(reply.text, schema.model_validate_json if typed else json.loads)

        def with_raw(reply: AIMessage) -> dict[str, Any]:
            try:
                return {"raw": reply, "parsed": parsed(reply), "parsing_error": None}
            except OutputParserException as error:
                return {"raw": reply, "parsed": None, "parsing_error": error}

        return self.bind(schema=form) | RunnableLambda(with_raw if include_raw else parsed)

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        reply = self.wait(self._reply(messages, stop, kwargs))
        return ChatResult(generations=[ChatGeneration(message=reply)])

    async def _agenerate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        reply = await self._reply(messages, stop, kwargs)
        return ChatResult(generations=[ChatGeneration(message=reply)])

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        yield _chunk(self.wait(self._reply(messages, stop, kwargs)))

    async def _astream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        yield _chunk(await self._reply(messages, stop, kwargs))

    async def _reply(
        self, messages: list[BaseMessage], stop: list[str] | None, bound: Mapping[str, Any]
    ) -> AIMessage:
        for key in filter(bound.__contains__, _AGENT_KEYS):
            raise ValueError(f"Set `{key}` on the agent in the experiment file, not on the model.")
        tools, demand = _offer(bound.get("tools") or (), bound.get("tool_choice"))
        if schema := bound.get("schema"):
            # In words too, for a server that cannot enforce it.
            demand += [f"Reply with one JSON object of this schema: {json.dumps(schema)}"]
        answered = {each.tool_call_id for each in messages if isinstance(each, ToolMessage)}
        plain = [_plain(each, answered) for each in messages]
        roles = [each["role"] for each in plain if each["role"] != "system"]
        if not roles or roles[-1] == "assistant":
            # LangGraph hands a finished conversation on like this, and Claude refuses it.
            plain.append({"role": "user", "content": "Give your answer."})
        system, turns = read_messages(plain)
        system = "\n\n".join(filter(None, [system, *demand]))
        opening = [{"role": "system", "content": system}] if system else []
        reply = await self.call([*opening, *map(dict, turns)], tools, schema)
        return _message(reply, f"{system}\0{as_text(turns)}", stop or [], bool(tools))


def _offer(tools: Sequence[Any], choice: Any) -> tuple[dict[str, Tool], list[str]]:
    """The tools to offer, and the sentence that demands a call, if one is demanded."""
    functions = [convert_to_openai_tool(tool).get("function") for tool in tools]
    offered = {}
    for function in functions:
        if function is None:
            raise ValueError("A provider's own tools cannot be metered. Bind functions instead.")
        about, parameters = function.get("description") or "", function.get("parameters")
        offered[function["name"]] = Tool(about, parameters) if parameters else Tool(about)
    if isinstance(choice, Mapping):
        choice = choice.get("function", choice).get("name") or choice.get("type")
    if choice in offered:
        return {choice: offered[choice]}, [f"Answer by calling the tool {choice}."]
    if choice in (True, "any", "required"):
        return offered, ["Answer by calling one of the tools."]
    if choice in (None, False, "auto", "none"):
        return ({} if choice == "none" else offered), []
    raise ValueError(f'tool_choice must be "auto", "any", "none" or one of {", ".join(offered)}.')


def _plain(message: BaseMessage, answered: set[str]) -> dict[str, Any]:
    """The message without its id or anything else that may differ from one run to the next."""
    if isinstance(message, AIMessage):
        unreadable = [call for call in message.invalid_tool_calls if call["id"] in answered]
        calls = [
            {"id": call["id"], "name": call["name"], "arguments": call["args"]}
            for call in message.tool_calls
        ] + [{"id": call["id"], "name": call["name"], "arguments": {}} for call in unreadable]
        if calls and _ECHO in message.additional_kwargs:
            calls[0]["echo"] = message.additional_kwargs[_ECHO]
        return {"role": "assistant", "content": str(message.text), "tool_calls": calls}
    if isinstance(message, ToolMessage):
        return {"role": "tool", "content": message.content, "tool_call_id": message.tool_call_id}
    if isinstance(message, HumanMessage | SystemMessage):
        role = "user" if isinstance(message, HumanMessage) else "system"
    else:
        role = getattr(message, "role", message.type)
    return {"role": role, "content": message.content}


def _message(reply: str, asked: str, stop: list[str], has_tools: bool) -> AIMessage:
    reply = without_thoughts(reply)
    said, calls = read_tool_calls(reply) if has_tools else (reply, [])
    for sequence in filter(None, stop):
        said = said.partition(sequence)[0]
    message = AIMessage(said)
    stem = hashlib.blake2b(f"{asked}\0{reply}".encode(errors="replace"), digest_size=8).hexdigest()
    for place, call in enumerate(calls):
        call_id, name = f"call_{stem}_{place}", call.name or "unnamed"
        if call.arguments is None:
            why = "The arguments are not a JSON object."
            message.invalid_tool_calls.append(
                invalid_tool_call(name=name, args="unreadable", id=call_id, error=why)
            )
        else:
            message.tool_calls.append(tool_call(name=name, args=call.arguments, id=call_id))
        if call.echo:
            message.additional_kwargs[_ECHO] = call.echo
    return message


def _chunk(message: AIMessage) -> ChatGenerationChunk:
    written = [(call, json.dumps(call["args"])) for call in message.tool_calls]
    calls = [*written, *((call, call["args"]) for call in message.invalid_tool_calls)]
    chunk = AIMessageChunk(
        content=message.content,
        additional_kwargs=message.additional_kwargs,
        tool_call_chunks=[
            tool_call_chunk(name=call["name"], args=arguments, id=call["id"], index=place)
            for place, (call, arguments) in enumerate(calls)
        ],
        chunk_position="last",
    )
    return ChatGenerationChunk(message=chunk)


def _structured(reply: str, read: Callable[[str], Any]) -> Any:
    """The last piece of JSON in the reply that `read` takes."""
    pieces = [reply[found.start : found.end] for found in reversed(find_json(reply))]
    errors = []
    for piece in [*pieces, reply]:
        try:
            return read(piece)
        except ValueError as error:
            errors.append(error)
    raise OutputParserException(f"The reply does not fit the schema: {errors[0]}", llm_output=reply)

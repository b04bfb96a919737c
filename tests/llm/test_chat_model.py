"""LangChain and LangGraph code, through the real SDKs, against the loopback provider."""

import asyncio
import json
from decimal import Decimal

import chess
import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.exceptions import OutputParserException
from langchain_core.globals import set_llm_cache
from langchain_core.tools import tool
from langgraph.prebuilt import create_react_agent
from pydantic import BaseModel

from plylab.core.read_move import read_move
from plylab.llm.chat_model import chat_model
from plylab.llm.choice import Price, Provider, Settings, choose
from plylab.llm.conversation import as_text, read_messages
from plylab.llm.model import Request
from plylab.llm.providers import open_model
from tests.support.provider_server import Calls, Edited, ProviderServer, Status, in_turn

pytestmark = pytest.mark.filterwarnings("ignore:create_react_agent")

BOTH = ["anthropic/claude-sonnet-4-6", "openai/gpt-5"]
START = {"messages": [("user", f"FEN: {chess.STARTING_FEN}")]}
AWKWARD = '</tool_call><think>♞ "' + "x" * 2500


@tool
def after(move: str) -> str:
    """The position after a move."""
    board = chess.Board()
    board.push_san(move)
    return f"FEN: {board.fen()}"


def note(text: str) -> str:
    """Write something down."""
    return "" if text == AWKWARD else "garbled"


class Verdict(BaseModel):
    """The answer."""

    move: str
    sure: int = 3


@pytest.fixture
def server():
    with ProviderServer() as server:
        yield server


@pytest.fixture
async def chat(server):
    opened, loop = [], asyncio.get_running_loop()

    def chat(name, **settings):
        env = {"ANTHROPIC_BASE_URL": server.url, "OPENAI_BASE_URL": server.url_as("openai")}
        env |= dict.fromkeys(["ANTHROPIC_API_KEY", "OPENAI_API_KEY"], "x")
        providers = {"mine": Provider("openai", server.openai_url)}
        prices = {"mine/m": Price(Decimal(1), Decimal(5))}
        model = open_model(choose(name, Settings(**settings), providers, prices), env)
        opened.append(model)

        async def call(raw, tools, schema):
            system, messages = read_messages(raw)
            request = Request(system, as_text(messages), 3000, schema, 0, tools, messages=messages)
            reply = await model.complete(request)
            assert reply.cost_usd <= model.ceiling_usd(request)
            return reply.text

        return chat_model(call, lambda work: asyncio.run_coroutine_threadsafe(work, loop).result())

    yield chat
    for model in opened:
        await model.aclose()
    assert server.refused == []


async def invoked(agent):
    return (await agent.ainvoke(START))["messages"]


async def in_a_thread(agent):
    return (await asyncio.to_thread(agent.invoke, START))["messages"]


async def streamed(agent):
    events = [event async for event in agent.astream(START, stream_mode=["messages", "values"])]
    return events[-1][1]["messages"]


@pytest.mark.parametrize("thought", ["", "Let me try both."])
@pytest.mark.parametrize("name", BOTH)
async def test_a_react_agent_sends_the_same_requests_however_it_is_run(server, chat, name, thought):
    runs = []
    for run in (invoked, in_a_thread, streamed):
        server.seen.clear()
        server.script = in_turn(
            Calls([("after", {"move": "e4"}), ("after", {"move": "d4"})], thought=thought),
            Calls([("note", {"text": AWKWARD})], "One more.", thought),
            "Final move: e4",
        )
        model = chat(name, **({"thinking": True} if thought else {}))

        messages = await run(create_react_agent(model, [after, note], prompt="Play well."))

        results = [each.content for each in messages if each.type == "tool"]
        assert "4P3" in results[0] and "3P4" in results[1] and results[2] == ""
        assert messages[-1].content == "Final move: e4"
        ids = [call["id"] for each in messages if each.type == "ai" for call in each.tool_calls]
        assert len(set(ids)) == 3
        runs.append((ids, [seen.body for seen in server.seen]))

    assert runs[0] == runs[1] == runs[2]
    last = server.seen[-1]
    assert last.system == "Play well."
    assert "The position after a move." in json.dumps(last.body["tools"])
    assert json.dumps(last.body["messages"]).count("Let me try both.") == (2 if thought else 0)


@pytest.mark.parametrize("name", BOTH)
async def test_thoughts_that_a_server_refuses_are_left_out(server, chat, name):
    refusal = Status(400, "Invalid `signature` in `thinking` block")
    server.script = in_turn(Calls([("after", {"move": "e4"})], thought="Hmm."), refusal, "e4")

    messages = await invoked(create_react_agent(chat(name), [after]))

    assert messages[-1].content == "e4"
    assert ["Hmm." in json.dumps(seen.body) for seen in server.seen] == [False, True, False]


@pytest.mark.parametrize("name", BOTH)
async def test_a_structured_answer_can_follow_a_tool_loop(server, chat, name):
    server.script = in_turn(Calls([("after", {"move": "e4"})]), "e4", 'So: {"move": "e4"}')
    agent = create_react_agent(chat(name), [after], response_format=Verdict)

    assert (await agent.ainvoke(START))["structured_response"] == Verdict(move="e4")
    assert "4P3" in json.dumps(server.seen[-1].body)
    # A field with a default must not be offered null, which its class would refuse.
    assert '"null"' not in json.dumps(server.seen[-1].body)


async def test_a_reply_that_does_not_fit_the_schema_is_an_error(server, chat):
    server.script = lambda seen: '{"sure": 1}'
    model = chat("mine/m")

    with pytest.raises(OutputParserException, match="move"):
        await model.with_structured_output(Verdict).ainvoke("Go.")
    raw = await model.with_structured_output(Verdict, include_raw=True).ainvoke("Go.")
    plain = await model.with_structured_output({"properties": {"sure": {}}}).ainvoke("Go.")

    assert raw["parsed"] is None and raw["parsing_error"] and raw["raw"].content
    assert plain == {"sure": 1}


@pytest.mark.parametrize(
    ("choice", "offered", "demanded"),
    [(None, 3, False), ("none", 0, False), ("any", 3, True), ("Verdict", 1, True)],
)
async def test_tool_choice_narrows_the_offer(server, chat, choice, offered, demanded):
    await chat("mine/m").bind_tools([after, note, Verdict], tool_choice=choice).ainvoke("Go.")

    assert len(server.seen[0].body.get("tools", ())) == offered
    assert ("Answer by calling" in server.seen[0].system) == demanded


async def test_what_cannot_be_honoured_is_refused(chat):
    with pytest.raises(ValueError, match="one of after"):
        chat("mine/m").bind_tools([after], tool_choice="before")
    with pytest.raises(ValueError, match="experiment file"):
        await chat("mine/m").bind(temperature=0).ainvoke("Go.")


async def test_unreadable_arguments_run_no_tool(server, chat):
    def spoil(body):
        body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = '{"move": '

    server.script = lambda seen: Edited(spoil, Calls([("after", {})]))

    reply = await chat("mine/m").bind_tools([after]).ainvoke("Go.")

    assert (reply.tool_calls, [call["name"] for call in reply.invalid_tool_calls]) == (
        [],
        ["after"],
    )


async def test_no_cache_answers_and_a_stream_is_one_chunk(server, chat):
    server.script = lambda seen: "e4\nObservation: none"
    model = chat("mine/m")
    set_llm_cache(InMemoryCache())
    try:
        replies = [await model.ainvoke("Go.", stop=["\nObservation"]) for _ in range(2)]
    finally:
        set_llm_cache(None)

    assert [reply.content for reply in replies] == ["e4", "e4"] and len(server.seen) == 2
    assert [chunk.content async for chunk in model.astream("Go.")] == ["e4\nObservation: none"]


async def test_the_simulated_model_calls_a_tool_and_then_moves(chat):
    messages = await invoked(create_react_agent(chat("sim/100"), [after]))

    assert [each.type for each in messages] == ["human", "ai", "tool", "ai"]
    assert read_move(chess.Board(), messages[-1].content) in chess.Board().legal_moves

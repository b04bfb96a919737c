"""Conversations, tool calls and images: how they are read, keyed, sent and reserved for."""

import base64
import json
from dataclasses import replace
from io import BytesIO

import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageChops

from plylab.llm.board_image import board_png
from plylab.llm.choice import Provider, Settings, choose
from plylab.llm.conversation import as_text, read_messages
from plylab.llm.metering import Meter, ProviderLimits, seed_mark
from plylab.llm.model import CallFailed, Request
from plylab.llm.providers import open_model
from plylab.llm.providers.claude_cli import ClaudeCliModel
from plylab.llm.providers.limits import most_prompt_tokens
from plylab.llm.tool_calls import Tool, ToolCall, read_tool_calls, with_tool_calls
from plylab.llm.vision import sees
from tests.support.provider_server import ProviderServer, Status, in_turn

USER = {"role": "user", "content": "FEN: x"}
TOOLS = {"look": Tool("Look.")}


def calling(*ids):
    calls = [{"id": each, "name": "look", "arguments": {"n": n}} for n, each in enumerate(ids)]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(call_id, content="seen"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def request_of(*raw, **fields):
    system, messages = read_messages(raw)
    return Request(system, as_text(messages), 100, messages=messages, **fields)


def test_system_messages_are_joined_and_one_user_message_is_its_text():
    blocks = {"role": "user", "content": [{"type": "text", "text": "Go."}, "FEN: x"]}
    asked = request_of(
        {"role": "system", "content": "A"}, blocks, {"role": "system", "content": "B"}
    )

    assert (asked.system, asked.user) == ("A\n\nB", "Go.\nFEN: x")


def test_ids_and_the_order_of_results_do_not_change_a_request():
    one = request_of(USER, calling("a", "b"), result("a", "1"), result("b", "FEN: y"))
    other = request_of(USER, calling("é!", 7), result(7, "FEN: y"), result("é!", "1"))

    assert one == other
    assert {"FEN: x", "FEN: y"} <= set(one.user.splitlines())
    assert read_messages(one.messages)[1] == one.messages


@pytest.mark.parametrize(
    ("raw", "fix"),
    [
        ("Go.", "must be a list"),
        ([], "nothing to answer"),
        (["Go."], "Message 1 must be like"),
        ([{"role": "human", "content": "Go."}], "roles"),
        ([{"role": "user", "content": " "}], "empty"),
        ([{"role": "user", "content": chess.Board()}], "text as its content"),
        ([{"role": "user", "content": [{"type": "image_url"}]}], "observe"),
        ([USER, {"role": "assistant", "content": "I play"}], "nothing to answer"),
        ([USER, calling("a"), USER], "'a' has no result"),
        ([USER, calling("a", "b"), result("a")], "'b' has no result"),
        ([USER, calling("a"), result("a"), result("a")], "no open tool call"),
        ([USER, calling("a", "a")], "its own id"),
        ([USER, {"role": "assistant", "tool_calls": ["look"]}], "tool_calls like"),
    ],
)
def test_a_conversation_that_a_provider_would_refuse_is_told_its_fix(raw, fix):
    with pytest.raises(ValueError, match=fix):
        read_messages(raw)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text() | st.sampled_from(["</tool_call>", "<tool_call>{", "y" * 5000])))
def test_any_arguments_survive_in_a_reply(texts):
    calls = [ToolCall("look", {text: [text]}) for text in texts]

    assert read_tool_calls(with_tool_calls("Hmm.", calls)) == ("Hmm.", calls)


@pytest.mark.parametrize(
    ("written", "arguments"),
    [
        (
            '\n{"name": "f.look", "arguments": {"a": "</tool_call>"}}\n</tool_call>',
            {"a": "</tool_call>"},
        ),
        ('{"name": "look", "arguments": "{\\"name\\": \\"x\\"}"}', {"name": "x"}),
        ('[{"name": "look"}]</tool_call>', {}),
        ('{"name": "look", "arguments": {"a": ', None),
    ],
)
def test_a_call_is_read_as_open_models_write_it(written, arguments):
    assert read_tool_calls(f"So<tool_call>{written}") == ("So", [ToolCall("look", arguments)])


def test_the_key_tells_apart_seeds_tools_images_and_roles():
    meter = Meter(choose("sim/club", Settings(), {}, {}), None, None, ProviderLimits())
    talk = request_of(USER, USER)
    shapes = [
        talk,
        replace(talk, messages=()),
        replace(talk, tools=TOOLS),
        replace(talk, tools={"look": Tool("Look.", {"type": "object"})}),
        replace(talk, image=b"a"),
        replace(talk, image=b"b"),
    ]

    first, second, third = zip(*(meter._key(each).split(".") for each in shapes), strict=True)

    assert (len(set(first)), len(set(second)), set(third)) == (1, len(shapes), {seed_mark(0)})
    assert len(seed_mark(1)) == 8 and seed_mark(1) != seed_mark(0)
    assert meter._key(request_of(USER)) == meter._key(Request("", "FEN: x", 100))


@pytest.mark.parametrize("api", ["anthropic", "openai"])
async def test_a_conversation_with_an_image_is_well_formed(api):
    png, silent = board_png(chess.Board()), {"role": "assistant", "content": ""}
    raw = [USER, silent, USER, calling("a", "b"), result("b", ""), result("a"), USER]
    asked = request_of(*raw, tools=TOOLS, image=png)
    blind = Status(400, "This model does not support image input")
    with ProviderServer(in_turn("e4", "e4", blind)) as server:
        providers = {"mine": Provider(api, server.openai_url if api == "openai" else server.url)}
        model = open_model(choose("mine/m", Settings(), providers, {}), {})
        replies = [await model.complete(each) for each in (asked, replace(asked, tools={}))]
        with pytest.raises(CallFailed, match="observe") as refusal:
            await model.complete(asked)
        await model.aclose()

    assert all(reply.text == "e4" and reply.usage for reply in replies)
    assert refusal.value.kind == "lasting"
    first, *rest = map(json.dumps, server.seen[0].body["messages"])
    assert base64.b64encode(png).decode() in first and "image" not in "".join(rest)


def test_the_ceiling_covers_every_byte_of_tools_and_messages_and_the_dearest_image():
    loop = [each for n in range(200) for each in (calling(n), result(n, "♞"))]
    tools = {"look": Tool("♞" * 900, {"properties": {f"p{n}": {} for n in range(900)}})}
    long = request_of(USER, *loop, tools=tools)
    sent = [long.messages, tools["look"].description, tools["look"].parameters]
    pictured = request_of(USER, image=board_png(chess.Board()))

    assert most_prompt_tokens(long) > len(json.dumps(sent, ensure_ascii=False).encode())
    assert most_prompt_tokens(pictured) - most_prompt_tokens(request_of(USER)) > 2833 + 5667


async def test_the_claude_program_is_not_started_for_tools():
    choice = choose("claude-cli/claude-haiku-4-5", Settings(), {}, {})

    with pytest.raises(CallFailed, match="cannot call tools") as refusal:
        await ClaudeCliModel(choice, "absent", {}).complete(request_of(USER, tools=TOOLS))

    assert (refusal.value.kind, refusal.value.cost_usd, choice.sees) == ("lasting", 0, False)


@pytest.mark.parametrize(
    ("dialect", "expected", "ids"),
    [
        ("anthropic", True, "claude-haiku-4-5 claude-fable-5-2"),
        ("openai", True, "gpt-5-mini gpt-4o gpt-4.1-nano o3 o4-mini gpt-4-turbo"),
        ("openai", False, "gpt-3.5-turbo gpt-4 gpt-4-0613 o3-mini"),
        ("openrouter", True, "anthropic/claude-haiku-4.5 meta-llama/llama-3.2-11b-vision-instruct"),
        ("ollama", True, "qwen2.5vl:7b llama3.2-vision llava qwen3-vl:8b"),
        ("ollama", False, "qwen3:8b llama3.2 gpt-oss:20b deepseek-r1:8b"),
        ("ollama", None, "mine qwen3.5:9b gemma3:4b"),
        ("openai-compatible", None, "gpt-4 gpt-5"),
        ("sim", False, "club"),
    ],
)
def test_which_models_see(dialect, expected, ids):
    assert {sees(dialect, each) for each in ids.split()} == {expected}


def test_the_picture_shows_each_piece_on_its_square_with_white_below():
    def picture(fen):
        return Image.open(BytesIO(board_png(chess.Board(fen))))

    empty = picture("8/8/8/8/8/8/8/8")
    pieces = [picture(f"8/8/8/8/8/8/8/{symbol}7") for symbol in "PNBRQKpnbrqk"]

    assert len({each.tobytes() for each in pieces}) == 12
    for each in pieces:
        left, top, right, bottom = ImageChops.difference(each, empty).getbbox()
        assert 24 <= left < right <= 70 and 346 <= top < bottom <= 392
    assert board_png(chess.Board()) == board_png(chess.Board(chess.STARTING_BOARD_FEN + " b"))

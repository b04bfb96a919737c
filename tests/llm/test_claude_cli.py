import asyncio
import json
import os
from decimal import Decimal
from pathlib import Path

import pytest

from plylab.core.errors import BadInput
from plylab.llm.choice import Settings, choose
from plylab.llm.model import CallFailed, Request
from plylab.llm.providers import open_model, require_access
from tests.support.fake_claude import Exit, FakeClaude, Result
from tests.support.provider_server import CutOff, Hang, Refusal, Status, in_turn

NAME = "claude-cli/claude-sonnet-4-6"
SCHEMA = {"type": "object", "properties": {"move": {"type": "string"}}, "required": ["move"]}
ASK = Request("--You play chess.", "FEN: 7k/8/8/8/8/8/8/K6R b - - 0 1\n$(♚)", 500, SCHEMA)


@pytest.fixture
def claude(tmp_path):
    with FakeClaude(tmp_path) as claude:
        yield claude


def reach(claude, env=None, **settings):
    choice = choose(NAME, Settings(**settings), {}, {})
    return open_model(choice, {"PATH": str(claude.folder), **(env or {})})


async def test_recorded_cost_equals_the_programs_bill(claude):
    capped = Result({"subtype": "error_max_budget_usd", "is_error": True, "result": None})
    claude.script = in_turn("Kg7, I think.", CutOff(), Refusal(), capped)
    model = reach(claude)

    replies = [await model.complete(ASK) for _ in range(5)]

    assert [reply.stop for reply in replies] == ["end", "cut_off", "refusal", "cut_off", "end"]
    assert replies[0].text == "Kg7, I think."
    assert json.loads(replies[4].text)["move"] in ("Kg7", "Kg8")
    assert sum(reply.cost_usd for reply in replies) == claude.bill_usd > 0
    assert choose(NAME, Settings(), {}, {}).notional


async def test_the_program_gets_no_settings_tools_folder_or_key(claude):
    withheld = ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_USE_BEDROCK", "CLAUDECODE"]
    model = reach(claude, dict.fromkeys([*withheld, "CLAUDE_CODE_OAUTH_TOKEN"], "1"), effort="low")

    await model.complete(ASK)

    (seen,) = claude.seen
    flags, env = seen.body["flags"], seen.body["env"]
    assert (seen.system, seen.user, seen.max_tokens) == (ASK.system, ASK.user, 500)
    assert (flags.tools, flags.setting_sources, flags.effort, flags.bare) == ("", "", "low", False)
    assert flags.strict_mcp_config and flags.safe_mode and flags.no_session_persistence
    assert seen.cost_usd < Decimal(flags.max_budget_usd) <= model.ceiling_usd(ASK) / 2
    assert not env.keys() & withheld
    assert (env["CLAUDE_CODE_OAUTH_TOKEN"], env["CLAUDE_CODE_MAX_RETRIES"]) == ("1", "0")
    assert not Path(seen.body["cwd"]).exists()


@pytest.mark.parametrize(
    ("answer", "kind", "hint"),
    [
        (Status(429, "You've hit your session limit · resets 3pm"), "usage_limit", "resets 3pm"),
        (Status(None, "You’re out of extra usage"), "usage_limit", "usage limit"),
        (Status(None, "Not logged in · Please run /login"), "lasting", "log in"),
        (Status(404, "No such model"), "lasting", "model's id"),
        (Status(429, "API Error: Rate limited"), "passing", "Rate limited"),
        (Status(529, "API Error: Overloaded"), "passing", "Overloaded"),
        (Status(400, "Prompt is too long"), "too_long", "too long"),
        (Exit(1, "error: unknown option '--safe-mode'"), "lasting", "claude update"),
        (Status(400, "API Error: 400 Bad request"), "no_answer", "Bad request"),
    ],
)
async def test_each_failure_is_sorted_and_costs_what_was_billed(claude, answer, kind, hint):
    claude.script = in_turn(answer)

    with pytest.raises(CallFailed, match=hint) as caught:
        await reach(claude).complete(ASK)

    assert (caught.value.kind, caught.value.cost_usd) == (kind, claude.bill_usd)


@pytest.mark.parametrize(
    ("answer", "stop"),
    [
        (Result({"subtype": "error_max_structured_output_retries", "is_error": True}), "broken"),
        (Status(400, "API Error: Claude Code is unable to respond to this request."), "refusal"),
        (Result({"stop_reason": "pause_turn", "result": "e4"}), "broken"),
        (Result({"result": ""}), "empty"),
    ],
)
async def test_a_result_with_no_answer_concerns_that_call_alone(claude, answer, stop):
    claude.script = in_turn(answer)

    reply = await reach(claude).complete(ASK)

    assert (reply.stop, reply.cost_usd) == (stop, claude.bill_usd)


async def test_a_program_that_dies_has_an_unknown_cost(claude):
    claude.script = in_turn(Exit(143))

    with pytest.raises(CallFailed, match="143") as caught:
        await reach(claude).complete(ASK)

    assert (caught.value.kind, caught.value.cost_usd) == ("passing", None)


async def test_a_model_that_the_program_cannot_price_is_not_free(claude):
    used = {"m": {"inputTokens": 1000, "outputTokens": 100, "costUSD": 0}}
    result = {"type": "result", "subtype": "success", "result": "e4", "modelUsage": used}
    claude.script = in_turn(Exit(0, stdout=f"An update is ready.\n{json.dumps(result)}\n"))

    reply = await reach(claude).complete(ASK)

    assert (reply.text, reply.cost_usd) == ("e4", Decimal("0.0045"))


async def test_cancelling_a_call_ends_its_process(claude):
    claude.script = in_turn(Hang(Exit(0)))
    call = asyncio.create_task(reach(claude).complete(ASK))
    await asyncio.to_thread(claude.wait_for, 1)

    call.cancel()

    with pytest.raises(asyncio.CancelledError):
        await call
    with pytest.raises(ProcessLookupError):
        os.kill(claude.seen[0].body["pid"], 0)


async def test_a_timeout_passes_and_may_have_been_billed(claude):
    claude.script = in_turn(Hang(Exit(0)))

    with pytest.raises(CallFailed, match="timeout_s") as caught:
        await reach(claude, timeout_s=0.2).complete(ASK)

    assert (caught.value.kind, caught.value.cost_usd) == ("passing", None)


def test_a_missing_program_is_named(tmp_path):
    with pytest.raises(BadInput, match="not on PATH"):
        require_access(choose(NAME, Settings(), {}, {}), {"PATH": str(tmp_path)})

import io
import re
from itertools import combinations

import pytest
from rich.console import Console

from plylab.results.report import load_report
from plylab.results.spend import Spend, spend_lines
from plylab.results.terminal.report import render_report, standings_table
from plylab.results.text import dollars
from tests.support.rows import add_agent, add_call, add_experiment, add_game


def shown(renderable):
    console = Console(file=io.StringIO(), width=80, color_system=None)
    console.print(renderable)
    return console.file.getvalue()


async def test_a_paused_report_says_why_and_stored_text_stays_text(pool):
    experiment = await add_experiment(pool, "[/x]", pause_reason="no [b]credit\n\x1b[2J")
    a = await add_agent(pool, experiment, "[red]:cat:\x1b[1m", simulated=True)
    b = await add_agent(pool, experiment, "b\u202e\x9b")
    await add_game(pool, experiment, a, b, "1-0", termination="[/odd]\x07")
    await add_game(pool, experiment, b, a, status="set_aside", detail="too [i]long\x07")
    await add_call(pool, experiment, a, cost_usd=0.25, notional=True)
    await add_call(pool, experiment, b)

    text = shown(render_report(await load_report(pool, experiment)))

    assert text.replace("\n", "").isprintable()
    assert "[/x]: paused, 1 of 2 games finished, 1 set aside" in text
    assert r"Paused: no [b]credit \x1b[2J" in text
    assert re.search(r"\[red\]:cat:\\x1b\[1m \(sim\) +1 +1/0/0 +1 +0 +\+\d+ ±\d+ +\$0\.25\*", text)
    assert re.search(r"b\\u202e\\x9b +1 +0/0/1 .* unknown", text)
    assert r"too [i]long\x07" in text
    for phrase in ("provisional", "simulated", "field's mean", "95%", "notional"):
        assert phrase in text


async def test_unlinked_groups_are_named_and_not_compared(pool):
    experiment = await add_experiment(pool)
    a, b, c, d = [await add_agent(pool, experiment, name) for name in "abcd"]
    await add_game(pool, experiment, a, b, "1/2-1/2")
    await add_game(pool, experiment, c, d, "0-1")

    text = shown(standings_table(await load_report(pool, experiment)))

    assert re.findall(r"(\w) \(group (\d)\)", text) == list(zip("abdc", "1122", strict=True))
    assert "cannot be compared" in text
    assert "provisional" not in text
    assert "sim" not in text


async def test_a_large_field_with_long_names_loses_no_figure_in_80_columns(pool):
    experiment = await add_experiment(pool)
    agents = [await add_agent(pool, experiment, f"{'long-' * 12}{n}") for n in range(12)]
    for white, black in combinations(agents, 2):
        await add_game(pool, experiment, white, black, "1/2-1/2")

    text = shown(render_report(await load_report(pool, experiment)))

    assert text.count("0.5/1") == 12 * 11
    assert len(re.findall(r" 11 +0/11/0 +5\.5 +0 +0 ±\d+ +\$0\.00", text)) == 12
    assert "…" not in text


def test_the_total_says_what_it_leaves_out():
    assert list(spend_lines(Spend(10, 1.5, 0, 2, 0.25, 1), 5)) == [
        "$1.50 for 7 calls. The budget is $5.00.",
        "Left out: 2 calls in flight or of unknown cost, reserved at $0.25.",
        "Left out: 1 call to models without a price.",
    ]


@pytest.mark.parametrize(
    ("usd", "text"),
    [(None, "unknown"), (0, "$0.00"), (1e-6, "<$0.0001"), (0.004, "$0.0040"), (1234, "$1,234.00")],
)
def test_only_zero_dollars_read_as_zero(usd, text):
    assert dollars(usd) == text

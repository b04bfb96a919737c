import io
import re
from dataclasses import replace
from itertools import combinations

import pytest
from rich.console import Console

from plylab.analysis.interval import NO_BOUND, Interval
from plylab.reports.layout import full_report, summary
from plylab.reports.render.terminal import render_table, render_terminal
from plylab.reports.result_tables import standings
from plylab.results.figures import Effect
from plylab.results.findings import load_findings
from plylab.results.report import load_report
from plylab.results.spend import Spend, spend_lines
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

    text = shown(render_terminal(full_report(await load_findings(pool, experiment))))

    assert text.replace("\n", "").isprintable()
    assert "[/x]: paused, 2 agents, 1 of 2 games, 1 set aside" in text
    assert r"Paused: no [b]credit \x1b[2J" in text
    assert re.search(r"\[red\]:cat:\\x1b\[1m.* 1/1 +1/0/0 .*\$0\.25\*", text)
    assert re.search(r"b\\u202e\\x9b .* 0/1 +0/0/1 .* unknown", text)
    assert r"too [i]long\x07" in text
    for phrase in ("simulated", "95%", "notional"):
        assert phrase in text


async def test_unlinked_groups_are_named_and_not_compared(pool):
    experiment = await add_experiment(pool)
    a, b, c, d = [await add_agent(pool, experiment, name) for name in "abcd"]
    for _ in range(3):
        await add_game(pool, experiment, a, b, "1/2-1/2")
        await add_game(pool, experiment, c, d, "0-1")

    text = shown(render_table(standings(await load_report(pool, experiment))))

    assert re.findall(r"\d (\w) .*\) +(\d) ", text) == list(zip("abdc", "1122", strict=True))
    assert "cannot be compared" in text
    assert "provisional" not in text
    assert "sim" not in text


async def test_a_large_field_with_long_names_loses_no_figure_in_80_columns(pool):
    experiment = await add_experiment(pool)
    agents = [await add_agent(pool, experiment, f"{'long-' * 12}{n}") for n in range(12)]
    for white, black in combinations(agents, 2):
        await add_game(pool, experiment, white, black, "1/2-1/2")

    text = shown(render_terminal(full_report(await load_findings(pool, experiment))))

    assert text.count("0.5/1") == 12 * 11
    assert len(re.findall(r" 0 +\(.*\) +5\.5/11 +0/11/0 +\$0\.00", text)) == 12
    assert "…" not in text


async def test_the_summary_of_a_large_field_is_one_screen_with_its_pause_and_doubts(pool):
    experiment = await add_experiment(pool, pause_reason="The budget is spent.")
    hub, *others = [await add_agent(pool, experiment, f"agent-{n}") for n in range(40)]
    for other in others:
        await add_game(pool, experiment, hub, other, "1/2-1/2")
    await add_game(pool, experiment, hub, other)
    findings = replace(await load_findings(pool, experiment), doubts=("Take care.",))

    text = shown(render_terminal(summary(findings)))

    assert len(text.splitlines()) <= 30
    for said in ("Paused: The budget is spent.", "! Take care.", "And 28 more", "Cost:", "--full"):
        assert said in text


async def test_the_chart_draws_intervals_to_scale_and_an_open_end_as_an_arrow(pool):
    elos = {"tools": Interval(100, -100, 300), "memory": Interval(-100, -NO_BOUND, 100)}
    effects = tuple(Effect("layer", name, name, elo, 9, False, "") for name, elo in elos.items())
    findings = replace(await load_findings(pool, await add_experiment(pool)), effects=effects)

    text = shown(render_terminal(summary(findings)))

    assert re.search(r"Effects +-200 +\+300 ", text)
    assert re.search(r"tools {9}─────│───●────────── +\+100 \(-100 to \+300\)", text)
    assert re.search(r"memory +◀────●────│──── +-100 \(\+100 or less\)", text)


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

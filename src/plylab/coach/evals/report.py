"""Stored runs as JSON, and as lines of text."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from plylab.coach.evals.rates import Difference, differences, rates
from plylab.store.learning.coach_evals import Json, StoredRun

_LEVEL = 0.05


def summary(run: StoredRun) -> dict[str, Any]:
    return {
        "run": run.id,
        "started_at": run.started_at.isoformat(timespec="seconds"),
        "planned": run.planned,
        "finished": len(run.results),
        **run.setup,
        **run.spent,
        "rates": {check: asdict(rate) for check, rate in rates(run.results).items()},
        "notes": list(_notes(run)),
    }


def comparison(first: StoredRun, second: StoredRun) -> dict[str, Any]:
    found = differences(first.results, second.results)
    return {
        "runs": [summary(first), summary(second)],
        "changed": list(_changed(first.setup, second.setup)),
        "differences": {name: asdict(d) | {"reading": _reading(d)} for name, d in found.items()},
    }


def heading(run: StoredRun) -> str:
    coach, spent = run.setup["coach"], run.spent
    model = coach["model"] + (", simulated" if coach["simulated"] else "")
    off = "".join(f", no {name}" for name, on in sorted(run.setup["switches"].items()) if not on)
    cost = "cost unknown" if spent["cost_usd"] is None else f"${spent['cost_usd']:.4f}"
    if spent["cost_usd"] is not None and spent["unpriced_calls"]:
        cost = f"at least {cost}"
    return (
        f"Run {run.id}, {run.started_at:%Y-%m-%d %H:%M} UTC: {coach['agent']} ({model}){off}; "
        f"{len(run.results)} of {run.planned} scenarios; {spent['calls']} calls, {cost}"
    )


def run_lines(run: StoredRun) -> Iterator[str]:
    setup = run.setup
    yield heading(run)
    yield f"Judge: {setup['judge']['agent']} ({setup['judge']['model']})"
    yield f"Prompt {setup['coach']['prompt_hash']}, code {setup['code_version']}"
    yield ""
    rows = [["Check", "Passed", "Rate", "95% interval", ""]]
    for check, found in rates(run.results).items():
        rate = found.rate
        shown = [f"{rate.value:.0%}", f"{rate.low:.0%} to {rate.high:.0%}"] if rate else ["-", "-"]
        apart = f"{found.unreadable} unreadable" if found.unreadable else ""
        rows.append([check, f"{found.passed}/{found.marked}", *shown, apart])
    yield from _aligned(rows)
    yield ""
    yield from _notes(run)


def comparison_lines(first: StoredRun, second: StoredRun) -> Iterator[str]:
    yield from map(heading, (first, second))
    changed = list(_changed(first.setup, second.setup))
    yield f"Changed: {', '.join(changed) or 'nothing in the set-up'}."
    yield ""
    found = differences(first.results, second.results)
    if not found:
        yield "The runs have no marked scenario in common, so the data cannot tell."
        return
    rows = [["Check", "Pairs", "Gained", "Lost", "Points (95%)", "p", "Holm p", "Reading"]]
    for check, each in found.items():
        value, low, high = (f"{round(100 * x):+d}" for x in asdict(each.difference).values())
        counts = map(str, (each.pairs, each.gained, each.lost))
        ps = (f"{p:.3f}" if p >= 0.001 else "<0.001" for p in (each.p, each.adjusted_p))
        rows.append([check, *counts, f"{value} ({low} to {high})", *ps, _reading(each)])
    yield from _aligned(rows)
    yield ""
    yield f"Differences are run {second.id} less run {first.id}, by McNemar's exact test."
    if any(_reading(each) == "cannot tell" for each in found.values()):
        yield "Where the data cannot tell, the runs may still differ: see the interval."
    if any(key.startswith("judge.") and key != "judge.agent" for key in changed):
        yield "The judges differ, which may itself move correctness and completeness."
    if first.setup["switches"]["check"] or second.setup["switches"]["check"]:
        yield "With the check on, legality and no_internals pass by construction."


def _reading(found: Difference) -> str:
    if found.adjusted_p >= _LEVEL:
        return "cannot tell"
    return "better" if found.gained > found.lost else "worse"


def _changed(first: Json, second: Json, prefix: str = "") -> Iterator[str]:
    for key in sorted({*first, *second}):
        old, new = first.get(key), second.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from _changed(old, new, f"{prefix}{key}.")
        elif old != new:
            yield prefix + key


def _notes(run: StoredRun) -> Iterator[str]:
    coach, judge = run.setup["coach"], run.setup["judge"]
    yield f"The scenarios and their references are {run.setup['scenarios']}."
    if len(run.results) < run.planned:
        yield f"Unfinished: the rates cover {len(run.results)} of {run.planned} scenarios."
    if coach["simulated"]:
        yield "The coach's model is simulated, so this says nothing about language models."
    if judge["simulated"]:
        yield "The simulated model cannot judge: correctness and completeness were not marked."
    elif any(result.get("judge_failed") for result in run.results):
        yield (
            "The judge could not tell a reference from a plainly false answer: correctness and "
            "completeness were not marked. Name a stronger one with --judge."
        )
    elif judge["model"] == coach["model"]:
        yield "The model judged its own answers, and may favour them. Name another with --judge."
    if any(result.get("up_front") for result in run.results):
        yield "Tool results were given up front, so the tools check is moot and was not marked."
    if run.setup["switches"]["check"]:
        yield "With the check on, legality and no_internals pass by construction: see first_draft."
    if any("unreadable" in result["marks"].values() for result in run.results):
        yield "Unreadable verdicts are counted apart, as neither pass nor fail."
    for result in run.results:
        if "error" in result:
            yield f"{result['name']} was not fully marked: {result['error']}"


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()

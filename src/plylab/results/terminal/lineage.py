"""Generations and their prompts in a terminal. What a model wrote is only ever `Text`."""

import re
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from itertools import islice

from rich.console import RenderableType
from rich.padding import Padding
from rich.text import Text

from plylab.results.lineage import Generation, in_play, prompts_of
from plylab.results.text import counted, dollars, printable, prose

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def render_lineage(lineage: Sequence[Generation]) -> Iterator[RenderableType]:
    """One agent's verdicts, oldest first."""
    yield Text.assemble(_agent(lineage[0]), f" plays generation {in_play(lineage).number}.")
    for generation in lineage:
        if generation.state != "initial":
            yield from _verdict(generation)


def render_generation(generation: Generation) -> Iterator[RenderableType]:
    """Its verdict, what was proposed for it, and its prompts in full."""
    yield _agent(generation)
    yield from _verdict(generation)
    if screen := generation.screen:
        positions = counted(screen["held_out_positions"], "held-out position")
        yield _indented(
            f"The screen, on {positions}, only picks a challenger and does not measure strength."
        )
        for number, proposal in enumerate(screen["proposals"], 1):
            yield _indented(f"Proposal {number}: {prose(proposal['outcome'])}")
    for station, prompt in (generation.prompts or {}).items():
        yield Text(f"\n{printable(station)}", style="bold")
        yield Text(_paragraphs(f"{prompt['instructions']}\n\n{prompt['reply']}"))


def render_diff(old: Generation, new: Generation) -> Iterator[Text]:
    """A unified diff for each station that changed, with a sentence to a line."""
    stations = dict.fromkeys([*prompts_of(new), *prompts_of(old)])
    changed = False
    for station in stations:
        sides = _sentences(old, station), _sentences(new, station)
        if lines := list(islice(unified_diff(*sides, lineterm=""), 2, None)):
            changed = True
            for mark, side in (("---", old), ("+++", new)):
                yield Text(f"{mark} {printable(station)}, generation {side.number}", style="bold")
            yield from (Text(printable(line), _DIFF_STYLES.get(line[0], "")) for line in lines)
    if not changed:
        yield Text(f"Generations {old.number} and {new.number} have the same wording.")


def _sentences(generation: Generation, station: str) -> list[str]:
    prompt = prompts_of(generation).get(station)
    text = f"{prompt['instructions']}\n\n{prompt['reply']}" if prompt else ""
    return re.split(r"\n|(?<=[^\d][.!?]) (?=[A-Z])", text)


def _agent(generation: Generation) -> Text:
    labels = " (sim)" * generation.simulated + " (placebo: shuffled feedback)" * generation.placebo
    return Text.assemble((printable(generation.agent), "bold"), (labels, "yellow"))


def _verdict(generation: Generation) -> Iterator[RenderableType]:
    parent = "" if generation.parent is None else f", from {generation.parent}"
    cost = f"; cost {dollars(generation.cost_usd)} for {counted(generation.calls, 'call')}"
    yield Text(
        f"Generation {generation.number}{parent}: {generation.state.replace('_', ' ')}"
        + (cost if generation.calls else "")
    )
    if gate := generation.gate:
        score = f"{generation.gate_points:g}/{generation.gate_games}"
        line = f"{gate['kind'].capitalize()} gate: {score} against its parent."
        if gate["kind"] == "fixed":
            line += f" False-promotion rate: {gate['false_promotion_rate']:.0%}."
        yield _indented(line)
    elif generation.games_finished:
        yield _indented(f"{counted(generation.games_finished, 'gate game')} finished.")
    if generation.games_set_aside:
        yield _indented(f"{counted(generation.games_set_aside, 'gate game')} set aside.")
    if generation.detail:
        yield _indented(prose(generation.detail))
    if generation.reasoning:
        yield _indented(f"The proposer's reasoning: {_paragraphs(generation.reasoning)}")


def _paragraphs(text: str) -> str:
    return "\n".join(printable(line.expandtabs(4)) for line in re.split(r"\r?\n", text))


def _indented(text: str) -> Padding:
    return Padding(Text(text), (0, 0, 0, 2), expand=False)

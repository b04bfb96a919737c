"""New instructions for an agent's prompts, from feedback on the player's mistakes."""

import re
from collections import Counter
from collections.abc import Sequence
from random import Random

from plylab.llm.sim import phrases
from plylab.llm.sim.diagnosis import Finding, findings
from plylab.llm.sim.themes import Theme

_MOST_THEMES = 3
# With this many of its sentences on a theme in a prompt, it rewrites one instead of adding.
_MOST_SENTENCES = 3


def proposal(user: str, names: Sequence[str], strength: float, rng: Random) -> dict[str, str]:
    """The reasoning and all the named prompts, of which at least one has changed."""
    prompts = {station: _present(user, station) for station in names}
    reasoning, edits = _edits(findings(user), names, strength, rng)
    for station, theme in edits:
        prompts[station] = _edited(prompts[station], theme, rng)
    return {"diagnosis": reasoning} | {f"{name}_prompt": text for name, text in prompts.items()}


def _present(user: str, station: str) -> str:
    before, closing, _ = user.partition(f"</{station}_prompt>")
    return before.rpartition(f"<{station}_prompt>")[2].strip() if closing else ""


def _edits(
    found: list[Finding], names: Sequence[str], strength: float, rng: Random
) -> tuple[str, list[tuple[str, Theme | None]]]:
    counts = Counter(finding.theme for finding in found if finding.theme)
    if not counts:
        stations = rng.sample(names, rng.randint(1, len(names)))
        return (
            "I could not tie the feedback to these positions, so I added general advice.",
            [(station, None) for station in stations],
        )
    if rng.random() < 0.3 - 0.2 * strength:
        hunch = rng.choice([None, *(theme for theme in Theme if theme not in counts)])
        return (
            f"I suspect that the deeper cause is {hunch or 'haste'}, and wrote about that.",
            [(rng.choice(names), hunch)],
        )
    commonest = counts.most_common(rng.randint(2, _MOST_THEMES))
    edits: list[tuple[str, Theme | None]] = [("plan", commonest[0][0])] if "plan" in names else []
    for theme, _ in commonest:
        faults = Counter(finding.station for finding in found if finding.theme == theme)
        for station, count in faults.items():
            # In an agent without that station, the last prompt has the last word.
            edits += [(station if station in names else names[-1], theme)] * min(count, 2)
    tally = ", ".join(f"{theme} ({count})" for theme, count in commonest)
    return (
        f"I replayed {len(found)} examples. The commonest mistakes were: {tally}. "
        "I added advice on them to the stations at fault.",
        edits,
    )


def _edited(prompt: str, theme: Theme | None, rng: Random) -> str:
    known = phrases.INSTRUCTIONS[theme]
    used = [sentence for sentence in known if sentence in prompt]
    fresh = [sentence for sentence in known if sentence not in prompt]
    if not fresh:
        return re.sub(rf"\s*{re.escape(rng.choice(used))}", "", prompt, count=1).strip()
    if len(used) >= _MOST_SENTENCES:
        return prompt.replace(rng.choice(used), rng.choice(fresh), 1)
    return f"{prompt}\n{rng.choice(fresh)}".strip()

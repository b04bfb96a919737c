"""Calibrations, for an 80-column terminal."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from plylab.analysis.ladder import FALSE_ALARM_RATE, STEADY_WITHIN_ELO, Placing, shipped_ladder
from plylab.results.calibration import AgentCalibration, Calibration, Comparison
from plylab.results.text import printable

_VERDICTS = {
    "first": "first time",
    "steady": "no drift seen",
    "inconclusive": "too few games to tell",
    "drift": "DRIFT",
}


def render_calibrations(calibrations: Sequence[Calibration]) -> RenderableType:
    ladder = shipped_ladder()
    parts: list[RenderableType] = []
    for calibration in calibrations:
        title = f"{printable(calibration.experiment)}, {calibration.created_at:%Y-%m-%d}"
        unfinished = "" if calibration.state == "finished" else " (unfinished, so provisional)"
        parts += [Text(title + unfinished, style="bold"), _table(calibration)]
        parts += [*map(Text, _notes(calibration)), Text()]
    scale = (
        f"Elo on the scale {ladder.scale}, where the random mover is 0. It is no human or FIDE "
        "scale. Intervals are 95%, and include the uncertainty of the rungs. An agent that has "
        f"not changed is flagged for drift about {FALSE_ALARM_RATE:.0%} of the time."
    )
    return Group(*parts, Text(scale, style="dim"))


def describe_drift(agent: AgentCalibration) -> str:
    """A sentence about one of `Calibration.drifted`."""
    comparison = agent.comparison
    if comparison is None or comparison.z is None:
        raise ValueError(f"{agent.agent!r} has not been compared")
    cause = "The provider's model may have changed."
    if agent.simulated or agent.model is None:
        cause = "It uses no provider's model, so look to chance or to this installation."
    return (
        f"Drift: {_name(agent)} plays {'stronger' if comparison.z > 0 else 'weaker'} than before "
        f"(p = {comparison.p_value:.2g}), with the same prompts, memory and settings. {cause}"
    )


def _table(calibration: Calibration) -> Table:
    numbers = (Column(name, justify="right", no_wrap=True) for name in ("Points", "Elo", "95%"))
    agent_column = Column("Agent", overflow="fold")
    table = Table(agent_column, *numbers, "Since before", box=box.SIMPLE_HEAD, show_edge=False)
    for agent in calibration.agents:
        points, games = sum(s.points for s in agent.scores), sum(s.games for s in agent.scores)
        cells = (f"{points:g}/{games}", *_rating(agent.rating), _verdict(agent.comparison))
        table.add_row(Text(_name(agent)), *cells)
    return table


def _name(agent: AgentCalibration) -> str:
    return printable(agent.agent) + (" (simulated)" if agent.simulated else "")


def _rating(rating: Placing | None) -> tuple[str, str]:
    if rating is None:
        return "", ""
    if rating.high is None:
        return "", f"above {rating.low:z.0f}"
    if rating.low is None:
        return "", f"below {rating.high:z.0f}"
    return f"{rating.elo:z.0f}", f"{rating.low:z.0f} to {rating.high:z.0f}"


def _verdict(comparison: Comparison | None) -> str:
    if comparison is None:
        return ""
    if comparison.changes:
        return f"{', '.join(comparison.changes)} changed"
    return _VERDICTS[comparison.verdict]


def _notes(calibration: Calibration) -> Iterator[str]:
    ladder = shipped_ladder()
    yield from map(describe_drift, calibration.drifted)
    for agent in calibration.agents:
        if agent.rating and agent.rating.elo is None:
            fate = "won" if agent.rating.high is None else "lost"
            yield f"{_name(agent)} {fate} every game, which gives only a bound."
        if agent.comparison and agent.comparison.verdict == "inconclusive":
            yield (
                f"{_name(agent)} could have moved by {STEADY_WITHIN_ELO} Elo unseen. Play more "
                "pairs, against the rungs nearest to it."
            )
    if any(agent.simulated for agent in calibration.agents):
        yield "Simulated agents' ratings say nothing about language models."
    if any(agent.scores and agent.rating is None for agent in calibration.agents):
        others = [engine for engine in calibration.engines if engine != ladder.engine]
        yield (
            f"No rating: the rungs were played by {printable(', '.join(others))}, and the scale "
            f"holds only for {ladder.engine}, which STOCKFISH_PATH can choose. Drift is judged "
            "only between calibrations that used one and the same version."
        )

"""Findings as plots with captions. Each function gives no figure where there is no data."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from markupsafe import Markup

from plylab.analysis.interval import Interval
from plylab.results import plots
from plylab.results.figures import Curve, Effect
from plylab.results.findings import Findings
from plylab.results.plots.axes import compact
from plylab.results.standings import Standing
from plylab.results.text import counted

_AGENTS_PLOTTED = 30
_CURVES_TOGETHER = 4  # more bands than this hide each other
_UNBOUNDED_ELO = 1199  # scores are clamped to 0.001 from either end
_MAIN_SERIES = {"layer": 0, "total": 3}


@dataclass(frozen=True, slots=True)
class Figure:
    title: str
    svg: Markup
    caption: str
    simulated: bool
    counted_only: bool = True  # it rests on no game that the standings leave out


def agent_label(standing: Standing) -> str:
    return standing.agent + " (sim)" * standing.simulated


def _plot_label(findings: Findings, standing: Standing) -> str:
    """Where every agent is simulated, the figure's own label says so for all."""
    mixed = not all(each.simulated for each in findings.report.standings)
    return (agent_label(standing) if mixed else standing.agent) + " †" * standing.learning


def effects(findings: Findings) -> list[Figure]:
    """The layers and their total, then every other comparison."""
    main = [effect for effect in findings.effects if effect.kind in _MAIN_SERIES]
    others = [effect for effect in findings.effects if effect.kind not in _MAIN_SERIES]
    groups = (("What each layer adds", main), ("Other comparisons", others))
    return [_effects(title, group) for title, group in groups if group]


def _effects(title: str, group: list[Effect]) -> Figure:
    rows = []
    for effect in group:
        label = effect.label + " †" * effect.moving
        rows.append(_row(label, effect.elo, _MAIN_SERIES.get(effect.kind, 2)))
        if effect.method_elo:
            rows.append(_row(f"… across {len(effect.repeats)} runs", effect.method_elo, 1))
    caption = (
        "Marks are estimates and lines are 95% intervals; one that crosses zero leaves the "
        f"direction open. Each rests on {_games(effect.games for effect in group)}."
    )
    if any(effect.method_elo for effect in group):
        caption += (
            " Squares are t intervals across learning runs, and describe the method;"
            " the other rows describe the agents that played."
        )
    if any(effect.moving for effect in group):
        caption += " †: an agent was still learning."
    svg = plots.forest_plot(rows, title=title, x_label="Difference in Elo")
    return Figure(title, svg, caption, any(effect.simulated for effect in group))


def _row(label: str, elo: Interval, series: int) -> plots.Row:
    return plots.Row(label, elo.value, elo.low, elo.high, series)


def _games(counts: Iterable[int]) -> str:
    ordered = sorted(counts)
    return f"{ordered[0]:,} to " * (ordered[0] < ordered[-1]) + counted(ordered[-1], "game")


def _comparable(standings: Iterable[Standing]) -> list[Standing]:
    """The largest set of these that games link, best first."""
    groups: dict[int, list[Standing]] = defaultdict(list)
    for standing in standings:
        if standing.group:
            groups[standing.group].append(standing)
    return max(groups.values(), key=len, default=[])


def _rating_caption(findings: Findings, shown: list[Standing]) -> str:
    report = findings.report
    field = "field" if report.groups == 1 else f"agents in group {shown[0].group}"
    caption = (
        f"Elo above the mean of the {field}, with 95% intervals, "
        f"from {_games(standing.score.games for standing in shown)} each."
    )
    if any(standing.learning for standing in shown):
        caption += " †: still learning while it was rated."
    return caption + " Provisional: games are still to come." * report.provisional


def ratings(findings: Findings) -> list[Figure]:
    group = _comparable(findings.report.standings)
    shown = group[:_AGENTS_PLOTTED]
    rows = [
        plots.Row(_plot_label(findings, s), r.value, r.low, r.high)
        for s in shown
        if (r := s.rating)
    ]
    if not rows:
        return []
    title = "Ratings" if shown == group else f"The {len(shown)} highest of {len(group):,} ratings"
    svg = plots.forest_plot(rows, title=title, x_label="Elo above the mean")
    return [Figure(title, svg, _rating_caption(findings, shown), any(s.simulated for s in shown))]


def curves(findings: Findings) -> list[Figure]:
    """Curves share a figure only when they were measured alike."""
    alike: dict[tuple[str | None, bool], list[Curve]] = defaultdict(list)
    for curve in findings.curves:
        if curve.points:
            alike[curve.opponent, curve.frozen].append(curve)
    return [
        _curves(group[first : first + _CURVES_TOGETHER])
        for group in alike.values()
        for first in range(0, len(group), _CURVES_TOGETHER)
    ]


def _curves(group: list[Curve]) -> Figure:
    series = [
        plots.Series(
            curve.agent,
            [
                plots.Reading(p.rounds_trained, p.elo.value, p.elo.low, p.elo.high)
                for p in curve.points
            ],
        )
        for curve in group
    ]
    opponent = group[0].opponent or "the rest of the field"
    title = f"Learning against {opponent}"
    games = _games(point.games for curve in group for point in curve.points)
    caption = f"Shading spans each point's 95% interval, from {games}. " + (
        "Each point is a frozen snapshot, which learned nothing as it played."
        if group[0].frozen
        else "Each point is a block of rounds, during which the agents went on learning."
    )
    ends = (end for curve in group for p in curve.points for end in (p.elo.low, p.elo.high))
    if any(abs(end) >= _UNBOUNDED_ELO for end in ends):
        caption += " An interval that reaches ±1,200 has no bound on that side."
    svg = plots.line_chart(
        series, title=title, x_label="Rounds of training", y_label=f"Elo above {opponent}"
    )
    return Figure(title, svg, caption, any(curve.simulated for curve in group), counted_only=False)


def cost(findings: Findings) -> list[Figure]:
    """Elo against dollars; against tokens if any agent is unpriced or all of them are free."""
    usages = {
        name: usage
        for name, agent in findings.agents.items()
        if (usage := agent.measures.usage)
        and (usage.usd_per_game or usage.input_tokens_per_game or usage.output_tokens_per_game)
    }
    group = _comparable(s for s in findings.report.standings if s.agent in usages)
    shown = group[:_AGENTS_PLOTTED]
    if not shown:
        return []
    prices = [usages[standing.agent].usd_per_game for standing in shown]
    priced = None not in prices and any(prices)
    points = []
    for standing in shown:
        usage = usages[standing.agent]
        tokens = usage.input_tokens_per_game + usage.output_tokens_per_game
        amount = (usage.usd_per_game or 0) if priced else tokens
        label = _plot_label(findings, standing)
        if rating := standing.rating:
            points.append(plots.Point(label, amount, rating.value, rating.low, rating.high))
    caption = _rating_caption(findings, shown) + " The cost of learning is left out."
    if None in prices:
        caption += " Tokens stand in for dollars because a model has no price."
    elif not priced:
        caption += " Tokens stand in for dollars because every call was free."
    if len(shown) < len(findings.report.standings):
        caption += f" {len(shown)} of {len(findings.report.standings):,} agents are shown."
    title = "Elo against cost" if priced else "Elo against tokens"
    svg = plots.scatter_plot(
        points,
        title=title,
        x_label="Dollars a game" if priced else "Tokens a game, in and out",
        y_label="Elo above the mean",
        write_x=lambda amount: "$" * priced + compact(amount),
    )
    return [Figure(title, svg, caption, any(standing.simulated for standing in shown))]


def losses(findings: Findings) -> list[Figure]:
    """Where in the pipeline each agent gave its chances away."""
    bars, games, simulated = [], [], False
    for standing in findings.report.standings[:_AGENTS_PLOTTED]:
        split = findings.agents[standing.agent].measures.loss_by_station
        if split.keys() >= {"candidates", "reflect"}:
            means = split["candidates"], split["reflect"]
            bars.append(plots.Bar(standing.agent, [max(0, 100 * mean.value) for mean in means]))
            games.append(means[0].games)
            simulated |= standing.simulated
    if not bars:
        return []
    title = "Loss per move, by station"
    parts = ("candidates: never proposed the better move", "reflect: passed it over")
    caption = (
        f"Mean percentage points of win probability lost, over {_games(games)} each. "
        "The table below has the intervals."
    )
    svg = plots.bar_chart(bars, title=title, parts=parts, write="{:.1f}".format)
    return [Figure(title, svg, caption, simulated)]

"""What layers, models and generations are worth, from the ratings of counted games."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from plylab.analysis.contrasts import fieller, games_to_detect
from plylab.analysis.interval import Interval
from plylab.analysis.ratings import Meeting, Ratings, fit_ratings
from plylab.analysis.small_samples import t_interval
from plylab.results import comparisons
from plylab.results.comparisons import Comparison, Weights
from plylab.results.figures import Effect, EffectKind, GapClosed
from plylab.results.lineage import Generation
from plylab.results.report import Report
from plylab.results.wording import (
    STILL_LEARNING,
    doubt,
    elo_phrase,
    labelled,
    share_phrase,
    sought_elo,
)
from plylab.store.findings import Design, Game


def find_effects(
    design: Design, report: Report, generations: Sequence[Generation]
) -> tuple[tuple[Effect, ...], tuple[GapClosed, ...]]:
    """A comparison is left out until games link the agents in it."""
    if design.kind == "imported":
        return (), ()
    if design.arms:
        models = {standing.agent: standing.model for standing in report.standings}
        wanted = list(comparisons.in_study(design.arms, models))
    else:
        wanted = list(comparisons.in_tournament(report.standings, design.agent_specs))
    field = _Field(design, report, generations)
    total = next((each.weights for each in wanted if each.kind == "total"), None)
    effects = [effect for each in wanted if (effect := field.effect(each, total))]
    effects += field.lifts()
    effects.sort(key=lambda effect: get_args(EffectKind).index(effect.kind))
    return tuple(effects), tuple(gap for each in wanted if (gap := field.gap_closed(each)))


class _Field:
    def __init__(self, design: Design, report: Report, generations: Sequence[Generation]) -> None:
        self.design, self.report = design, report
        self.agents = {standing.agent: standing for standing in report.standings}
        self.games = [game for game in design.games if game.counted]
        self.ratings = _rate(self.games)
        self.promoted = {each.agent for each in generations if each.state == "promoted"}
        by_repeat: dict[int, list[Game]] = defaultdict(list)
        for game in self.games:
            if game.repeat:
                by_repeat[game.repeat].append(game)
        # Each repeat is rated on its own games alone, which keeps the estimates independent.
        self.repeats = {repeat: _rate(games) for repeat, games in by_repeat.items()}

    def effect(self, wanted: Comparison, total: Weights | None) -> Effect | None:
        weights = wanted.weights
        if (elo := _contrast(self.ratings, weights)) is None:
            return None
        share = None
        if wanted.kind == "layer" and total and _contrast(self.ratings, total):
            share = fieller(self.ratings, weights, total)
        runs = tuple(self._runs(wanted)) if len(wanted.runs) > 1 else ()
        notes = list(self._notes(wanted))
        games = sum(game.white in weights or game.black in weights for game in self.games)
        return self._worded(wanted, elo, games, notes, share, runs if len(runs) > 1 else ())

    def _runs(self, wanted: Comparison) -> Iterator[Interval]:
        for repeat, weights in enumerate(wanted.runs, 1):
            if repeat in self.repeats and (elo := _contrast(self.repeats[repeat], weights)):
                yield elo

    def _notes(self, wanted: Comparison) -> Iterator[str]:
        if wanted.kind == "engine_advice":
            yield "this measures the engine, not the model"
        if self.design.match:
            yield "the match stops on its score, which biases this estimate"
        if any(self.agents[agent].learning for agent in wanted.weights):
            yield STILL_LEARNING
        if wanted.name == "evolution" or wanted.kind == "total":
            specs = self.design.agent_specs
            evolving = {agent for agent in wanted.weights if specs[agent].get("evolution")}
            if evolving and not evolving & self.promoted:
                yield "evolution promoted nothing, so the prompts never changed"
            elif idle := evolving - self.promoted:
                yield f"{len(idle)} of the {len(evolving)} evolving agents promoted nothing"

    def _worded(
        self,
        wanted: Comparison,
        elo: Interval,
        games: int,
        notes: Sequence[str],
        share: Interval | None = None,
        runs: tuple[Interval, ...] = (),
    ) -> Effect:
        agents = [self.agents[agent] for agent in wanted.weights]
        more = games_to_detect(sought_elo(elo), elo, len(self.games)) if elo.holds(0) else None
        clauses = [f"{wanted.subject} is worth {elo_phrase(elo)}{doubt(elo, more)}"]
        if share:
            clauses.append(f"that is {share_phrase(share)} of the total")
        method = None
        if runs:
            noise = math.hypot(*(run.high - run.value for run in runs)) / len(runs)
            method = t_interval([run.value for run in runs], least_margin=noise)
            across = f"across {len(runs)} learning runs"
            clauses.append(f"{across} the method is worth {elo_phrase(method)}")
        simulated = any(agent.simulated for agent in agents)
        sentence = "; ".join([*clauses, *notes]) + "."
        return Effect(
            wanted.kind,
            wanted.name,
            wanted.label,
            elo,
            games,
            simulated,
            labelled(sentence, simulated=simulated, provisional=self.report.provisional),
            more_games=more,
            moving=any(agent.learning for agent in agents),
            share=share,
            repeats=runs,
            method_elo=method,
            note="; ".join(notes) or None,
        )

    def lifts(self) -> Iterator[Effect]:
        """Outside a study, each generation of an agent is rated as a player of its own."""
        for name, agent in self.agents.items():
            if agent.learning and name in self.promoted and (lift := self._lift(name)):
                yield lift

    def _lift(self, agent: str) -> Effect | None:
        numbers, played = self.design.generation_numbers, []

        def player(name: str, generation_id: int | None) -> str:
            if name != agent:
                return name
            played.append(numbers.get(generation_id or 0, 0))
            return f"\n{played[-1]}"  # no agent's name has a line break

        ratings = fit_ratings(
            Meeting(
                player(game.white, game.white_generation_id),
                player(game.black, game.black_generation_id),
                game.white_points or 0,
            )
            for game in self.games
        )
        newest = max(played, default=0)
        if not newest or (elo := _contrast(ratings, {f"\n{newest}": 1, "\n0": -1})) is None:
            return None
        notes, spec = [], self.design.agent_specs[agent]
        if spec.get("memory") and not spec.get("memory_frozen"):
            notes.append("it is confounded with the agent's growing memory")
        if any(self.agents[other].learning for other in self.report.crosstable[agent]):
            notes.append("its opponents were learning too")
        label = f"{agent}: generation {newest} vs 0"
        subject = f"The change from generation 0 to {newest} of {agent}, in fresh games,"
        wanted = Comparison("generation", agent, label, subject, [{agent: 1}])
        return self._worded(wanted, elo, played.count(0) + played.count(newest), notes)

    def gap_closed(self, evolution: Comparison) -> GapClosed | None:
        if evolution.unevolved is None:
            return None
        base, above = self.agents[evolution.unevolved], []
        for alike in comparisons.tiers(self.report.standings, self.design.agent_specs):
            if base in alike:
                above = [each for each in alike[: alike.index(base)] if each.model != base.model]
        if not above or (gain := _contrast(self.ratings, evolution.weights)) is None:
            return None
        upper = above[-1]
        between = {upper.agent: 1, base.agent: -1}
        gap = self.ratings.contrast(between).interval
        what = f"the gap of {elo_phrase(gap)} from {base.model} up to {upper.model}"
        if share := fieller(self.ratings, evolution.weights, between):
            sentence = f"Evolution closes {share_phrase(share)} of {what}"
        else:
            more = games_to_detect(sought_elo(gap), gap, len(self.games))
            sentence = f"Evolution cannot be given a share of {what}{doubt(gap, more)}"
        sentence = labelled(
            "; ".join([sentence, *self._notes(evolution)]) + ".",
            simulated=base.simulated or upper.simulated,
            provisional=self.report.provisional,
        )
        return GapClosed(base.model or "", upper.model or "", gain, gap, share, sentence)


def _rate(games: Iterable[Game]) -> Ratings:
    alike = Counter((game.white, game.black, game.white_points or 0) for game in games)
    return fit_ratings(
        Meeting(white, black, points * times, times)
        for (white, black, points), times in alike.items()
    )


def _contrast(ratings: Ratings, weights: Weights) -> Interval | None:
    try:
        return ratings.contrast(weights).interval
    except ValueError:
        return None

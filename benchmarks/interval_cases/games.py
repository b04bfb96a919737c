"""Experiments whose truth is known: the product's own schedules, played by dice."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from plylab.analysis import bradley_terry
from plylab.analysis.contrasts import shapley
from plylab.core.study import LAYERS
from plylab.experiment.spec import ExperimentSpec
from plylab.store.queries.game_rows import GameRow

WHITE_ELO = 30
PLANTED_ELO = {"tools": 100, "memory": 180, "evolution": 60}


def expected(lead_elo):
    return 1 / (1 + 10 ** (-(lead_elo + WHITE_ELO) / 400))


@dataclass(frozen=True)
class Situation:
    """`file` has keys of an experiment file. With `elos`, it is a tournament of such players.

    `luck` is the standard deviation of a training run's worth, and `openings` that of a layer's
    or player's worth from opening to opening. With `identical`, equal players repeat a game move
    for move. The last agent's losses are set aside at the rate `overruns`. With `stop_at`, play
    is seen when so many games have ended, and the first agent's wins are short.
    """

    name: str
    file: dict = field(default_factory=dict)
    elos: tuple = ()
    planted: dict = field(default_factory=PLANTED_ELO.copy)
    draws: float = 0.2
    luck: float = 0
    openings: float = 0
    book: int = 477
    identical: bool = False
    overruns: float = 0
    stop_at: int = 0

    @cached_property
    def spec(self):
        agents = [{"name": f"p{n:02}", "player": "random"} for n in range(len(self.elos))]
        study = {"model": "sim/club", **self.file.get("study", {})}
        design = {"agents": agents} if agents else {"study": study}
        return ExperimentSpec.model_validate({"name": "x", **self.file, **design})

    @cached_property
    def arms(self):
        return {a.name: arm for a, arm in self.spec.study.arms()} if self.spec.study else {}

    @cached_property
    def names(self):
        return [agent.name for agent in self.spec.agents]

    @cached_property
    def traits(self):
        """For each agent, which of the things that have a worth it has; and their worths."""
        if self.elos:
            return np.eye(len(self.elos)), np.array(self.elos, float)
        has = [[layer in arm["layers"] for layer in LAYERS] for arm in self.arms.values()]
        return np.array(has, float), np.array([self.planted[layer] for layer in LAYERS], float)

    @cached_property
    def schedule(self):
        """Each game's White, Black, pair and opening."""
        fixtures = [f for f in self.spec.fixtures() if f.phase in ("play", "test")]
        games = [
            (*map(self.names.index, names), pair, fixture.place_in(self.book))
            for pair, fixture in enumerate(fixtures, 1)
            for names in (fixture.names, fixture.names[::-1])
        ]
        return np.array(games).T

    @cached_property
    def mean_elos(self):
        """Each agent's rating over all openings and without luck, as endless play would find it."""
        has, worth = self.traits
        elos = has @ worth
        if not self.openings:
            return elos
        white, black = np.array(
            [(a, b) for a in range(len(elos)) for b in range(len(elos)) if a != b]
        ).T
        spread = self.openings * np.linalg.norm(has[white] - has[black], axis=1)
        nodes, weights = np.polynomial.hermite_e.hermegauss(31)
        leads = (elos[white] - elos[black])[:, None] + spread[:, None] * nodes
        scores = expected(leads) @ weights / weights.sum()
        white, black, scores = (np.tile(each, 500) for each in (white, black, scores))
        logits = bradley_terry.fit(white, black, scores, len(elos)).logits
        return logits[:-1] / bradley_terry.LOGITS_PER_ELO

    @cached_property
    def effects(self):
        """By kind, weights on the arms' labels."""
        cells = {frozenset(arm["layers"]): arm["label"] for arm in self.arms.values()}
        layers = self.spec.study.layers

        def weights(some):
            return {cells[cell]: weight for cell, weight in shapley(layers, some).items()}

        several = (some for size in (2, 3) for some in combinations(layers, size))
        return {
            "layer": [weights([layer]) for layer in layers],
            "interaction": [weights(some) for some in several],
            "total": [{cells[frozenset(layers)]: 1, "bare": -1}],
        }

    def play(self, rng):
        """The games as the report reads them, and each agent's luck."""
        has, worth = self.traits
        luck = self._luck(rng)
        white, black, pair, opening = self.schedule
        by_opening = worth + rng.normal(0, self.openings, (self.book, len(worth)))
        lead = ((has[white] - has[black]) * by_opening[opening]).sum(1) + luck[white] - luck[black]
        course = np.arange(len(white))
        if self.identical:
            kind = np.unique((has @ worth + luck).round(6), return_inverse=True)[1]
            alike = np.column_stack([kind[white], kind[black], opening])
            course = np.unique(alike, axis=0, return_inverse=True)[1].ravel()
        score, dice = expected(lead), rng.random(len(white))[course]
        drawn = 2 * self.draws * np.minimum(score, 1 - score)
        points = (dice < score - drawn / 2) / 2 + (dice < score + drawn / 2) / 2
        last = len(self.names) - 1
        lost = (white == last) & (points == 0) | (black == last) & (points == 1)
        aside = lost & (rng.random(len(white)) < self.overruns)
        awaited = self._awaited(rng, points)
        games = [
            GameRow(
                self.names[w],
                self.names[b],
                None if out or waits else y,
                counted=not (out or waits),
                awaited=waits,
                pair=number,
                opening=line if self.book > 1 else None,
                course=moves,
                set_aside_by=self.names[last] if out and not waits else None,
            )
            for w, b, y, number, line, moves, out, waits in zip(
                *(
                    x.tolist()
                    for x in (white, black, points, pair, opening, course, aside, awaited)
                ),
                strict=True,
            )
        ]
        return games, luck

    def _luck(self, rng):
        drawn = {}
        luck = [0.0] * len(self.names)
        for place, (name, arm) in enumerate(self.arms.items()):
            for layer, key in (("memory", "memory_from"), ("evolution", "prompts_from")):
                if layer in arm["layers"]:
                    run = (layer, arm.get(key, name))
                    luck[place] += drawn.setdefault(run, rng.normal(0, self.luck))
        return np.array(luck)

    def _awaited(self, rng, points):
        if not self.stop_at:
            return np.zeros(len(points), bool)
        white, black = self.schedule[:2]
        short = (white == 0) & (points == 1) | (black == 0) & (points == 0)
        free, ends = np.zeros(self.spec.concurrency), []
        for length in np.where(short, 1, 5) * rng.uniform(0.8, 1.2, len(points)):
            place = free.argmin()
            free[place] += length
            ends.append(free[place])
        return np.array(ends) > sorted(ends)[self.stop_at - 1]

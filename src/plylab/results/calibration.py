"""What an experiment's calibrations found: ratings on the ladder's scale, and drift."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal

from plylab.analysis.ladder import FALSE_ALARM_RATE, Ladder, Placing, Score, shipped_ladder
from plylab.core.secrets import without_tokens
from plylab.memory.slice_file import content_hash
from plylab.store.calibrations import Entrant, StoredCalibration, calibrations_of, entrants_of
from plylab.store.pool import Database
from plylab.store.provenance import memory_of, prompt_hashes
from plylab.store.results import snapshot

RUNG_PREFIX = "ladder:"

# These say where an agent's parts came from or how long to wait, and not how it plays.
_INCIDENTAL = {"name", "memory_slice", "prompts_from", "timeout_s"}

Verdict = Literal["first", "steady", "drift", "changed"]


@dataclass(frozen=True, slots=True)
class Comparison:
    """One calibration against the agent's earlier ones, whose numbers are in `baseline`.

    `changes` names what differs. If anything does, the verdict is "changed" whatever the test says.
    """

    verdict: Verdict
    baseline: Sequence[int] = ()
    changes: Sequence[str] = ()
    z: float | None = None
    p_value: float | None = None


@dataclass(frozen=True, slots=True)
class AgentCalibration:
    """`rating` is None before any game, and `comparison` until the calibration is finished."""

    agent: str
    model: str | None
    simulated: bool
    scores: Sequence[Score]
    rating: Placing | None
    comparison: Comparison | None


@dataclass(frozen=True, slots=True)
class Calibration:
    """`experiment` names the calibration's own experiment."""

    experiment_id: int
    experiment: str
    number: int
    state: str
    created_at: datetime
    engines: Sequence[str]
    agents: Sequence[AgentCalibration]

    @property
    def drifted(self) -> list[AgentCalibration]:
        return [a for a in self.agents if a.comparison and a.comparison.verdict == "drift"]

    def to_json(self) -> dict[str, Any]:
        agents = [{**asdict(a), "scores": [s._asdict() for s in a.scores]} for a in self.agents]
        return {**asdict(self), "created_at": self.created_at.isoformat(), "agents": agents}


class Track:
    """One agent's finished calibrations, given in order.

    The baseline pools all since the last change or drift, so that a slow slide shows too, and a
    shift is flagged once.
    """

    def __init__(self, ladder: Ladder) -> None:
        self._ladder = ladder
        self._baseline: dict[int, Sequence[Score]] = {}
        self._makeup: Mapping[str, object] = {}

    def add(self, number: int, scores: Sequence[Score], makeup: Mapping[str, object]) -> Comparison:
        comparison = Comparison("first")
        if self._baseline:
            shift = self._ladder.shift([s for old in self._baseline.values() for s in old], scores)
            changes = [part for part, value in makeup.items() if value != self._makeup[part]]
            verdict: Verdict = "changed" if changes else "drift" if shift.significant else "steady"
            comparison = Comparison(verdict, list(self._baseline), changes, shift.z, shift.p_value)
        if comparison.verdict != "steady":
            self._baseline = {}
        self._baseline[number], self._makeup = scores, makeup
        return comparison


async def load_calibrations(db: Database, subject: str) -> list[Calibration]:
    """The calibrations, on today's scale, of the experiment with this name. Oldest first."""
    ladder = shipped_ladder()
    tracks: dict[str, Track] = {}
    history = []
    async with snapshot(db) as conn:
        for stored in await calibrations_of(conn, subject):
            if stored.scale != ladder.scale:
                continue
            agents = []
            for entrant in await entrants_of(conn, stored.experiment_id):
                scores = [Score(o.removeprefix(RUNG_PREFIX), p, n) for o, p, n in entrant.scores]
                rating, comparison = ladder.place(scores) if scores else None, None
                if scores and stored.state == "finished":
                    track = tracks.setdefault(entrant.name, Track(ladder))
                    makeup = await _makeup(conn, stored, entrant)
                    comparison = track.add(stored.number, scores, makeup)
                who = (entrant.name, entrant.model, entrant.simulated)
                agents.append(AgentCalibration(*who, scores, rating, comparison))
            which = (stored.experiment_id, stored.name, stored.number, stored.state)
            history.append(Calibration(*which, stored.created_at, stored.engines, agents))
    return history


async def _makeup(db: Database, stored: StoredCalibration, entrant: Entrant) -> dict[str, object]:
    """All that is known to bear on the agent's results, by the name that a change is given."""
    lessons, _ = await memory_of(db, entrant.id)
    prompts: object = entrant.prompts_hash
    if entrant.model and prompts is None:
        prompts = (await prompt_hashes(db, stored.experiment_id)).get(entrant.name)
    provider = (entrant.model or "").partition("/")[0]
    settings = {k: v for k, v in entrant.spec.items() if k not in _INCIDENTAL}
    return {
        "prompts": prompts,
        "memory": content_hash(lessons),
        "settings": (
            settings,
            stored.spec["tries"],
            stored.spec["out_of_tries"],
            without_tokens(stored.spec["providers"].get(provider, {}).get("base_url", "")),
            stored.spec["tools"] if entrant.spec["tools"] else None,
        ),
        "Stockfish": stored.engines,
    }


def calibrations_json(subject: str, calibrations: Sequence[Calibration]) -> dict[str, Any]:
    ladder = shipped_ladder()
    return {
        "experiment": subject,
        "scale": {
            "name": ladder.scale,
            "anchor": "the random mover is 0",
            "engine": ladder.engine,
            "games": ladder.games,
            "rungs": {rung: ladder.elo_of(rung) for rung in ladder.rungs},
        },
        "false_alarm_rate": FALSE_ALARM_RATE,
        "calibrations": [calibration.to_json() for calibration in calibrations],
    }

"""What one move, debrief or rewrite takes: measured where it can be, and otherwise assumed."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from plylab.lab.forecast.samples import TYPICAL_PLIES, move_request, move_stations
from plylab.lab.forecast.spans import CENTRAL, Load, Span, exactly, span, within
from plylab.lab.spec import ExperimentSpec
from plylab.llm.choice import ModelChoice
from plylab.llm.model import Usage
from plylab.pipeline.prompts import THINKING_STATIONS, shipped
from plylab.players.spec import AgentSpec
from plylab.store.usage import StationUsage

# Chess notation makes more tokens than prose does.
_TOKENS_PER_CHARACTER = 1 / span(4.2, 3, 2)
_MOVE_TOKENS = 70  # a move and its reason
_ANSWER_TOKENS = {
    "plan": 80,
    "candidates": 160,
    "reflect": 160,
    "assisted": 100,
    "debrief": 300,
    "propose": 800,
}
# What a request quotes of the earlier stations' answers.
_QUOTED_TOKENS = {"candidates": 70, "reflect": 190}
# Memory may have nothing to recall, and an earlier answer next to nothing to quote.
_ADDED = span(0, 1, 2.5)
_THINKING_TOKENS = {"minimal": 100, "low": 300, "medium": 1000, "xhigh": 5000, "max": 5000}
_USUAL_THINKING_TOKENS = 2000
_CALLS_PER_ASKING = span(1, 1.05, 1.25)
_CLI_PREAMBLE_TOKENS = span(200, 1000, 4000)
_CHARACTERS_PER_EXAMPLE = 900
_OWN_WORK_S = span(0.002, 0.01, 0.05)
_SETTINGS = ("model", "effort", "thinking", "temperature", "constrain_moves")


@dataclass(frozen=True, slots=True)
class StationRate:
    """One question with its retries. `measured_on` counts questions; with 0 it is assumed."""

    load: Load
    measured_on: int = 0
    cached_share: float = 0.0


@dataclass(frozen=True, slots=True)
class AgentRates:
    model: ModelChoice | None
    stations: Mapping[str, StationRate]
    move: Load

    def at(self, station: str) -> Load:
        return self.stations[station].load if station in self.stations else Load()


def likeness(agent: Mapping[str, Any]) -> str:
    """Equal for stored agents with one model and settings, or for the same player without one."""
    keys = _SETTINGS if agent.get("model") else sorted(agent.keys() - {"name"})
    return json.dumps([(key, agent.get(key)) for key in keys], sort_keys=True)


def stored_form(agent: AgentSpec) -> dict[str, Any]:
    return agent.model_dump(mode="json", exclude_none=True)


def rates_of(spec: ExperimentSpec, agent: AgentSpec, usage: Sequence[StationUsage]) -> AgentRates:
    model = spec.model_of(agent)
    if model is None:
        search_s = (agent.movetime_ms or 50) / 1000 if agent.player == "engine" else 0
        return AgentRates(None, {}, Load(seconds=_OWN_WORK_S + search_s * within(2)))
    form = stored_form(agent)
    like = likeness(form)
    usage = [u for u in usage if u.simulated == model.simulated and likeness(u.agent) == like]
    stations = {}
    learning = ["debrief"] * agent.writes_lessons + ["propose"] * agent.evolution
    for station in (*move_stations(agent), *learning):
        rows = [u for u in usage if u.station == station]
        stations[station] = (
            _measured(model, form, rows) if rows else _assumed(spec, agent, model, station)
        )
    move = sum((stations[s].load for s in move_stations(agent)), Load(seconds=_OWN_WORK_S))
    return AgentRates(model, stations, move)


def _layer_tokens(agent: Mapping[str, Any], station: str) -> float:
    """What the layers add to an average request of a game."""
    if station not in THINKING_STATIONS:
        return 0
    recalled: float = min(agent.get("recall_tokens", 400), 400) / 3 if agent.get("memory") else 0
    return recalled + 10 * len(agent.get("tools", ())) + 100 * bool(agent.get("evolution"))


def _measured(
    model: ModelChoice, agent: Mapping[str, Any], rows: Sequence[StationUsage]
) -> StationRate:
    wanted = _layer_tokens(agent, rows[0].station)
    rows = [u for u in rows if _layer_tokens(u.agent, u.station) == wanted] or rows
    askings = sum(u.askings for u in rows)

    def mean(name: str) -> float:
        return float(sum(getattr(u, name) for u in rows) / askings)

    had = sum(_layer_tokens(u.agent, u.station) * u.askings for u in rows) / askings
    fresh = max(0, mean("input_tokens") + wanted - had)
    read, written = mean("cache_read_tokens"), mean("cache_write_tokens")
    calls, output, prompt = mean("calls"), mean("output_tokens"), fresh + read + written
    usd = _usd(model, calls, fresh, read, written, output)
    doubt = within(1.15 + 1 / math.sqrt(askings))
    load = Load(
        calls * within(1.03 + 0.25 / math.sqrt(askings)),
        prompt * doubt,
        output * doubt,
        usd * doubt,
        mean("elapsed_s") * doubt**2,
    )
    return StationRate(load, askings, read / prompt if prompt else 0)


def _assumed(
    spec: ExperimentSpec, agent: AgentSpec, model: ModelChoice, station: str
) -> StationRate:
    added = _QUOTED_TOKENS.get(station, 0) + _layer_tokens(stored_form(agent), station)
    prompt = _characters(spec, agent, station) * _TOKENS_PER_CHARACTER + added * _ADDED
    if model.notional:
        prompt += _CLI_PREAMBLE_TOKENS
    output = _ANSWER_TOKENS.get(station, _MOVE_TOKENS) * span(0.4, 1, 2)
    if model.thinks:
        usual = _THINKING_TOKENS.get(agent.effort or "", _USUAL_THINKING_TOKENS)
        output += np.minimum(usual * span(0.2, 1, 3), model.thinking_budget or math.inf)
    output = np.minimum(output, model.max_tokens)
    usd = span(*(_usd(model, 1, p, 0, 0, o) for p, o in zip(prompt, output, strict=True)))
    return StationRate(
        Load(exactly(1), prompt, output, usd, _latency_s(model, output)) * _CALLS_PER_ASKING
    )


def _characters(spec: ExperimentSpec, agent: AgentSpec, station: str) -> Span:
    if station == "debrief":
        account = 600 + 9 * min(spec.max_plies, 120)
        return len(shipped(station).text) + account * within(2)
    if station == "propose":
        examples = 1000 + spec.evolution.minibatch * _CHARACTERS_PER_EXAMPLE
        return len(shipped(station).text) + examples * within(2)
    requests = [move_request(agent, station, plies, 1) for plies in TYPICAL_PLIES]
    text = fmean(len(request.system) + len(request.user) for request in requests)
    # Some providers bill the reply's schema as input, and some do not.
    return text + len(json.dumps(requests[CENTRAL].schema)) * span(0, 1, 2)


def _latency_s(model: ModelChoice, output_tokens: Span) -> Span:
    if model.simulated:
        from plylab.llm.sim import delay_s

        return delay_s(model.model_id) + span(0.001, 0.004, 0.02)
    return span(0.5, 1, 2) + 2 * model.notional + output_tokens / span(120, 70, 40)


def _usd(model: ModelChoice, calls: float, *tokens: float) -> float:
    """Priced call by call, since the rate can depend on a prompt's length."""
    if model.tariff is None:
        return 0
    return calls * float(model.tariff.cost_usd(Usage(*(round(n / calls) for n in tokens))))

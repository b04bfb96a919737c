"""From an agent's description to a `Player`, with the models and engines that takes."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from plylab.core.calls import Ledger
from plylab.core.player import Audience, Player, Turn
from plylab.llm.choice import ModelChoice
from plylab.llm.identity import FactStore
from plylab.llm.metering import Meter, ProviderLimits
from plylab.llm.providers import open_model
from plylab.llm.retries import Patience
from plylab.llm.voice import MeteredVoice
from plylab.pipeline.asking import Interview
from plylab.pipeline.state import Layers
from plylab.pipeline.talk import TableTalk
from plylab.players.assisted import Assistance
from plylab.players.chaotic import Chaotic
from plylab.players.engine import EnginePlayer
from plylab.players.fallback import WithRandomFallback
from plylab.players.kinds import new_player
from plylab.players.spec import AgentSpec


@dataclass(frozen=True, slots=True)
class Agent:
    id: int
    spec: AgentSpec
    model: ModelChoice | None
    known_as: str  # in its opponents' memories


@dataclass(frozen=True, slots=True)
class Seat:
    """What an agent is given for one game."""

    ledger: Ledger
    audience: Audience
    layers: Layers | None  # for a pipeline
    assistance: Assistance | None = None  # for an assisted player
    talk: TableTalk | None = None
    chaos: bool = False


@dataclass(frozen=True, slots=True)
class HouseRules:
    tries: int
    random_fallback: bool
    first_candidate_at_cap: bool
    patience: Patience
    limits: Mapping[str, ProviderLimits]  # by provider


class Roster:
    """An experiment's agents. Those with the same model and settings share its connections."""

    def __init__(
        self,
        agents: Mapping[int, Agent],
        rules: HouseRules,
        env: Mapping[str, str],
        facts: FactStore | None = None,
    ) -> None:
        self.agents = agents
        self.rules = rules
        self.engines = {
            agent.id: EnginePlayer(agent.spec, env)
            for agent in agents.values()
            if agent.spec.player == "engine"
        }
        choices = dict.fromkeys(agent.model for agent in agents.values() if agent.model)
        self._meters = {
            choice: Meter(
                choice,
                open_model(choice, env),
                rules.patience,
                rules.limits.get(choice.provider, ProviderLimits()),
                facts,
            )
            for choice in choices
        }

    @property
    def calls_in_flight(self) -> int:
        return sum(meter.calls_in_flight for meter in self._meters.values())

    @property
    def waits(self) -> dict[str, int]:
        """How many calls are waiting, by reason."""
        return dict(sum((meter.waits for meter in self._meters.values()), Counter()))

    def meter(self, agent: Agent) -> Meter:
        assert agent.model is not None
        return self._meters[agent.model]

    def voice(self, agent: Agent, ledger: Ledger) -> MeteredVoice:
        return MeteredVoice(self.meter(agent), ledger, agent.id)

    def player(self, agent: Agent, seat: Seat) -> Player:
        if agent.spec.player == "engine":
            return self.engines[agent.id]

        def interview_for(turn: Turn) -> Interview:
            voice = self.voice(agent, seat.ledger)
            return Interview(turn, voice, seat.audience, self.rules.tries, seat.talk, seat.chaos)

        at_cap = self.rules.first_candidate_at_cap
        player = new_player(agent.spec, interview_for, seat.layers, seat.assistance, at_cap)
        if agent.model is None:
            return player
        if seat.chaos:
            player = Chaotic(player)
        return WithRandomFallback(player) if self.rules.random_fallback else player

    async def drain(self) -> None:
        """Wait until every call in flight is stored."""
        for meter in self._meters.values():
            await meter.drain()

    async def aclose(self) -> None:
        await asyncio.gather(
            *(meter.aclose() for meter in self._meters.values()),
            *(engine.aclose() for engine in self.engines.values()),
        )

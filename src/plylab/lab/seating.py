"""Giving an agent its layers: the prompts, memory and tools that it has in one game."""

from dataclasses import replace

import chess

from plylab.core.calls import Ledger
from plylab.core.player import NoAudience, Player
from plylab.lab.learning import Learning
from plylab.pipeline.prompts import PromptSet, from_stored, shipped_set
from plylab.pipeline.state import Layers
from plylab.pipeline.tools.toolbox import Toolshed
from plylab.players.assisted import assistance
from plylab.players.roster import Agent, Roster, Seat
from plylab.store.games import Game
from plylab.store.generations import prompts_of
from plylab.store.pool import Pool
from plylab.store.strategies import last_strategy


class Seating:
    def __init__(self, pool: Pool, roster: Roster, learning: Learning, toolshed: Toolshed) -> None:
        self.roster = roster
        self._pool = pool
        self._learning = learning
        self._toolshed = toolshed
        self._prompts: dict[int, PromptSet] = {}

    def across(self, game: Game, color: chess.Color) -> tuple[Agent, Agent]:
        """The agent with this colour, and its opponent."""
        white, black = self.roster.agents[game.white_id], self.roster.agents[game.black_id]
        return (white, black) if color == chess.WHITE else (black, white)

    async def prompts(self, generation_id: int) -> PromptSet:
        if generation_id not in self._prompts:
            self._prompts[generation_id] = from_stored(await prompts_of(self._pool, generation_id))
        return self._prompts[generation_id]

    async def furnish(
        self, seat: Seat, agent: Agent, opponent: str, game: Game, color: chess.Color
    ) -> Seat:
        """The seat, with what was pinned for the game. `opponent` is as the agent knows it."""
        if agent.spec.player == "assisted":
            strategy = await last_strategy(self._pool, game.id, color)
            return replace(seat, assistance=await assistance(self._toolshed, color, strategy))
        if agent.spec.player != "pipeline":
            return seat
        generation_id = game.white_generation_id if color else game.black_generation_id
        prompts = shipped_set() if generation_id is None else await self.prompts(generation_id)
        layers = await self._layers(agent, opponent, color, game.round, prompts, game.id)
        return replace(seat, layers=layers)

    async def for_position(
        self,
        agent: Agent,
        opponent_id: int,
        color: chess.Color,
        round_number: int,
        prompts: PromptSet,
        ledger: Ledger,
    ) -> Player:
        """The agent under these prompts, for one move outside any game."""
        opponent = self.roster.agents[opponent_id].known_as
        layers = await self._layers(agent, opponent, color, round_number, prompts, None)
        return self.roster.player(agent, Seat(ledger, NoAudience(), layers))

    async def _layers(
        self,
        agent: Agent,
        opponent: str,
        color: chess.Color,
        round_number: int,
        prompts: PromptSet,
        game_id: int | None,
    ) -> Layers:
        return Layers(
            prompts=prompts,
            opponent=opponent,
            memory=await self._learning.memory(agent, round_number),
            tools=await self._toolshed.for_game(agent.spec.tools, game_id, color),
            constrain_moves=agent.spec.constrain_moves,
        )

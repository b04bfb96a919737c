"""The live form of an agent: it buys its answers, and stores what it must remember."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import chess

from plylab.agent.assembly import prompts_of
from plylab.agent.prompts import PromptSet, with_stored
from plylab.agent.runner import Runner
from plylab.agent.steps import Step
from plylab.core.calls import Answer, Ledger
from plylab.core.player import Turn
from plylab.lab.learning import Learning
from plylab.lab.roster import Agent, Roster
from plylab.llm.client import Question
from plylab.store.learning import generations
from plylab.store.play.games import Game
from plylab.store.play.journal import Entry, Journal
from plylab.store.server.pool import Pool
from plylab.tools.toolbox import ToolSources


@dataclass(kw_only=True)
class LiveRunner(Runner):
    """`recorded` is what an earlier attempt kept for the next ply, and `store` keeps more."""

    roster: Roster
    agent_id: int
    ledger: Ledger
    recorded: Mapping[str, str] = field(default_factory=dict)
    store: Callable[[Mapping[str, str]], Awaitable[None]] | None = None

    async def ask(self, question: Question, model: str | None, step: Step) -> Answer:
        agent = self.roster.agents[self.agent_id]
        return await self.roster.model_client(agent, self.ledger, model).ask(question)

    async def engine_move(self, turn: Turn) -> chess.Move:
        return await self.roster.engines[self.agent_id].play(turn.board)

    def kept(self, ply: int, key: str) -> str | None:
        return self.recorded.get(f"{ply} {key}")

    async def keep(self, ply: int, key: str, text: str) -> None:
        if self.store:
            await self.store({f"{ply} {key}": text})


class Runners:
    """Gives an agent its prompts, lessons and tools, for a game or for single positions."""

    def __init__(self, pool: Pool, learning: Learning, tool_sources: ToolSources) -> None:
        self._pool = pool
        self._learning = learning
        self._tool_sources = tool_sources
        self._stored: dict[int, Mapping[str, Any]] = {}

    async def prompts(self, agent: Agent, generation_id: int | None) -> PromptSet:
        if generation_id is None:
            return prompts_of(agent.spec)
        if generation_id not in self._stored:
            self._stored[generation_id] = await generations.prompts_of(self._pool, generation_id)
        return with_stored(agent.spec.first_prompts, self._stored[generation_id])

    async def runner(
        self, roster: Roster, agent: Agent, ledger: Ledger, prompts: PromptSet, round_number: int
    ) -> LiveRunner:
        """The agent as it stands when this round begins."""
        spec = agent.spec
        runner = LiveRunner(
            agent=spec,
            prompts=prompts,
            rules=roster.rules.of_play,
            tools=self._tool_sources.tools(spec.tools, sees_engine=spec.sees_engine),
            roster=roster,
            agent_id=agent.id,
            ledger=ledger,
        )
        lessons = await self._learning.memory(agent, round_number)
        return runner if lessons is None else replace(runner, lessons=lessons)

    async def for_game(
        self,
        roster: Roster,
        agent: Agent,
        ledger: Ledger,
        game: Game,
        color: chess.Color,
        journal: Journal,
    ) -> LiveRunner:
        """The agent with what was pinned for the game, and as its stored plies left it."""
        generation_id = game.white_generation_id if color else game.black_generation_id
        prompts = await self.prompts(agent, generation_id)
        return replace(
            await self.runner(roster, agent, ledger, prompts, game.round),
            state=(game.white_state if color else game.black_state) or "{}",
            recorded=game.recorded or {},
            store=lambda recorded: journal.write(Entry(game, [], recorded=recorded)),
        )

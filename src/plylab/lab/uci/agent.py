"""An agent of an experiment file, seated for games that other software referees."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib import import_module

import chess

from plylab.core.errors import BadInput
from plylab.core.player import Audience, Decision, Forfeit, Turn
from plylab.core.seeds import derive_seed
from plylab.grading.grader import open_grader
from plylab.lab.learning import Learning
from plylab.lab.spec import ExperimentSpec
from plylab.lab.tournament import house_rules
from plylab.lab.uci.commands import Position
from plylab.lab.uci.ledger import Tab
from plylab.lab.uci.session import Occasion
from plylab.memory.slice import Slice
from plylab.pipeline.prompts import PromptSet, from_stored, shipped_set
from plylab.pipeline.state import Layers
from plylab.pipeline.tools.toolbox import Toolshed
from plylab.players.assisted import assistance
from plylab.players.roster import Agent, Roster, Seat
from plylab.players.spec import AgentSpec
from plylab.store import uci as stored
from plylab.store.experiments import slice_names
from plylab.store.ledger import Account, Accounts
from plylab.store.locate import database_url
from plylab.store.lookups import ToolUse
from plylab.store.pool import Pool, open_pool
from plylab.store.submissions import NewAgent
from plylab.store.workers import kept_alive

# How long leaving waits for replies that are already paid for.
GRACE_S = 8
_AFTER_EVERY_ROUND = 2**31 - 1


@dataclass(slots=True)
class StandIn:
    """Plays as the agent would now, and learns nothing."""

    spec: ExperimentSpec
    agent: Agent
    roster: Roster
    accounts: Accounts
    toolshed: Toolshed
    prompts: PromptSet
    memory: Slice | None
    seed: int
    _game: tuple[int, Tab] | None = None
    _seats: dict[chess.Color, Seat] = field(default_factory=dict)

    async def decide(
        self, game: Occasion, position: Position, audience: Audience
    ) -> Decision | Forfeit:
        if self._game is None or self._game[0] != game.number:
            self._game = game.number, Tab(Account(self.accounts, {}, {}), self.spec.budget)
            self._seats = {}
        tab, color = self._game[1], position.board.turn
        tab.move += 1
        if color not in self._seats:
            self._seats[color] = await self._seat(game, color, tab, audience)
        player = self.roster.player(self.agent, replace(self._seats[color], audience=audience))
        seed = derive_seed(self.seed, game.number, len(position.sans))
        return await player.decide(Turn(position.board, position.sans, seed))

    async def _seat(self, game: Occasion, color: chess.Color, tab: Tab, audience: Audience) -> Seat:
        spec = self.agent.spec
        if spec.player == "assisted":
            return Seat(tab, audience, None, await assistance(self.toolshed, color, None))
        if spec.player != "pipeline":
            return Seat(tab, audience, None)
        tools = await self.toolshed.for_game(spec.tools, None, color)
        layers = Layers(
            prompts=self.prompts,
            opponent=game.opponent,
            memory=self.memory,
            tools=tools and replace(tools, use=ToolUse()),
            constrain_moves=spec.constrain_moves,
        )
        return Seat(tab, audience, layers)


@asynccontextmanager
async def stand_in(
    spec: ExperimentSpec, agent: AgentSpec, env: Mapping[str, str]
) -> AsyncIterator[StandIn]:
    """The agent, ready to move, with its calls charged to the experiment "NAME uci"."""
    if agent.player == "pipeline":
        # Now, or the seconds that LangGraph takes would come off the first move's clock.
        await asyncio.to_thread(import_module, "plylab.players.pipeline")
    async with AsyncExitStack() as stack:
        pool = await stack.enter_async_context(
            open_pool(await asyncio.to_thread(database_url, env, watch=True))
        )
        original = await stored.original(pool, f"{spec.name}/{agent.name}")
        prompts = await _prompts(pool, agent, original)
        experiment_id, seated = await _enter(pool, spec, agent, original)

        worker_id = await stack.enter_async_context(kept_alive(pool))
        accounts = Accounts(pool, experiment_id, worker_id, None)
        stack.push_async_callback(accounts.drain)
        if grader := open_grader(pool, spec.grading, env):
            stack.push_async_callback(grader.aclose)
        toolshed = Toolshed(spec.tools, pool, env, grader.evaluator if grader else None)
        stack.push_async_callback(toolshed.aclose)
        roster = await asyncio.to_thread(Roster, {seated.id: seated}, house_rules(spec), env)
        stack.push_async_callback(roster.aclose)

        learner = replace(seated, id=original.id) if original else seated
        memory = await Learning(pool, None, spec.seed).memory(learner, _AFTER_EVERY_ROUND)
        # With the file's seed alone, every run would play the same games.
        seed = derive_seed(spec.seed, worker_id)
        yield StandIn(spec, seated, roster, accounts, toolshed, prompts, memory, seed)
        with suppress(TimeoutError):
            await asyncio.wait_for(roster.drain(), GRACE_S)


async def _prompts(pool: Pool, agent: AgentSpec, original: stored.Original | None) -> PromptSet:
    if not (original and original.prompts) and agent.prompts_from:
        original = await stored.original(pool, agent.prompts_from)
        if not (original and original.prompts):
            raise BadInput(
                f"agent {agent.name!r}: prompts_from: there is no pipeline agent "
                f'{agent.prompts_from!r}. Write "experiment/agent".'
            )
    return from_stored(original.prompts) if original and original.prompts else shipped_set()


async def _enter(
    pool: Pool, spec: ExperimentSpec, agent: AgentSpec, original: stored.Original | None
) -> tuple[int, Agent]:
    borrowed = None if original else agent.memory_slice
    must_exist = borrowed and ("/" in borrowed or agent.memory_frozen)
    if must_exist and borrowed not in await slice_names(pool):
        raise BadInput(f"agent {agent.name!r}: memory_slice: there is no slice {borrowed!r}.")
    model = spec.model_of(agent)
    row = NewAgent(
        name=agent.name,
        player=agent.player,
        model=model.name if model else None,
        simulated=bool(model and model.simulated),
        spec=agent.model_dump(mode="json", exclude_none=True) | {"memory_frozen": agent.memory},
        slice_name=borrowed,
        arm=None,
    )
    settings = {key: value for key, value in spec.stored().items() if key not in ("study", "match")}
    experiment_id, agent_id = await stored.enter(pool, f"{spec.name} uci", settings, row)
    return experiment_id, Agent(agent_id, agent, model, agent.name)

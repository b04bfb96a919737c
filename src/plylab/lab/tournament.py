"""The work that an experiment's jobs stand for: games, and the learning between them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, suppress
from uuid import UUID

import chess

from plylab.core.calls import Ledger
from plylab.core.errors import Paused, SetAside
from plylab.core.quoting import one_line
from plylab.engine.pool import EngineFailed
from plylab.grading.background import keep_grading
from plylab.grading.grader import open_grader
from plylab.lab.adjudication import Adjudicator, adjudicator
from plylab.lab.commentary import Commentary
from plylab.lab.evolving import Evolving
from plylab.lab.learning import Learning
from plylab.lab.match import look_at_match
from plylab.lab.referee import Referee, Side
from plylab.lab.seating import Seating
from plylab.lab.spec import ExperimentSpec
from plylab.lab.version import code_version
from plylab.llm.metering import Patience, ProviderLimits, Purpose
from plylab.llm.model import Request
from plylab.pipeline import schemas
from plylab.pipeline.talk import TableTalk
from plylab.pipeline.tools.toolbox import Toolshed
from plylab.players.roster import Agent, HouseRules, Roster, Seat
from plylab.players.spec import AgentSpec
from plylab.store import games
from plylab.store.journal import Journal
from plylab.store.leases import leased
from plylab.store.ledger import Accounts
from plylab.store.provenance import record_version
from plylab.store.queue import Job, Pace
from plylab.store.schedules import load_schedule

log = logging.getLogger(__name__)

# So many games set aside with none finished between them is a fault in the settings.
SET_ASIDE_IN_A_ROW = 8
PROBE_LOOK_S = 0.2


def house_rules(spec: ExperimentSpec) -> HouseRules:
    return HouseRules(
        tries=spec.tries,
        random_fallback=spec.out_of_tries == "random",
        first_candidate_at_cap=spec.budget.at_cap == "first_candidate",
        patience=Patience(spec.retries, spec.retry_wait_s),
        limits={name: ProviderLimits(**dict(limit)) for name, limit in spec.limits.items()},
    )


class Tournament:
    """One experiment, as one worker plays it."""

    def __init__(
        self,
        spec: ExperimentSpec,
        agent_ids: Mapping[str, int],
        accounts: Accounts,
        journal: Journal,
        env: Mapping[str, str],
    ) -> None:
        self.spec = spec
        self._pool = pool = accounts.pool
        self._accounts = accounts
        self._journal = journal
        self._env = env
        self._set_aside_in_a_row = 0
        agents = [
            Agent(agent_ids[a.name], a, spec.model_of(a), spec.known_as(a)) for a in spec.agents
        ]
        rules = house_rules(spec)
        self._grader = grader = open_grader(pool, spec.grading, env)
        spec.require_grading(grader is not None)
        self.roster = Roster({agent.id: agent for agent in agents}, rules, env)
        self._toolshed = Toolshed(spec.tools, pool, env, grader.evaluator if grader else None)
        self._learning = Learning(pool, grader, spec.seed)
        self._seating = Seating(pool, self.roster, self._learning, self._toolshed)
        self._evolving = Evolving(spec, accounts, self._seating, grader)

    @property
    def places(self) -> int:
        """How many jobs this worker does at once."""
        return self.spec.concurrency

    @property
    def pace(self) -> Pace:
        return Pace(
            [board.model_dump() for board in self.spec.boards], self.spec.schedule.games_per_day
        )

    async def has_more_to_come(self) -> bool:
        """Whether work can still appear when there is none now."""
        schedule = await load_schedule(self._pool, self._accounts.experiment_id)
        return bool(schedule and schedule.next_at)

    async def record_versions(self) -> None:
        """Each worker records its own code and engine, as they may differ between machines."""
        experiment_id = self._accounts.experiment_id
        await record_version(self._pool, experiment_id, "code", code_version())
        if self._grader:
            with suppress(EngineFailed):
                engine = await self._grader.evaluator.name()
                await record_version(self._pool, experiment_id, "engine", engine)

    async def probe(self) -> None:
        """One tiny call to each model proves its key and settings.

        Later runs reuse it, and so do workers that start together, since they take turns.
        """
        while True:
            async with leased(self._pool, f"probes {self._accounts.experiment_id}") as held:
                if held:
                    return await self._probe_models()
            await asyncio.sleep(PROBE_LOOK_S)

    async def _probe_models(self) -> None:
        ledger = await self._accounts.for_probes()
        asked = set()
        for agent in self.roster.agents.values():
            if agent.model is None or agent.model in asked:
                continue
            asked.add(agent.model)
            request = Request(
                "This is a connection test.",
                'Reply with {"ok": true}',
                agent.model.max_tokens,
                schemas.PROBE,
            )
            meter = self.roster.voice(agent, ledger).meter
            try:
                await meter.call(request, Purpose(agent.id, "probe"), ledger)
            except SetAside as error:
                raise Paused(f"{error} Lower max_tokens for {agent.spec.name!r}.") from error

    async def do(self, job: Job) -> None:
        work: dict[str, Callable[..., Awaitable[None]]] = {
            "game": lambda game_id: self._play(game_id, job.ticket.queue_manager_id),
            "debrief": self._debrief,
            "generation": self._evolving.step,
            "match": lambda experiment_id: look_at_match(self._pool, experiment_id, self.spec),
        }
        try:
            await work[job.kind](*job.ids)
        except EngineFailed as error:
            # Going on without its grades would quietly weaken an agent's learning.
            raise Paused(f"Stockfish cannot grade: {error}. Try `plylab doctor`.") from error

    async def set_aside(self, game: games.Game, reason: str) -> None:
        log.warning("Game %d is set aside: %s", game.number, reason)
        await games.set_aside(self._pool, game, one_line(reason, 1000))
        self._set_aside_in_a_row += 1
        if self._set_aside_in_a_row >= SET_ASIDE_IN_A_ROW:
            raise Paused(f"{SET_ASIDE_IN_A_ROW} games in a row were set aside: {reason}")

    async def grade_for_viewers(self) -> None:
        """Runs beside the games until cancelled. Nothing waits for it."""
        if self.spec.grading.background:
            await keep_grading(
                self._pool, self._accounts.experiment_id, self.spec.grading, self._env
            )

    async def aclose(self) -> None:
        await self.roster.aclose()
        await self._toolshed.aclose()
        if self._grader:
            await self._grader.aclose()
        await self._accounts.drain()
        await self._journal.drain()

    async def _play(self, game_id: int, holder: UUID | None) -> None:
        game = await games.claim_game(self._pool, game_id, holder)
        if game is None:
            return
        ledger = await self._accounts.for_game(game)
        async with AsyncExitStack() as stack:
            referee = await self._referee(game, ledger, stack)
            try:
                await referee.play()
            except SetAside as error:
                await self.set_aside(game, str(error))
            else:
                self._set_aside_in_a_row = 0

    async def _referee(self, game: games.Game, ledger: Ledger, stack: AsyncExitStack) -> Referee:
        """Seat the players. Whatever must be closed after the game goes on `stack`."""
        sides = {}
        for color in chess.COLORS:
            agent, opponent = self._seating.across(game, color)
            commentary = Commentary(self._journal, game, agent.id, agent.spec.name)
            talk = self._table_talk(agent.spec, self.spec.table_talk)
            seat = Seat(ledger, commentary, None, talk=talk)
            seat = await self._seating.furnish(seat, agent, opponent.known_as, game, color)
            sides[color] = Side(self.roster.player(agent, seat), commentary, talk)
        return Referee(game, sides, self._journal, self.spec.max_plies, self._adjudicator())

    def _table_talk(self, agent: AgentSpec, wanted: bool) -> TableTalk | None:
        return TableTalk(self.spec.talk_chars, agent.engine_assisted) if wanted else None

    def _adjudicator(self) -> Adjudicator | None:
        if self.spec.adjudication is None or self._grader is None:
            return None
        return adjudicator(self.spec.adjudication, self._grader.evaluator)

    async def _debrief(self, game_id: int, agent_id: int) -> None:
        game = await games.load_game(self._pool, game_id)
        color = game.white_id == agent_id
        agent, opponent = self._seating.across(game, color)
        voice = self.roster.voice(agent, await self._accounts.for_game(game))
        await self._learning.debrief(game, color, agent, opponent.known_as, voice)

"""Small calls that show a model to be working, before its games begin and after it has failed."""

import logging
from collections import defaultdict

from plylab.core.errors import ModelStopped, SetAside
from plylab.llm.choice import ModelChoice
from plylab.llm.metering import PROBE, Purpose
from plylab.llm.model import Request
from plylab.pipeline import schemas
from plylab.players.roster import Roster
from plylab.store import holds
from plylab.store.ledger import Accounts

log = logging.getLogger(__name__)


class Probes:
    def __init__(self, roster: Roster, accounts: Accounts) -> None:
        self._roster = roster
        self._accounts = accounts
        self._pool = accounts.pool

    async def require_first(self) -> None:
        """Hold the agents whose key and settings no earlier run has proved."""
        ledger = await self._accounts.for_probes()
        unproved = [
            agent.id
            for agent in self._roster.agents.values()
            if agent.model and not self._roster.meter(agent).bought(_first(agent.model), ledger)
        ]
        if unproved:
            await holds.hold_for_first_probe(self._pool, unproved)

    async def probe(self, agent_id: int) -> None:
        """Release the agents on this one's model if it answers. Raises `ModelStopped` if not."""
        due = await holds.due_for_probe(self._pool, agent_id)
        alike: dict[ModelChoice | None, list[int]] = defaultdict(list)
        for each in due:
            alike[self._roster.agents[each].model].append(each)
        for model, ids in alike.items():
            try:
                if model:
                    await self._call(model, ids[0], was_out=any(due[each] for each in ids))
            except SetAside as error:
                await self._hold(ids, str(error), passing=False)
            else:
                await holds.release(self._pool, ids)

    async def hold_model(self, stopped: ModelStopped) -> None:
        agents = self._roster.agents.values()
        ids = [agent.id for agent in agents if agent.model and agent.model.name == stopped.model]
        await self._hold(ids, str(stopped), passing=stopped.passing)

    async def _call(self, model: ModelChoice, agent_id: int, *, was_out: bool) -> None:
        ledger = await self._accounts.for_probes()
        meter, request = self._roster.meter(self._roster.agents[agent_id]), _first(model)
        if was_out:
            await meter.ping(agent_id, ledger)
        if not meter.bought(request, ledger):
            await meter.ask(request, Purpose(agent_id, PROBE), ledger, more_room=False)

    async def _hold(self, agent_ids: list[int], reason: str, *, passing: bool) -> None:
        log.warning("%s Its games wait.", reason)
        await holds.hold(self._pool, agent_ids, reason, passing=passing)


def _first(model: ModelChoice) -> Request:
    return Request(
        "This is a connection test.", 'Reply with {"ok": true}', model.max_tokens, schemas.PROBE
    )

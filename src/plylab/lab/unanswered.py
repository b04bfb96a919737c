"""Keeps a provider's silence from costing an agent its lessons or deciding its evolution.

Unlike a game, this work cannot be set aside and done later, since the next round builds on it.
"""

import logging

from plylab.core.errors import NoAnswer, SetAside
from plylab.lab.roster import Agent
from plylab.store.play import holds
from plylab.store.server.pool import Pool

log = logging.getLogger(__name__)


async def ask_again_later(pool: Pool, agent: Agent, error: SetAside, work: str) -> bool:
    """Hold the agent for a while if its provider gave no answer. False if the work is to be lost.

    A request that still fails after an hour is given up, or it would stop the agent for good.
    """
    if not isinstance(error, NoAnswer) or await holds.failed_an_hour_ago(pool, agent.id, error.key):
        return False
    reason = f"Agent {agent.spec.name!r} got no answer in {work}, and will ask again: {error}"
    log.warning("%s", reason)
    await holds.hold(pool, [agent.id], reason, passing=True)
    return True

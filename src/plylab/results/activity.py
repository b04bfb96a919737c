"""How often each agent's tools and memory added something to its requests."""

from dataclasses import dataclass

from plylab.store.queries.sums import read_layer_turns
from plylab.store.server.pool import Database


@dataclass(frozen=True, slots=True)
class Activity:
    """The layer acted on `acted` of the agent's `turns`, in counted games."""

    acted: int
    turns: int


async def load_activity(db: Database, experiment_id: int) -> dict[str, dict[str, Activity]]:
    """By agent name, then "tools" and "memory". An agent has only the layers that it was given.

    Tools act on a turn when any of them puts advice into a request, and memory when any lesson is
    recalled.
    """
    activity: dict[str, dict[str, Activity]] = {}
    for agent, layer, acted, turns in await read_layer_turns(db, experiment_id):
        activity.setdefault(agent, {})[layer] = Activity(acted, turns)
    return activity

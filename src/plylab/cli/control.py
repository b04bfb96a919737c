"""What `pause`, `resume` and `stop` share."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from plylab.cli.database import on_experiment
from plylab.cli.output import say

if TYPE_CHECKING:
    from plylab.store.server.pool import Pool

T = TypeVar("T")

NO_WORKER = "No worker is alive. Start one with `plylab worker`."


def apply(
    name: str, order: Callable[["Pool", int], Awaitable[Sequence[T]]]
) -> tuple[Sequence[T], bool]:
    """What the order did to the named experiment, and whether any worker is alive."""
    from plylab.store.queries.status import live_workers

    async def give(pool: "Pool", experiment_id: int) -> tuple[Sequence[T], bool]:
        return await order(pool, experiment_id), bool(await live_workers(pool))

    done, manned = on_experiment(name, give)
    if not done:
        say(f"{name} is finished already.")
    return done, manned

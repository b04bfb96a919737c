"""`plylab run`"""

import os

from plylab.cli.options import BudgetOption, ExperimentArgument, ViaOption, chosen_experiment


def command(file: ExperimentArgument, budget: BudgetOption = None, via: ViaOption = None) -> None:
    """Create or resume an experiment, and play until its games are done."""
    import asyncio

    from plylab.cli.console import show_notices

    show_notices()
    experiment = chosen_experiment(file, budget, via)

    from plylab.cli.playing import play
    from plylab.cli.signals import stop_on_signals
    from plylab.lab.submit import submit
    from plylab.store.locate import database_url
    from plylab.store.pool import open_pool

    async def run(url: str) -> None:
        stop = stop_on_signals()
        async with open_pool(url, worker=True) as pool:
            await play(pool, await submit(pool, experiment, os.environ), stop)

    asyncio.run(run(database_url(os.environ, watch=True)))

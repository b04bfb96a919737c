"""`plylab status`"""

import os
from typing import Annotated

import typer


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Only this experiment.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON, for scripts.")] = False,
) -> None:
    """Show progress, spend, workers, and why anything is waiting."""
    import asyncio
    import json

    from plylab.cli.output import show
    from plylab.results.status import Status, load_status
    from plylab.store.locate import database_url
    from plylab.store.pool import open_pool

    async def load(url: str) -> Status:
        async with open_pool(url, size=1) as pool:
            return await load_status(pool, name)

    status = asyncio.run(load(database_url(os.environ)))
    if as_json:
        print(json.dumps(status.to_json(), indent=2, allow_nan=False), flush=True)
    else:
        from plylab.results.terminal.status import render_status

        show(render_status(status, in_full=name))

"""`plylab serve`"""

import os
import sys
from typing import Annotated

import typer

from plylab.cli.allocation import settle_server


def command(
    host: Annotated[
        str, typer.Option(help="The address to listen on. 0.0.0.0 opens it to your network.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    base_path: Annotated[
        str, typer.Option(help="Serve under this path, such as /chess, behind a proxy.")
    ] = "",
    public_url: Annotated[
        str, typer.Option(help="The address that visitors use, such as https://example.org/chess.")
    ] = "",
    config: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Let visitors start games with this file's agents and budget."
        ),
    ] = None,
) -> None:
    """Serve the dashboard: live boards, standings and a JSON API."""
    import asyncio

    from plylab.dashboard.server import serving
    from plylab.store.locate import database_url

    async def serve(url: str) -> None:
        async with serving(url, host, port, base_path, public_url) as address:
            _ready(address)
            await asyncio.Event().wait()

    async def host_arena(url: str, file: str) -> None:
        from plylab.cli.console import show_notices
        from plylab.cli.signals import stop_on_signals
        from plylab.dashboard.arena.offer import Arena
        from plylab.lab.arena import open_venue, play_arena
        from plylab.lab.patronage import patron_of
        from plylab.store.pool import open_pool

        show_notices()
        stop = stop_on_signals()
        async with open_pool(url, worker=True) as pool:
            venue = await open_venue(pool, file, os.environ)
            arena = Arena(venue, os.environ)
            patron = await patron_of(pool, venue.experiment_id)
            site = serving(url, host, port, base_path, public_url, arena=arena, patron=patron)
            async with site as address:
                _ready(address)
                await play_arena(pool, venue, os.environ, stop)
        raise KeyboardInterrupt

    url = database_url(os.environ, watch=True)
    asyncio.run(serve(url) if config is None else host_arena(url, config))


def _ready(address: str) -> None:
    settle_server()
    print(f"Dashboard: {address} (Ctrl-C stops it)", file=sys.stderr)

"""`plylab status`"""

from typing import Annotated

import typer

from plylab.cli.database import in_database
from plylab.cli.options import JsonOption
from plylab.cli.output import show, show_json


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Only this experiment.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show progress, spend, workers, and why anything is waiting."""

    from plylab.results.status import load_status

    status = in_database(lambda pool: load_status(pool, name))
    if as_json:
        show_json(status.to_json())
    else:
        from plylab.results.terminal.status import render_status

        show(render_status(status, in_full=name))

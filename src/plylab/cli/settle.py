"""`plylab settle`"""

from decimal import Decimal
from typing import Annotated

import typer

from plylab.cli.database import on_experiment
from plylab.cli.options import NameArgument, parse_dollars
from plylab.cli.output import say
from plylab.results.text import counted


def command(
    name: NameArgument,
    billed: Annotated[
        float,
        typer.Option(
            "--billed",
            metavar="USD",
            parser=parse_dollars,
            help="What the provider billed for the whole experiment so far.",
        ),
    ],
    provider: Annotated[
        str | None,
        typer.Option("--provider", metavar="NAME", help="Whose bill it is, if there are several."),
    ] = None,
) -> None:
    """Price the calls of unknown cost from the real bill, and free the rest of their budget."""
    from plylab.store.play.settling import settle_unknown_calls

    usd = Decimal(str(billed))
    done = on_experiment(name, lambda pool, id_: settle_unknown_calls(pool, id_, usd, provider))
    if done.calls:
        say(
            f"Settled {counted(done.calls, 'call')} at ${done.cost_usd:.4f}, in place of the "
            f"${done.reserved_usd:.4f} that was reserved."
        )
    else:
        say(f"No call{f' to {provider}' if provider else ''} has an unknown cost.")

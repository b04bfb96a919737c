"""The arguments and options that several commands take."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from plylab.cli.database import in_database

if TYPE_CHECKING:
    from plylab.lab.experiment_file import ExperimentFile


class Via(StrEnum):
    CLAUDE_CLI = "claude-cli"
    ANTHROPIC = "anthropic"


def parse_dollars(text: str) -> float:
    # A comma is refused: 1,500 means two different amounts to different people.
    if found := re.fullmatch(r"\$?([0-9]{1,9}(\.[0-9]*)?|\.[0-9]+)", text.strip()):
        return float(found[1])
    raise typer.BadParameter(f"{text!r} is not an amount in dollars. Write one like 25 or 0.50.")


NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="The experiment's name.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Write JSON, for scripts.")]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
]
ExperimentArgument = Annotated[
    str, typer.Argument(metavar="FILE", help="An experiment file, or a packaged experiment's name.")
]
BudgetOption = Annotated[
    float | None,
    typer.Option(
        "--budget",
        metavar="USD",
        parser=parse_dollars,
        help="The most that the experiment may spend in all, in place of the file's total_usd.",
    ),
]
ViaOption = Annotated[
    Via | None,
    typer.Option("--via", case_sensitive=False, help="The provider for the Claude models."),
]


def chosen_experiment(file: str, budget: float | None, via: Via | None) -> "ExperimentFile":
    """The file with the options applied. If neither gives a budget, a stored one is kept."""
    from plylab.lab.experiment_file import read_experiment
    from plylab.store.results import stored_budget

    return read_experiment(
        file,
        budget_usd=budget,
        via=via and via.value,
        stored_budget=lambda name: in_database(lambda pool: stored_budget(pool, name)),
    )

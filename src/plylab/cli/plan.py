"""`plylab plan`"""

import os
from typing import TYPE_CHECKING

from plylab.cli.database import in_database
from plylab.cli.options import BudgetOption, ExperimentArgument, JsonOption, ViaOption
from plylab.cli.output import show, show_json

if TYPE_CHECKING:
    from plylab.lab.forecast.forecast import History
    from plylab.lab.spec import ExperimentSpec


def _history(spec: "ExperimentSpec") -> "History":

    from plylab.core.home import home_folder
    from plylab.lab.forecast.forecast import History, load_history
    from plylab.store.embedded import EmbeddedServer
    from plylab.store.locate import is_external

    # No database is created just to find it empty.
    if not is_external(os.environ) and not EmbeddedServer(home_folder(os.environ)).data.exists():
        return History()
    return in_database(lambda pool: load_history(pool, spec))


def command(
    file: ExperimentArgument,
    budget: BudgetOption = None,
    via: ViaOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check an experiment and forecast its games, cost, time and precision. Spends nothing."""
    from plylab.cli.console import show_notices, stderr
    from plylab.lab.experiment_file import read_experiment
    from plylab.lab.forecast.caps import refuse_impossible_cap
    from plylab.lab.forecast.cautions import cautions
    from plylab.lab.forecast.document import as_document
    from plylab.lab.forecast.forecast import forecast
    from plylab.lab.forecast.terminal import render
    from plylab.lab.openings import load_openings
    from plylab.results.text import prose

    show_notices()
    experiment = read_experiment(
        file, budget_usd=budget, via=via and via.value, require_budget=False
    )
    spec = experiment.spec
    refuse_impossible_cap(spec)
    book = load_openings(spec.openings, experiment.folder)
    plan = forecast(spec, _history(spec))
    warnings = cautions(plan, book, os.environ)
    document = as_document(plan, warnings)
    if as_json:
        show_json(document)
    else:
        show(*render(document))
    for _, message in warnings:
        stderr().print(f"Warning: {prose(message)}", style="yellow", soft_wrap=True)

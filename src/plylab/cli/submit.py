"""`plylab submit`"""

from plylab.cli.database import in_database
from plylab.cli.options import BudgetOption, ExperimentArgument, ViaOption, chosen_experiment


def command(file: ExperimentArgument, budget: BudgetOption = None, via: ViaOption = None) -> None:
    """Create, extend or resume an experiment for `plylab worker` to play. Spends nothing."""

    from plylab.cli.console import show_notices
    from plylab.lab.submit import submit

    show_notices()
    experiment = chosen_experiment(file, budget, via)

    # The keys and engine players need only be on the workers' machines.
    in_database(lambda pool: submit(pool, experiment, env=None))
    spec = experiment.spec
    often = "each time it recurs" if spec.schedule.cron else "in all"
    print(f"Submitted {spec.name}, with {spec.games} games {often}. `plylab worker` plays them.")

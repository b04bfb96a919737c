"""`plylab reopen`"""

from plylab.cli.database import on_experiment
from plylab.cli.options import NameArgument
from plylab.cli.output import say
from plylab.results.text import counted


def command(name: NameArgument) -> None:
    """Take back the games that were lost to a provider's fault, so that they are played on."""
    from plylab.store.play.control import reopen_faulted

    games = on_experiment(name, reopen_faulted)
    for game in games:
        say(f"Game {game.number}, ply {game.ply}: a reply to {game.agent} was {game.fault}.")
    if games:
        say(f"Reopened {counted(len(games), 'game')}. `plylab run` or `plylab worker` plays on.")
    else:
        say(f"No game of {name} is left to reopen.")

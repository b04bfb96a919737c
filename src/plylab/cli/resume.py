"""`plylab resume`"""

from plylab.cli.control import NO_WORKER, apply
from plylab.cli.options import NameArgument
from plylab.cli.output import say
from plylab.results.text import counted


def command(name: NameArgument) -> None:
    """Lift a pause, and try again the games that were set aside."""
    from plylab.store import control

    resumed, manned = apply(name, control.resume)
    for each in resumed:
        say(f"{each.name} {'is resumed' if each.was_paused else 'was not paused'}.")
        if each.games_reopened:
            say(f"Reopened {counted(each.games_reopened, 'game')} that had been set aside.")
    if resumed and not manned:
        say(NO_WORKER)

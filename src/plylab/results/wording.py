"""Figures as they stand in sentences."""

from plylab.analysis.interval import Interval, is_open
from plylab.results.text import counted

# An estimate near zero would ask for endless games, so the count is for at least this much.
SMALLEST_SOUGHT_ELO = 50

STILL_LEARNING = "it is an average over games in which learning went on"


def signed(elo: float) -> str:
    return f"{round(elo):+}" if round(elo) else "0"


def elo_range(elo: Interval) -> str:
    if is_open(elo.high):
        return "no bound" if is_open(elo.low) else f"{signed(elo.low)} or more"
    if is_open(elo.low):
        return f"{signed(elo.high)} or less"
    return f"{signed(elo.low)} to {signed(elo.high)}"


def elo_phrase(elo: Interval) -> str:
    return f"{signed(elo.value)} Elo (95% interval {elo_range(elo)})"


def share_phrase(share: Interval) -> str:
    return f"{share.value:.0%} ({share.low:.0%} to {share.high:.0%})"


def sought_elo(elo: Interval) -> float:
    return max(abs(elo.value), SMALLEST_SOUGHT_ELO)


def doubt(elo: Interval, more_games: int | None) -> str:
    """The clause to add when the interval includes zero, and otherwise nothing."""
    if not elo.holds(0):
        return ""
    if more_games is None:
        return ", too little to tell from no difference"
    return (
        ", which the games cannot tell from no difference: finding "
        f"{sought_elo(elo):.0f} Elo would take about {counted(more_games, 'more game')}"
    )


def labelled(sentence: str, *, simulated: bool, provisional: bool = False) -> str:
    labels = ["simulated"] * simulated + ["provisional"] * provisional
    return f"{' and '.join(labels).capitalize()}: {sentence}" if labels else sentence


def listed(items: list[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)

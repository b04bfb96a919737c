"""What an import did, in a few lines however large the file."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from plylab.book.files import TextFile
from plylab.exchange.pgn_import.games import Skipped
from plylab.results.text import counted, printable
from plylab.store.exchange.imports import ImportedGame

EXAMPLES = 5


class Reasons:
    """How often each reason applied, with its first few cases."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._cases: dict[str, list[str]] = defaultdict(list)

    def add(self, reason: str, case: str) -> None:
        self.counts[reason] += 1
        if self.counts[reason] <= EXAMPLES:
            self._cases[reason].append(case)

    def lines(self, heading: str) -> Iterator[str]:
        for reason, count in self.counts.most_common():
            yield f"{heading}, {reason}: {count:,}"
            yield from (f"  {printable(case)}" for case in self._cases[reason])
            if count > EXAMPLES:
                yield f"  and {count - EXAMPLES:,} more"


@dataclass(slots=True)
class ImportSummary:
    """`plies` and `unrated` are of the games that were imported this time."""

    name: str
    imported: int = 0
    plies: int = 0
    already_there: int = 0
    unrated: Reasons = field(default_factory=Reasons)
    skipped: Reasons = field(default_factory=Reasons)
    ignored: Reasons = field(default_factory=Reasons)
    encoding_notes: dict[str, str] = field(default_factory=dict)  # the first for each encoding
    kept_apart: list[str] = field(default_factory=list)  # players that were given a longer name

    @property
    def games(self) -> int:
        """All that the file holds."""
        return self.imported + self.already_there + self.skipped.counts.total()

    def opened(self, file: TextFile) -> None:
        if file.encoding_note:
            self.encoding_notes.setdefault(file.encoding, file.encoding_note)

    def add(self, file: str, game: ImportedGame) -> None:
        self.imported += 1
        self.plies += len(game.moves)
        reason = game.unrated or (game.phase not in ("play", "test") and "not a study's test game")
        if reason:
            case = f"{file}, line {game.line}: {game.white.name} - {game.black.name}"
            self.unrated.add(reason, case)

    def skip(self, file: str, skipped: Skipped) -> None:
        reasons = self.skipped if skipped.is_game else self.ignored
        reasons.add(skipped.reason, f"{file}, line {skipped.line}: {skipped.detail}")

    def text(self) -> str:
        unrated = self.unrated.counts.total()
        lines = [
            f"Read {counted(self.games, 'game')}: {self.imported:,} imported, "
            f"{self.already_there:,} already there, {self.skipped.counts.total():,} skipped."
        ]
        if self.imported:
            plies = "1 ply" if self.plies == 1 else f"{self.plies:,} plies"
            lines.append(
                f"Added to {self.name!r}: {self.imported - unrated:,} rated, {unrated:,} unrated, "
                f"{plies}."
            )
        lines += self.encoding_notes.values()
        if self.kept_apart:
            names = ", ".join(map(printable, self.kept_apart[:EXAMPLES]))
            more = ", and more" if len(self.kept_apart) > EXAMPLES else ""
            lines.append(f"Kept apart from another model of the same name: {names}{more}.")
        lines += self.unrated.lines("Unrated")
        lines += self.skipped.lines("Skipped")
        lines += self.ignored.lines("Ignored")
        return "\n".join(lines)

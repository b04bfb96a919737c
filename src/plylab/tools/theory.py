"""Theory: what the notes say of the opening."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import chess

from plylab.core.quoting import one_line
from plylab.store.server.pool import Database
from plylab.tools.book import Advice
from plylab.tools.theory_search import find_theory

NOTES_SHOWN = 2
LONGEST_TITLE = 100
LONGEST_TEXT = 900


@dataclass(frozen=True, slots=True)
class Library:
    """Before `last_ply`, a position without notes gets those of an earlier one."""

    db: Database
    last_ply: int

    async def look_up(self, board: chess.Board) -> Advice | None:
        theory = await find_theory(self.db, board, earlier=board.ply() < self.last_ply)
        if theory is None:
            return None
        back, notes = theory.plies_back, theory.notes[:NOTES_SHOWN]
        ago = f"{back} {'ply' if back == 1 else 'plies'} ago"
        about = f"an earlier position, {ago}; its moves may not apply now"
        titles = [one_line(note.title, LONGEST_TITLE) for note in notes]
        lines = [f"Opening theory for {about if back else 'this position'}:"]
        for title, note in zip(titles, notes, strict=True):
            lines.append(f"- {title}: {one_line(note.text, LONGEST_TEXT)}")
        credits = [{"source": note.source, "licence": note.licence} for note in notes]
        return Advice(titles[0], lines, {"plies_back": back, "credits": credits})


def line_count(record: Mapping[str, Any]) -> int:
    """Count the lines of the advice with this record: a heading, and one for each note."""
    return 1 + len(record["credits"]) if "credits" in record else 0

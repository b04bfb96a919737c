"""Read the notes of a file, in whichever of the three forms it is."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from plylab.book.files import TextFile, text_files
from plylab.book.theory.markdown import markdown_notes
from plylab.book.theory.notes import Note
from plylab.book.theory.pgn import pgn_notes
from plylab.book.theory.reading import MAX_LABEL, Skipped
from plylab.book.theory.wiki import wiki_notes
from plylab.core.errors import BadInput
from plylab.core.quoting import one_line

MAX_XML_BYTES = 200_000_000
MAX_CHARACTERS = 5_000_000
NO_LICENCE = "licence not stated"

_XML = re.compile(r"<(\?xml|mediawiki|!DOCTYPE)")
_PGN = re.compile(r'\[\s*\w+\s*["“]|1\.|[{%;]')


def read_notes(
    path: Path,
    source: str = "",
    licence: str = "",
    encoding: str | None = None,
    opened: Callable[[TextFile], None] = lambda _: None,
) -> Iterator[Note | Skipped]:
    """Each note, or why it was skipped. A file that cannot be read on raises BadInput.

    `source` and `licence` replace what the file says. Every note comes with both.
    `opened` is told of each file before it is read.
    """
    if not path.is_file():
        raise BadInput(f"{path} is not a file. Give the path of a PGN, Markdown or XML file.")
    for file in text_files(path, max_bytes=MAX_XML_BYTES, encoding=encoding):
        opened(file)
        try:
            for note in _notes(file.lines, [suffix.lower() for suffix in path.suffixes]):
                if isinstance(note, Skipped):
                    yield Skipped(f"{file.name}, {note.where}", note.why)
                else:
                    yield replace(
                        note,
                        source=one_line(source.strip() or note.source or path.name, MAX_LABEL),
                        licence=one_line(licence, MAX_LABEL) or note.licence or NO_LICENCE,
                    )
        except BadInput as error:
            named = str(error).startswith(file.name)
            raise BadInput(str(error) if named else f"{file.name}: {error}") from None


def _notes(lines: Iterator[str], suffixes: list[str]) -> Iterator[Note | Skipped]:
    blank, first = 0, ""
    for line in lines:
        if first := line.strip():
            break
        blank += 1
    if _XML.match(first):
        return wiki_notes(chain([first], lines))
    kept, size = ["\n" * blank + first], blank + len(first)
    for line in lines:
        kept.append(line)
        if (size := size + len(line) + 1) > MAX_CHARACTERS:
            raise BadInput(f"it holds over {MAX_CHARACTERS:,} characters. Split it.")
    is_pgn = ".pgn" in suffixes or (".md" not in suffixes and _PGN.match(first))
    return (pgn_notes if is_pgn else markdown_notes)("\n".join(kept))

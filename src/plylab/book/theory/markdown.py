"""Notes from Markdown: a heading, a `Moves:` line, then the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import chess
from markdown_it import MarkdownIt
from markdown_it.token import Token

from plylab.book.theory.notes import Note
from plylab.book.theory.reading import Skipped, make_note, moves_in
from plylab.core.pgn.reader import quoted

_FIELD = re.compile(r"\s*(?:[-*+]\s+)?(moves|source|licen[cs]e)\s*[:：](.*)", re.IGNORECASE)
_BREAKS = ("softbreak", "hardbreak")


@dataclass(slots=True)
class _Section:
    title: str
    level: int
    line: int
    fields: dict[str, str] = field(default_factory=dict)
    paragraphs: list[str] = field(default_factory=list)
    repeats_moves: bool = False


def markdown_notes(text: str) -> Iterator[Note | Skipped]:
    """A lower heading without moves belongs to the note above it.

    `Source:` and `Licence:` hold for their note, or from there on when they stand outside one.
    """
    sections: list[_Section] = []
    for section in _sections(text):
        last = sections[-1] if sections else None
        lower = last and "moves" in last.fields and section.level > last.level
        if last and lower and "moves" not in section.fields:
            last.paragraphs += [section.title, *section.paragraphs]
            last.fields |= section.fields
        else:
            sections.append(section)
    shared = {"source": "", "license": ""}
    for section in sections:
        where = f"line {section.line}" + f" ({quoted(section.title)})" * bool(section.title)
        fields = shared | section.fields
        if section.repeats_moves:
            yield Skipped(where, "it has two Moves lines. Give each its own heading.")
        elif fields.get("moves"):
            body = "\n\n".join(section.paragraphs)
            yield make_note(
                where, section.title, fields["moves"], body, fields["source"], fields["license"]
            )
        else:
            shared = fields
            if any(map(str.strip, section.paragraphs)):
                yield Skipped(where, "it has no moves. Add a line like 'Moves: 1. e4 e5'.")


def _sections(text: str) -> list[_Section]:
    # A paragraph that starts "4. Ba4" is no list, and front matter is no heading.
    parser = MarkdownIt().disable(["list", "lheading", "code"])
    sections = [_Section("", 0, 1)]
    tokens = parser.parse(text)
    for place, token in enumerate(tokens):
        if token.type == "fence":
            _add(sections[-1], token.content)
        elif token.type == "inline" and tokens[place - 1].type == "heading_open":
            level, line = int(tokens[place - 1].tag[1]), token.map[0] + 1 if token.map else 1
            sections.append(_Section(_plain(token), level, line))
        elif token.type == "inline":
            _add(sections[-1], _plain(token))
    return sections


def _plain(inline: Token) -> str:
    return "".join(
        "\n" if child.type in _BREAKS else child.content
        for child in inline.children or ()
        if child.type not in ("html_inline", "image")
    )


def _add(section: _Section, paragraph: str) -> None:
    prose: list[str] = []
    wrapping = section.fields.get("moves") == ""
    for line in paragraph.split("\n"):
        if found := _FIELD.match(line):
            key = found[1].lower().replace("licence", "license")
            wrapping = key == "moves"
            section.repeats_moves |= wrapping and key in section.fields
            section.fields[key] = found[2].strip()
        elif wrapping and all(
            chess.SAN_REGEX.match(move) or move.startswith("O-O")
            for word in line.split()
            for move in moves_in(word)
        ):
            section.fields["moves"] += f" {line}"
        else:
            wrapping = False
            prose.append(line)
    section.paragraphs.append(" ".join(prose))

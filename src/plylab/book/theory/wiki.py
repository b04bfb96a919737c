"""Notes from a MediaWiki XML export of Wikibooks' Chess Opening Theory, a page at a time."""

import re
from collections.abc import Iterator
from itertools import accumulate
from urllib.parse import quote
from xml.etree.ElementTree import Element

import mwparserfromhell
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse
from mwparserfromhell.nodes import Node, Tag, Wikilink
from mwparserfromhell.wikicode import Wikicode

from plylab.book.theory.notes import Note
from plylab.book.theory.reading import Skipped, make_note
from plylab.core.errors import BadInput
from plylab.core.pgn.reader import quoted

BOOK = "Chess Opening Theory"
MAX_MARKUP = 100_000
# The parser of markup reads on to the page's end from each tag or bracket that is never closed.
MAX_UNCLOSED = 50
MAX_ELEMENT = 5_000_000
_DEEPEST = 20
WIKIBOOKS_LICENCE = "CC BY-SA 4.0"

_WIKIBOOKS = re.compile(r"https?://[a-z-]+\.wikibooks\.org/")
_NOT_PROSE = re.compile(
    r"theory table|references|see also|external links|statistics|all possible", re.IGNORECASE
)
_NOT_A_WORD = re.compile(r"\s*(file|image|category|[a-z]{2}):", re.IGNORECASE)
_SWITCH = re.compile(r"__[A-Z]+__")
_PAIRS = tuple(
    re.compile(f"({opens})|{closes}", re.IGNORECASE)
    for opens, closes in (
        (r"\{", r"\}"),
        (r"\[", r"\]"),
        (r"<[^\s<]", ">"),
        (r"<(?![bh]r\b|[^<>]*/>)\w", "</"),
        ("<!--", "-->"),
    )
)


class _Stream:
    """`unclosed` counts the characters since the reader last came to the end of an element."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self.unclosed = 0

    def read(self, size: int = -1, /) -> str:
        line = next(self._lines, None)
        if line is None:
            return ""
        self.unclosed += len(line) + 1
        if self.unclosed > MAX_ELEMENT:
            raise BadInput(f"an element holds over {MAX_ELEMENT:,} characters. Export it again.")
        return f"{line}\n"


def wiki_notes(lines: Iterator[str]) -> Iterator[Note | Skipped]:
    """The last revision of each page. XML that is damaged or has a DTD raises BadInput."""
    stream = _Stream(lines)
    parents: list[Element] = []
    base = title = markup = ""
    try:
        for event, element in iterparse(stream, ("start", "end"), forbid_dtd=True):
            name = element.tag.rpartition("}")[2]
            if event == "start":
                if len(parents) > _DEEPEST or (not parents and name != "mediawiki"):
                    raise BadInput("this XML is no MediaWiki export. Use Special:Export.")
                parents.append(element)
                continue
            parents.pop()
            stream.unclosed = 0
            if not parents:
                continue
            del parents[-1][:]
            match parents[-1].tag.rpartition("}")[2], name:
                case _, "base":
                    base = (element.text or "").strip()
                case "page", "title":
                    title = element.text or ""
                case "revision", "text":
                    markup = element.text or ""
                case _, "page":
                    yield _page(title, markup, base)
                    title = markup = ""
    except DefusedXmlException:
        raise BadInput("the XML has a DOCTYPE, which no export has. Export it again.") from None
    except ParseError as error:
        raise BadInput(f"the XML is damaged ({error}). Export it again.") from None


def _page(title: str, markup: str, base: str) -> Note | Skipped:
    where = f"the page {quoted(title)}"
    book, *moves = " ".join(title.replace("_", " ").split()).split("/")
    if book != BOOK or not moves:
        return Skipped(where, f"it is not a position of {BOOK}")
    if markup.lstrip().upper().startswith("#REDIRECT"):
        return Skipped(where, "it is a redirect")
    if len(markup) > MAX_MARKUP:
        return Skipped(where, f"it has over {MAX_MARKUP:,} characters of markup")
    if any(_most_open(pair, markup) > MAX_UNCLOSED for pair in _PAIRS):
        return Skipped(where, f"its markup has over {MAX_UNCLOSED} tags or brackets open at once")
    address = f"{base.rpartition('/')[0]}/{quote(title.strip().replace(' ', '_'))}" if base else ""
    licence = WIKIBOOKS_LICENCE if _WIKIBOOKS.match(base) else ""
    source = f"Wikibooks contributors, {address}" if licence else address
    try:
        text = _prose(markup)
    except RecursionError:
        return Skipped(where, "its markup is nested too deeply")
    return make_note(where, "", " ".join(moves), text, source, licence)


def _most_open(pair: re.Pattern[str], markup: str) -> int:
    steps = (1 if mark[1] else -1 for mark in pair.finditer(markup))
    return max(accumulate(steps, lambda depth, step: max(0, depth + step), initial=0))


def _prose(markup: str) -> str:
    """Without diagrams, tables, footnotes, headings and the sections that hold only those."""
    code = mwparserfromhell.parse(markup)
    _prune(code)
    parts = []
    for section in code.get_sections(flat=True, include_lead=True):
        headings = section.filter_headings(recursive=False)
        if not (headings and _NOT_PROSE.match(headings[0].title.strip_code().strip())):
            body = "".join(map(str, section.nodes[len(headings) :]))
            parts.append(mwparserfromhell.parse(body).strip_code())
    return _SWITCH.sub("", "\n\n".join(parts))


def _prune(code: Wikicode) -> None:
    """In one pass. `Wikicode.remove` searches the whole page for each node."""
    code.nodes[:] = [node for node in code.nodes if not _unwanted(node)]
    for node in code.nodes:
        for child in node.__children__():
            _prune(child)


def _unwanted(node: Node) -> bool:
    if isinstance(node, Tag):
        return str(node.tag).lower() in ("ref", "table", "gallery")
    return isinstance(node, Wikilink) and bool(_NOT_A_WORD.match(str(node.title)))

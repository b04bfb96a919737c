"""Notes from a MediaWiki XML export of Wikibooks' Chess Opening Theory, a page at a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote
from xml.etree.ElementTree import Element

import mwparserfromhell
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, iterparse

from plylab.book.theory.notes import Note
from plylab.book.theory.reading import Skipped, make_note
from plylab.core.errors import BadInput
from plylab.core.pgn.reader import quoted

BOOK = "Chess Opening Theory"
MAX_MARKUP = 100_000
WIKIBOOKS_LICENCE = "CC BY-SA 4.0"

_WIKIBOOKS = re.compile(r"https?://[a-z-]+\.wikibooks\.org/")
_NOT_PROSE = re.compile(
    r"theory table|references|see also|external links|statistics|all possible", re.IGNORECASE
)
_NOT_A_WORD = re.compile(r"\s*(file|image|category|[a-z]{2}):", re.IGNORECASE)
_SWITCH = re.compile(r"__[A-Z]+__")


class _Stream:
    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines

    def read(self, size: int = -1, /) -> str:
        line = next(self._lines, None)
        return "" if line is None else f"{line}\n"


def wiki_notes(lines: Iterator[str]) -> Iterator[Note | Skipped]:
    """The last revision of each page. XML that is damaged or has a DTD raises BadInput."""
    root: Element | None = None
    base = markup = ""
    try:
        for event, element in iterparse(_Stream(lines), ("start", "end"), forbid_dtd=True):
            name = element.tag.rpartition("}")[2]
            if root is None:
                root = element
                if name != "mediawiki":
                    raise BadInput("this XML is no MediaWiki export. Use Special:Export.")
            elif event == "end" and name == "base":
                base = (element.text or "").strip()
            elif event == "end" and name == "revision":
                markup = element.findtext("{*}text") or ""
                element.clear()
            elif event == "end" and name == "page":
                yield _page(element.findtext("{*}title") or "", markup, base)
                markup = ""
                root.clear()
    except DefusedXmlException:
        raise BadInput("the XML has a DOCTYPE, which no export has. Export it again.") from None
    except ParseError as error:
        raise BadInput(f"the XML is damaged ({error}). Export it again.") from None


def _page(title: str, markup: str, base: str) -> Note | Skipped:
    where = f"the page {quoted(title)}"
    book, *moves = title.strip().replace("_", " ").split("/")
    if book != BOOK or not moves:
        return Skipped(where, f"it is not a position of {BOOK}")
    if markup.lstrip().upper().startswith("#REDIRECT"):
        return Skipped(where, "it is a redirect")
    if len(markup) > MAX_MARKUP:
        return Skipped(where, f"it has over {MAX_MARKUP:,} characters of markup")
    address = f"{base.rpartition('/')[0]}/{quote(title.strip().replace(' ', '_'))}" if base else ""
    licence = WIKIBOOKS_LICENCE if _WIKIBOOKS.match(base) else ""
    source = f"Wikibooks contributors, {address}" if licence else address
    try:
        text = _prose(markup)
    except RecursionError:
        return Skipped(where, "its markup is nested too deeply")
    return make_note(where, "", " ".join(moves), text, source, licence)


def _prose(markup: str) -> str:
    """Without diagrams, tables, footnotes, headings and the sections that hold only those."""
    code = mwparserfromhell.parse(markup)
    unwanted = [
        *code.filter_tags(matches=lambda tag: str(tag.tag).lower() in ("ref", "table", "gallery")),
        *code.filter_wikilinks(matches=lambda link: bool(_NOT_A_WORD.match(str(link.title)))),
    ]
    for node in unwanted:
        with suppress(ValueError):  # It went with the node around it.
            code.remove(node)
    parts = []
    for section in code.get_sections(flat=True, include_lead=True):
        headings = section.filter_headings(recursive=False)
        if not (headings and _NOT_PROSE.match(headings[0].title.strip_code().strip())):
            body = "".join(map(str, section.nodes[len(headings) :]))
            parts.append(mwparserfromhell.parse(body).strip_code())
    return _SWITCH.sub("", "\n\n".join(parts))

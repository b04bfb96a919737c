"""Reading notes from PGN, Markdown and MediaWiki exports."""

import gzip
from xml.sax.saxutils import escape

import pytest

from plylab.book.theory import files as theory_files
from plylab.book.theory.files import read_notes
from plylab.book.theory.notes import Note
from plylab.core.errors import BadInput

STUDY = """[Event "Mine: Spanish"]
[StudyName "Mine"]
[ChapterName "Spanish"]
[ChapterURL "https://lichess.org/study/a/b"]

{ Welcome. } 1. e4 e5 { Solid (very). } { [%cal Gg1f3] } (1... c5 $1 { Sharp. } 2. Nf3
({ Quiet. } 2. c3) (2. Ke3 { Lost. }) 2... d6 { Flexible. }) 2. Nf3 ; Attacks.
*

[Event "Puzzle"]
[FEN "4k3/8/8/8/8/8/4P3/4K3 w - - 0 1"]

1. e4 { Push. } *

1. d4 { Other. } *
"""
MARKDOWN = """# Mine
Source: A club
Licence: CC0

## The *Spanish*
**Moves:** 1.e4 e5
2.Nf3 Nc6 3.Bb5
Press the [centre](https://example.org).

4. Ba4 comes next.

### Plans
Castle.

## Broken
Moves: 1. e5

Text.

## No moves
Text.

## Queen's pawn
- Moves: d4
- License: MIT

Slow.
"""
PAGE = """{{Chess Opening Theory/Position|Open game|eco=C20}}
== 1...e5 ==
[[File:Board.png|thumb|A board]]'''Black''' takes the [[w:Centre|centre]].<ref>A book</ref>
{| class="x"
| 2. Nf3
|}
== Theory table ==
1. e4 e5
[[Category:Chess]]"""


def export(*pages, base="https://en.wikibooks.org/wiki/Main_Page"):
    body = "".join(
        f"<page><title>{title}</title><revision><text>Old.</text></revision>"
        f"<revision><text>{escape(text)}</text></revision></page>\n"
        for title, text in pages
    )
    return (
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">\n'
        f"<siteinfo><base>{base}</base></siteinfo>{body}</mediawiki>"
    )


@pytest.fixture
def read(tmp_path):
    def notes_and_skips(content, **options):
        path = tmp_path / "notes"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        found = list(read_notes(path, **options))
        notes = [each for each in found if isinstance(each, Note)]
        return notes, [f"{each.where}: {each.why}" for each in found if each not in notes]

    return notes_and_skips


def test_each_comment_of_a_study_lands_on_its_position(read):
    notes, skipped = read(STUDY)

    assert {" ".join(note.line): note.text for note in notes} == {
        "e4 e5": "Solid (very).",
        "e4 c5": "Sharp.",
        "e4 c5 c3": "Quiet.",
        "e4 c5 Nf3 d6": "Flexible.",
        "e4 e5 Nf3": "Attacks.",
        "d4": "Other.",
    }
    assert (notes[0].title, notes[0].source) == ("Spanish", "Mine, https://lichess.org/study/a/b")
    assert (notes[-1].source, notes[-1].licence) == ("notes", "licence not stated")
    for said, why in zip(skipped, ["follows no move", "'Ke3' is not legal", "set-up"], strict=True):
        assert why in said
    assert "line 7" in skipped[1]


def test_malformed_tags_and_braces_in_a_comment_leave_the_notes(read):
    notes, skipped = read('[Event "Mine\r"]\n[Annotator ]\n[Site x]\n1. e4 {See {this}.} *')

    assert [(note.line, note.text, note.source) for note in notes] == [
        (("e4",), "See (this).", "Mine, x")
    ]
    assert not skipped


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_markdown_gives_plain_notes_with_their_credit(read, encoding):
    notes, skipped = read(MARKDOWN.replace("\n", "\r\n").encode(encoding))

    text = "Press the centre.\n\n4. Ba4 comes next.\n\nPlans\n\nCastle."
    assert notes == [
        Note("The Spanish", ("e4", "e5", "Nf3", "Nc6", "Bb5"), text, "A club", "CC0"),
        Note("Queen's pawn", ("d4",), "Slow.", "A club", "MIT"),
    ]
    assert "'Broken'" in skipped[0] and "not legal" in skipped[0]
    assert "'No moves'" in skipped[1]


def test_a_wikibooks_page_loses_its_markup_and_keeps_its_credit(read):
    pages = export(
        ("Chess Opening Theory/1. e4/1...e5", PAGE),
        ("Chess Opening Theory/1. e4/1... e5", "#REDIRECT [[x]]"),
        ("Chess Opening Theory/1. e5", "Text."),
        ("Cookbook/Soup", "Text."),
    )

    [note], skipped = read(gzip.compress(pages.encode()))

    assert (note.line, note.text) == (("e4", "e5"), "Black takes the centre.")
    assert note.source.endswith("wikibooks.org/wiki/Chess_Opening_Theory/1._e4/1...e5")
    assert note.licence == "CC BY-SA 4.0"
    for said, why in zip(skipped, ["redirect", "not legal", "Cookbook"], strict=True):
        assert why in said


def test_another_wiki_is_not_given_the_licence_of_wikibooks(read):
    pages = export(("Chess Opening Theory/1. e4", "Text."), base="https://example.org/wiki/Main")

    assert read(pages)[0][0].licence == "licence not stated"
    assert read(pages, licence="CC0")[0][0].licence == "CC0"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE m [<!ENTITY a "b">]><mediawiki>&a;</mediawiki>', "DOCTYPE"),
        ("<mediawiki><page>", "damaged"),
        ('<?xml version="1.0"?><html/>', "no MediaWiki export"),
        ("1. e4 { Open", "line 1: a comment opens"),
        ("1. e4 (1. d4 { A } *", "inside a variation"),
        ("1. e4 ) e5", "closes nothing"),
        ("1. e4 " + "(" * 200, "nest"),
        ("# Long\n" + "x" * 2000, "over 1,000 characters"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(read, monkeypatch, content, cause):
    monkeypatch.setattr(theory_files, "MAX_CHARACTERS", 1000)

    with pytest.raises(BadInput, match=cause):
        read(content)


def test_notes_past_the_limits_are_named(read):
    deep = "Nf3 Nf6 Ng1 Ng8 " * 16

    notes, skipped = read(f"# A\nMoves: {deep}\n\nText.\n# B\nMoves: e4\n\n{'word ' * 5000}")

    assert notes == []
    assert "60 plies" in skipped[0] and "20,000 characters" in skipped[1]
    assert "60 plies" in read(f"1. {deep} {{ Text. }}")[1][0]


@pytest.mark.parametrize("opener", ["<a ", "<a>/>", "{{a|", "[[a|", "<!--", "{|\n"])
def test_a_page_of_markup_that_never_closes_is_skipped_unparsed(read, opener):
    notes, [skipped] = read(export(("Chess Opening Theory/1. e4", opener * 60)))

    assert notes == []
    assert "open at once" in skipped


def test_a_page_may_have_many_closed_and_single_tags(read):
    markup = "{{a|<ref>b</ref>}}<ref name=c/><br>" * 1000 + "<b>Good<ref>d</ref>.</b>"

    [note], _ = read(export(("Chess\u00a0Opening Theory/1. e4", markup)))

    assert note.text == "Good."

"""Notes from annotated PGN: each comment, in the main line or a variation.

The reader of games skips variations and cuts comments short, so this one walks the text itself.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import chess

from plylab.book.theory.notes import Note
from plylab.book.theory.reading import MAX_PLIES, TOO_DEEP, Skipped, make_note
from plylab.core.pgn.braces import flat_comments
from plylab.core.pgn.reader import PgnError, PgnGame, quoted
from plylab.core.pgn.replay import variant, written_move
from plylab.core.pgn.tag_lines import read_tag, whole_tags
from plylab.core.pgn.words import LONGEST_WORD, meaning

MAX_NESTING = 100

_TOKEN = re.compile(
    r'\[\s*(?P<tag>\w+)\s*["“](?P<value>[^\n]{0,2000}?)["”]\s*\]'
    r"|^(?P<malformed>\[(?!%).*)"
    r"|\{(?P<comment>[^}]*)(?P<closed>\})?|;(?P<remark>.*)|^%.*"
    r"|(?P<word>[()]|[^\s(){;]+)",
    re.MULTILINE,
)
# Arrows, clocks and evaluations.
_COMMAND = re.compile(r"\[%[^\[\]]*\]")
_NEXT_GAME = re.compile(r'^\[Event "', re.MULTILINE)


@dataclass(slots=True)
class _Branch:
    """A line being read. Once it has a `fault`, its moves are no longer followed."""

    sans: tuple[str, ...] = ()
    board: chess.Board = field(default_factory=chess.Board)
    before: chess.Board | None = None
    fault: str = ""
    comments: list[str] = field(default_factory=list)
    comment_line: int = 0

    def play(self, word: str) -> None:
        if len(self.sans) >= MAX_PLIES:
            self.fault = self.fault or TOO_DEEP
        if self.fault:
            return
        try:
            move = written_move(self.board, word, 0)
        except PgnError as error:
            self.fault = error.reason
        else:
            self.before = self.board.copy(stack=False)
            self.sans += (self.board.san_and_push(move),)

    def variation(self) -> "_Branch":
        if self.fault or self.before is None:
            return _Branch(fault=self.fault or "its variation follows no move")
        return _Branch(self.sans[:-1], self.before.copy(stack=False))


def pgn_notes(text: str) -> Iterator[Note | Skipped]:
    """A comment is about the move before it, or at the head of a variation about the one after.

    Raises PgnError for brackets that do not pair, since no later position could be trusted.
    """
    tags: dict[str, str] = {}
    branches: list[_Branch] = []
    line, counted = 1, 0
    text = "\n".join(flat_comments(whole_tags(text.split("\n"))))
    for token in _TOKEN.finditer(text):
        line += text.count("\n", counted, token.start())
        counted = token.start()
        if token["tag"]:
            if branches:
                yield from _game_end(branches, tags, line)
            tags[token["tag"]] = re.sub(r'\\(["\\])', r"\1", token["value"])
            continue
        if token["malformed"] and (tag := read_tag(token["malformed"], 0)):
            if branches and tag.is_well_known:
                yield from _game_end(branches, tags, line)
            tags[tag.name] = tag.value
            continue
        word, comment = token["word"] or token["malformed"], token["comment"]
        if comment is not None and (not token["closed"] or _NEXT_GAME.search(comment)):
            raise PgnError(line, "a comment opens here and never closes. Add its '}'.")
        said = _COMMAND.sub("", comment or token["remark"] or "").strip()
        if not (word or said):
            continue
        if not branches:
            branches.append(_Branch(fault=_unusable(tags)))
        branch = branches[-1]
        if said:
            branch.comment_line = branch.comment_line if branch.comments else line
            branch.comments.append(said)
        elif word == "(":
            if len(branches) > MAX_NESTING:
                raise PgnError(line, f"variations nest over {MAX_NESTING} deep. Split the game.")
            branches.append(branch.variation())
        elif word == ")":
            if len(branches) == 1:
                raise PgnError(line, "')' closes nothing. Remove it or add its opening bracket.")
            yield from _said(branches.pop(), tags)
        else:
            for kind, value in meaning(word[:LONGEST_WORD]):
                if kind == "move":
                    if branch.before or len(branches) == 1:
                        yield from _said(branch, tags)
                    branch.play(value)
                elif kind == "result" and len(branches) == 1:
                    yield from _game_end(branches, tags, line)
    if branches:
        yield from _game_end(branches, tags, line)


def _unusable(tags: dict[str, str]) -> str:
    if name := variant(PgnGame(0, tags)):
        return f"its game is of the variant {quoted(name)}"
    if tags.get("FEN", "").split()[:3] not in ([], chess.STARTING_FEN.split()[:3]):
        return "its game starts from a set-up position. Give the moves from the start."
    return ""


def _game_end(branches: list[_Branch], tags: dict[str, str], line: int) -> Iterator[Note | Skipped]:
    if len(branches) > 1:
        raise PgnError(line, "the game ends inside a variation. Add its ')'.")
    yield from _said(branches.pop(), tags)
    tags.clear()


def _said(branch: _Branch, tags: dict[str, str]) -> Iterator[Note | Skipped]:
    if not branch.comments:
        return
    text, branch.comments = "\n\n".join(branch.comments), []
    where = f"the comment at line {branch.comment_line} ({quoted(text[:30])})"
    if branch.fault or not branch.sans:
        yield Skipped(where, branch.fault or "it follows no move")
        return

    def first(*names: str) -> str:
        return next((tags[name] for name in names if tags.get(name, "").strip("? ")), "")

    source = [first("StudyName", "Event"), first("Annotator"), first("ChapterURL", "Site")]
    yield make_note(
        where,
        first("ChapterName"),
        " ".join(branch.sans),
        text,
        ", ".join(filter(None, source)),
        first("Licence", "License"),
    )

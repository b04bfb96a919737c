"""Split PGN into games, strictly and one game at a time.

python-chess's reader drops words it does not know and splits games at some blank lines. Here
every word is a move, a number, a result or an annotation, and layout decides little.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from plylab.core.errors import BadInput
from plylab.core.pgn.words import LONGEST_WORD, meaning

# The rules allow no game of 18,000 plies. The caps keep memory flat whatever the file holds.
MAX_PLIES = 18_000
MAX_TAGS = 500
MAX_COMMENT = 500

_STRUCTURE = re.compile(r"[{}();\[]")
_TAG = re.compile(r'\[\s*([\w+#=:-]+)\s*"((?:[^"\\]|\\.)*+)"\s*\]')
# Many programs leave quotes and backslashes unescaped, and word processors curl the quotes.
_UNTIDY_TAG = re.compile(r'\[\s*([\w+#=:-]+)\s*["“”„](.*?)["“”]\s*\](?=\s*(?:\[|\Z))')
_ESCAPE = re.compile(r'\\(["\\])')
_GAME_START = re.compile(r'\s*\[(?:Event|FEN) ".*"\]\s*\Z')
_SPELLINGS = {
    name.lower(): name
    for name in ("Event", "Site", "Date", "Round", "White", "Black", "Result", "FEN", "Variant")
}


class PgnError(BadInput):
    """A mistake at one line. The caller knows the file's name and adds it."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(line, reason)
        self.line = line
        self.reason = reason

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"


@dataclass(slots=True)
class PgnGame:
    """A game as written. Its moves are unchecked words until `pgn_replay` plays them."""

    line: int
    tags: dict[str, str] = field(default_factory=dict)
    moves: list[str] = field(default_factory=list)
    move_lines: list[int] = field(default_factory=list)
    # The start of each comment on the main line, with the number of moves before it.
    comments: list[tuple[int, str]] = field(default_factory=list)
    # The marker that ends the movetext. The Result tag is among the tags.
    result: str | None = None
    # The first mistake in the layout. With one, the moves may be incomplete.
    error: PgnError | None = None


def read_games(lines: Iterable[str]) -> Iterator[PgnGame]:
    """Each game's tags, main line and result. Never raises: a broken game carries its `error`.

    A game ends at its result, at the next game's tags, or where a line starts again from move 1.
    Moves with neither tags nor numbers are one game to a line. Variations, annotations and
    lines that start with `%` or `#` are skipped.
    """
    reader = _Reader()
    for line in lines:
        reader.read(line)
        if reader.finished:
            yield from reader.finished
            reader.finished.clear()
    reader.finish()
    yield from reader.finished


def quoted(text: str) -> str:
    """A piece of someone's file, short and free of control characters, for a message."""
    return repr(text if len(text) <= 100 else text[:100] + "…")


class _Reader:
    def __init__(self) -> None:
        self.finished: list[PgnGame] = []
        self._line = 0
        self._reset()

    def _reset(self) -> None:
        self._game: PgnGame | None = None
        self._in_movetext = False
        self._after_gap = False
        self._numbered = False
        self._depth = 0
        self._comment = ""
        # The lines at which something was opened that still waits for its end, or 0.
        self._comment_line = 0
        self._variation_line = 0
        self._number_line = 0

    def read(self, line: str) -> None:
        self._line += 1
        if self._comment_line and _GAME_START.match(line):
            self.finish()
        if not self._comment_line and line.lstrip()[:1] in ("", "%", "#"):
            self._after_gap = True
            return
        at = 0
        while at < len(line):
            if self._comment_line:
                at = self._read_comment(line, at)
                if not at:
                    return
            mark = _STRUCTURE.search(line, at)
            end = mark.start() if mark else len(line)
            if end > at and not self._depth:
                self._words(line[at:end], starts_line=at == 0)
            at = self._structure(line, end) if mark else end
        game = self._game
        bare = game and game.moves and not game.tags and not self._numbered
        if bare and not self._depth and not self._comment_line:
            self.finish()

    def finish(self) -> None:
        if self._comment_line:
            self._fail(self._comment_line, "a comment opens here and never closes. Add its '}'.")
        if self._depth:
            self._fail(
                self._variation_line, "a variation opens here and never closes. Add its ')'."
            )
        if self._number_line:
            self._fail(self._number_line, "the game stops at a move number. Add the move.")
        if self._game:
            self.finished.append(self._game)
        self._reset()

    def _read_comment(self, line: str, at: int) -> int:
        """Where to read on after the comment, or 0 if it runs past this line."""
        end = line.find("}", at)
        if len(self._comment) < MAX_COMMENT:
            self._comment += line[at:end] if end >= 0 else line[at:] + " "
        if end >= 0:
            game = self._game
            if game and not self._depth and len(game.comments) < MAX_PLIES:
                game.comments.append((len(game.moves), self._comment[:MAX_COMMENT].strip()))
            self._comment_line, self._comment = 0, ""
        return end + 1

    def _current(self) -> PgnGame:
        if self._game is None:
            self._game = PgnGame(self._line)
        return self._game

    def _fail(self, line: int, reason: str) -> None:
        game = self._current()
        game.error = game.error or PgnError(line, reason)

    def _structure(self, line: str, at: int) -> int:
        """Take the bracket or semicolon at `at`, and return where to read on."""
        mark = line[at]
        if mark == "[":
            return self._tag(line, at)
        if mark == ";":
            return len(line)
        if mark == "{":
            self._comment_line = self._line
        elif mark == "(":
            if not self._depth:
                self._variation_line = self._line
            self._depth += 1
            self._in_movetext = self._game is not None
        elif mark == ")" and self._depth:
            self._depth -= 1
        else:
            self._fail(
                self._line, f"'{mark}' closes nothing. Remove it or add its opening bracket."
            )
        return at + 1

    def _tag(self, line: str, at: int) -> int:
        tag = _TAG.match(line, at) or _UNTIDY_TAG.match(line, at)
        if tag is None:
            if self._in_movetext and not line[:at].strip():
                self.finish()
            self._fail(
                self._line, f'{quoted(line[at:])} is not a tag. Write one like [Event "Paris"].'
            )
            return len(line)
        name, value = _SPELLINGS.get(tag[1].lower(), tag[1]), tag[2]
        repeated = self._game is not None and name in self._game.tags
        if self._in_movetext or (repeated and (self._after_gap or name in ("Event", "FEN"))):
            self.finish()
        self._after_gap = False
        tags = self._current().tags
        if len(tags) < MAX_TAGS:
            tags[name] = _ESCAPE.sub(r"\1", value) if "\\" in value else value
        else:
            self._fail(self._line, f"the game has more than {MAX_TAGS} tags. Remove some.")
        return tag.end()

    def _words(self, text: str, *, starts_line: bool) -> None:
        words = text.split()
        if starts_line and words and self._game and self._game.moves and _from_move_one(words):
            self.finish()
        for word in words:
            if len(word) > LONGEST_WORD:
                word = word[:LONGEST_WORD] + "~"
            for kind, value in meaning(word):
                game = self._game or self._current()
                self._in_movetext = True
                if kind == "move":
                    self._number_line = 0
                    if len(game.moves) < MAX_PLIES:
                        game.moves.append(value)
                        game.move_lines.append(self._line)
                    else:
                        self._fail(self._line, f"the game passes {MAX_PLIES:,} plies. Split it.")
                elif kind == "result":
                    # Some programs number the move that was never made: `41. 1-0`.
                    self._number_line = 0
                    game.result = value
                    self.finish()
                else:
                    self._numbered = True
                    self._number_line = self._line


def _from_move_one(words: list[str]) -> bool:
    """Whether these words start with White's first move; `1. ... e5` is Black's."""
    kinds = [kind for word in words[:2] for kind, _ in meaning(word[:LONGEST_WORD])]
    return kinds[:1] == ["first"] and kinds[1:2] != ["number"]

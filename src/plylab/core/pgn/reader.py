"""Split PGN into games, strictly and one game at a time.

python-chess's reader drops words it does not know and splits games at some blank lines. Here
every word is a move, a number, a result or an annotation, and layout decides little.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from plylab.core.errors import BadInput
from plylab.core.pgn.braces import flat_comments
from plylab.core.pgn.tag_lines import Tag, read_tag, whole_tags
from plylab.core.pgn.words import LONGEST_WORD, MOVE_LIKE, meaning

# The rules allow no game of 18,000 plies. The caps keep memory flat whatever the file holds.
MAX_PLIES = 18_000
MAX_TAGS = 500
MAX_COMMENT = 500

_STRUCTURE = re.compile(r"[{}();\[]")
_COMMAND = re.compile(r"\[%[^\[\]]*\]")
_GAME_START = re.compile(r'\s*\[(?:Event|FEN) ".*"\]\s*\Z')
_TO_BLACKS_HALF = re.compile(r".*[5-8]")
_WHITES_FIRST_MOVE = re.compile(r"(?:[a-h]2-?)?[a-h][34]|(?:N|N?[bg]1-?)[acfh]3")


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
    # The move number that the movetext begins with, if it begins with one.
    first_number: int | None = None
    # The game has no result, and was ended by a line that starts again from move 1.
    ends_at_restart: bool = False
    # The first mistake in the layout. With one, the moves may be incomplete.
    error: PgnError | None = None


def read_games(lines: Iterable[str]) -> Iterator[PgnGame]:
    """Each game's tags, main line and result. Never raises: a broken game carries its `error`.

    A game ends at its result, at the next game's tags, or where a line starts again from move 1.
    Moves with neither tags nor numbers are one game to a line. Variations, annotations and
    lines that start with `%` or `#` are skipped.
    """
    reader = _Reader()
    for line in flat_comments(whole_tags(lines)):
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
        self._unclosed_tag: PgnError | None = None
        # A line has begun with `1.`, and the move after it will show whether a new game has.
        self._restart_line = 0
        self._repeats_one = False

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
        if self._unclosed_tag and not self._in_movetext:
            self._fail(self._unclosed_tag.line, self._unclosed_tag.reason)
        if self._game:
            self.finished.append(self._game)
        self._reset()

    def _read_comment(self, line: str, at: int) -> int:
        """Where to read on after the comment, or 0 if it runs past this line."""
        end = line.find("}", at)
        if len(self._comment) < MAX_COMMENT:
            self._comment += line[at:end] if end >= 0 else line[at:] + " "
        if end >= 0:
            # A comment on the line of a game's result belongs to that game.
            game = self._game or (self.finished[-1] if self.finished else None)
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
        tag = read_tag(line, at)
        if tag is None and (command := _COMMAND.match(line, at)):
            return command.end()
        if tag is None or (tag.malformed and not self._is_among_tags(tag, line[:at])):
            self._fail(self._line, _not_a_tag(line[at:]))
            return len(line)
        repeated = self._game is not None and tag.name in self._game.tags
        if self._in_movetext and not repeated and self._game and _has_only_prose(self._game):
            # Words between the tags of one game are a remark.
            self._game.moves.clear()
            self._game.move_lines.clear()
            self._in_movetext, self._number_line = False, 0
        if self._in_movetext or (repeated and (self._after_gap or tag.name in ("Event", "FEN"))):
            self.finish()
        self._after_gap = False
        self._unclosed_tag = None if tag.closed else PgnError(self._line, _not_a_tag(line[at:]))
        tags = self._current().tags
        if len(tags) >= MAX_TAGS:
            self._fail(self._line, f"the game has more than {MAX_TAGS} tags. Remove some.")
        elif tag.name and (tag.value or not tag.malformed):
            tags[tag.name] = tag.value
        return tag.end

    def _is_among_tags(self, tag: Tag, before: str) -> bool:
        """Whether malformed brackets stand where a tag would, and not among the moves."""
        if self._in_movetext:
            return tag.is_well_known and not before.strip()
        return not MOVE_LIKE.match(tag.name)

    def _words(self, text: str, *, starts_line: bool) -> None:
        for word in text.split():
            if len(word) > LONGEST_WORD:
                word = word[:LONGEST_WORD] + "~"
            for kind, value in meaning(word):
                if kind == "move" and self._restart_line:
                    self._restart_or_go_on(value)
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
                    if not self._numbered and not game.moves:
                        game.first_number = int(value.rstrip(".") or 1)
                    self._numbered = True
                    self._number_line = self._line
                    restarts = kind == "first" and starts_line and game.moves
                    self._restart_line = self._line if restarts else 0
                starts_line = False

    def _restart_or_go_on(self, move: str) -> None:
        """Decide whether a line's `1. move` begins a game. Some programs number Black's so."""
        game, line = self._current(), self._restart_line
        self._restart_line = 0
        if game.tags:
            goes_on = self._repeats_one or not _WHITES_FIRST_MOVE.fullmatch(move)
            goes_on |= "FEN" in game.tags and len(game.moves) == 1
        else:
            goes_on = len(game.moves) == 1 and bool(_TO_BLACKS_HALF.fullmatch(move))
        if goes_on:
            self._repeats_one = True
            return
        game.ends_at_restart = True
        self._number_line = 0
        self.finish()
        self._game = PgnGame(line, first_number=1)
        self._numbered = True


def _not_a_tag(text: str) -> str:
    return f'{quoted(text)} is not a tag. Write one like [Event "Paris"].'


def _has_only_prose(game: PgnGame) -> bool:
    return bool(game.tags) and not game.error and not any(map(MOVE_LIKE.match, game.moves))

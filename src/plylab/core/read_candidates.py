"""Reading a list of candidate moves from a model's reply."""

import re
from dataclasses import dataclass

import chess

from plylab.core.quoting import readable
from plylab.core.read_move import TOO_LONG, read_choice
from plylab.core.rejection import Rejection
from plylab.core.replies import prose_cues as cues
from plylab.core.replies.answers import CUT_OFF
from plylab.core.replies.fields import listed_moves
from plylab.core.replies.loose_json import Cut, Fields, find_json, find_key, outside, whole_json
from plylab.core.replies.notation import MOVE, read_tidy, undecorated
from plylab.core.replies.prose import read_written
from plylab.core.replies.text import MAX_REPLY_CHARS, plain, short_line, without_thoughts

MAX_CANDIDATES = 256

_NONE = Rejection("no_move", 'no move was named; list some, as {"candidates": [{"move": ...}]}')
_LIST_KEYS = ("candidates", "candidatemoves", "moves", "options", "topmoves", "bestmoves")
_OTHER_LIST_KEYS = ("suggestions", "choices", "possiblemoves", "candidatelist", "items")
_ITEM = re.compile(
    r"(?:[-•+|#> ]|\d{1,3}[.)|]|\d \||\.\.|[a-e]\) ){0,12}"
    r"(?:(?:candidate|option|move)(?: move)? ?\d?[:.)] ?)?[\"']?",
    re.IGNORECASE,
)
_INLINE = re.compile(r"\b(?:candidates?|candidate moves|options|consider)(?: are)?:? \[?", re.I)
_SEPARATOR = re.compile(r"(?:,? (?:and|or) |[,;/] ?| )")
_REASON = re.compile(r"[- ]*(?:reason(?:ing)?|why|rationale|idea): ?", re.IGNORECASE)
_OTHER_SECTION = re.compile(r"[# ]*(?:rejected|avoid|legal moves|lessons|threats)\b", re.I)


@dataclass(frozen=True, slots=True)
class Candidate:
    """A legal move that a reply puts forward. `loose` is as in `Choice`."""

    move: chess.Move
    reason: str = ""
    loose: bool = False


def read_candidates(board: chess.Board, reply: str) -> tuple[list[Candidate], list[Rejection]]:
    """The legal candidates in order, each once, and a rejection for each unusable one.

    A reply that names nothing gives one `no_move` rejection.
    """
    if len(reply) > MAX_REPLY_CHARS:
        return [], [TOO_LONG]
    entries = _entries(reply)
    if not entries:
        choice = read_choice(board, reply)
        if isinstance(choice, Rejection):
            return [], [choice if choice.answer else _NONE]
        return [Candidate(choice.move, choice.reason, choice.loose)], []
    candidates: dict[chess.Move, Candidate] = {}
    rejections: list[Rejection] = []
    for written, reason in entries[:MAX_CANDIDATES]:
        if isinstance(written, Cut):
            rejections.append(Rejection("no_move", CUT_OFF.reason, short_line(written)))
            continue
        if not reason and (split := _split(undecorated(written[:2000]))) and len(split) == 1:
            written, reason = split[0]
        verdict = read_tidy(board, written) or read_written(board, written, reason)
        if isinstance(verdict, Rejection):
            rejections.append(verdict)
        else:
            candidates.setdefault(verdict.move, Candidate(verdict.move, reason, verdict.loose))
    return list(candidates.values()), list(dict.fromkeys(rejections))


def _entries(reply: str) -> list[tuple[str, str]]:
    whole = whole_json(reply)
    if not isinstance(whole, Fields | list):
        reply = plain(without_thoughts(whole if isinstance(whole, str) else reply))
    found = find_json(reply)
    for piece in reversed(found):
        listed = find_key(piece.value, _LIST_KEYS + _OTHER_LIST_KEYS)
        if entries := _from_prose(listed) if isinstance(listed, str) else listed_moves(listed):
            return entries
    loose = [entry for piece in found for entry in listed_moves(piece.value)]
    return loose or _from_prose(outside(reply, found))


def _from_prose(text: str) -> list[tuple[str, str]]:
    text = re.sub(r"<(move|reason)>", r"\n\1: ", text)
    text = undecorated(re.sub(r"(?m)^( *+)\* ", r"\1- ", re.sub(r"</?\w{1,20}>", "\n", text)))
    entries: list[tuple[str, str]] = []
    skipping = False
    for line in text.splitlines():
        if len(entries) >= MAX_CANDIDATES:
            break
        if _OTHER_SECTION.match(line):
            skipping = True
        elif inline := _INLINE.search(line):
            skipping = False
            entries += _split(line[inline.end() :]) or _split(line)
        elif skipping:
            skipping = bool(line.strip())
        elif (reason := _REASON.match(line)) and entries and not entries[-1][1]:
            entries[-1] = (entries[-1][0], readable(line[reason.end() :]).strip('"'))
        else:
            entries += _split(line)
    return entries


def _split(line: str) -> list[tuple[str, str]]:
    """The move or moves that open a line, with the rest of the line as the reason."""
    marker = _ITEM.match(line)
    match = MOVE.match(line, marker.end() if marker else 0)
    if not match:
        return []
    rest = line[match.end() :]
    if len(match[0]) == 2 and not match.start() and cues.SQUARE_AFTER.match(rest):
        return []
    moves = [match[0]]
    while (gap := _SEPARATOR.match(line, match.end())) and (more := MOVE.match(line, gap.end())):
        if gap[0] == " " and match.start():
            break  # a variation, not a list
        match = more
        moves.append(match[0])
    reason = readable(line[match.end() :]).strip(" -—:|,.?\"']") if len(moves) == 1 else ""
    return [(move, reason) for move in moves]

"""Finding the chosen move in text that is not JSON."""

import re
from dataclasses import replace

import chess

from plylab.core.rejection import Rejection
from plylab.core.replies import prose_cues as cues
from plylab.core.replies.answers import (
    CUT_OFF,
    NO_MOVE,
    WITHDRAWN,
    Answer,
    Force,
    same,
    settle,
    several,
)
from plylab.core.replies.mentions import BARE_LEAD, NUMBER, SENTENCE_END, weigh
from plylab.core.replies.notation import MOVE, read_match, undecorated
from plylab.core.replies.text import short_line
from plylab.core.replies.written_move import Reading

MAX_MENTIONS = 1000

_FEN = re.compile(r"(?<![\w/])(?:[1-8a-zA-Z]{1,8}/){7}\w{1,8}(?: [wb] [KQkq-]{1,4} [\w-]{1,2})?")
_BOXED = re.compile(r"\\(?:boxed|fbox)\{+([^{}]{0,80})\}+")
_ANSWER_TAG = re.compile(
    r"<(?:(final[_-]?)?(?:(?:best|chosen|my)[_-]?)?(?:move|answer|choice)(?: \w+=\"\w+\")?"
    r"|(?:parameter|arg\w*)(?: name)?=\"?move\"?)>|<arg_key>move</arg_key>|<\|begin_of_box\|>"
    r"|\b(?:make|play|submit)_?move\((?:move ?= ?)?|<move (?:san|uci|value)=|\[(?:move|answer)\]",
    re.IGNORECASE,
)
_FROM_TO = re.compile(
    r"<?\bfrom[:>] ?\"?([a-h][1-8])\"?(?:</from>)?[\s,]{0,20}<?to[:>] ?\"?([a-h][1-8])"
)
_ACTION = r"(?:make|play|submit|do)[_-]?move"
_ACTION_LINE = re.compile(
    rf"(?im)(^[-> /]*|\baction: |[.!] )(?:{_ACTION}|(?:make|submit) move)(?: ?[:=] ?| )(?:move: )?"
)
_ACTION_VERB = re.compile(rf"(?i)\b{_ACTION} ")
_TAG = re.compile(r"</?[A-Za-z|][^<>\n]{0,60}>|\[/[A-Za-z]{1,10}\]")
_DOUBTFUL = re.compile(r" ?(?:\?{1,2}|\(\?{1,2}\))\.?\Z")
_OPEN_CASTLING = re.compile(r"""[>*`"'{$][O0]-[O0]\Z""")


def read_written(board: chess.Board, written: str, context: str = "") -> Reading | Rejection:
    """Read text that is meant to be one move, such as the value of a "move" key."""
    text = undecorated(written[:500]).strip()
    if match := MOVE.fullmatch(text.rstrip("?.")):
        return read_match(board, match, context)
    first = MOVE.search(text)
    leads = first and BARE_LEAD.fullmatch(text[: first.start()])
    verdict = read_prose(board, f"Move: {text}" if leads else text, context)
    if isinstance(verdict, Reading):
        return replace(verdict, loose=True)
    if verdict.kind == "no_move" and text:
        reason = "not a move; you cannot pass, resign or offer a draw, so play one legal move"
        return Rejection("no_move", reason, short_line(written))
    return verdict


def read_prose(board: chess.Board, reply: str, context: str = "") -> Reading | Rejection:
    """The move that the text commits to."""
    if _OPEN_CASTLING.search(reply[-4:]):
        return CUT_OFF
    text = _flatten(reply)
    if len(re.findall(r"(?i)\bmove \d", text)) == 1:
        text = re.sub(rf"(?i)\bmove {board.fullmove_number}:", "Move:", text)
    # After nothing but moves, a question mark is an annotation.
    if (mark := _DOUBTFUL.search(text[-8:])) and "\n" not in text:
        moves = text.removesuffix(mark[0])
        text = text if re.search(r"[^\d. ]", MOVE.sub("", moves)) else moves
    matches = list(MOVE.finditer(text))
    if len(matches) > MAX_MENTIONS:
        return several()
    if recited := _end_of_recital(board, text, matches):
        return read_match(board, recited)
    mentions = [weigh(board, text, matches, index, context) for index in range(len(matches))]
    live = [mention for mention in mentions if mention.force > Force.ASIDE]
    firm = [mention for mention in live if mention.force >= Force.DECLARED]
    firm += [
        Answer(NO_MOVE, Force.LABELLED, *label.span())
        for label in cues.EMPTY_LABEL.finditer(text)
        if not MOVE.search(label[1])
    ]
    if firm:
        return _unless_withdrawn(text, settle(text, sorted(firm, key=lambda a: a.start)), live)
    if any(not same(mention.verdict, live[0].verdict) for mention in live):
        return several()
    offered = [mention for mention in live if mention.force == Force.OFFERED]
    doubts = (cues.HEDGE, cues.CONTRAST, cues.FAULT, cues.RETRACTS, cues.GIVES_UP)
    if not offered or "?" in text or any(doubt.search(text) for doubt in doubts):
        return NO_MOVE
    return offered[0].verdict


def _flatten(reply: str) -> str:
    """Turn tags, boxes and headings into labels on the line of their move."""
    text = re.sub(r"~~[^~\n]{1,80}~~|(?<=```)[a-z]{1,10}\n", " ", reply)
    text = _BOXED.sub(r"\nFinal answer: \1\n", undecorated(_FEN.sub(" ", text)))
    text = re.sub(r"\A[-•] (?=\S{2,8}\Z)", "", text)
    text = re.sub(r"(?i)\bmove=", "Move: ", text)
    text = re.sub(r"(?i)\bpiece: (\w{4,6})\s++move: (?=[a-h][1-8]\b)", r"Move: \1 to ", text)
    text = _ACTION_VERB.sub("play ", _ACTION_LINE.sub(r"\1\nMove: ", text))
    text = _FROM_TO.sub(r"\1\2", text)
    text = re.sub(r"(?<=Move: )([a-h][1-8]) ([a-h][1-8])\Z", r"\1-\2", text)
    text = _ANSWER_TAG.sub(lambda tag: "\nFinal move: " if tag[1] else "\nMove: ", text)
    text = _TAG.sub(_untagged, text)
    text = re.sub(r":\s++", ": ", cues.HEADING.sub(r"\1: ", text))
    return re.sub(r" {2,}", " ", text).strip()


def _untagged(tag: re.Match[str]) -> str:
    name = tag[0][1:-1].replace("_", " ")
    if MOVE.fullmatch(name):
        return name
    sets_aside = cues.ELSEWHERE.search(name) or cues.NEGATED.search(name)
    return f"\n{name}: " if sets_aside and name[0] != "/" else "\n"


def _end_of_recital(
    board: chess.Board, text: str, matches: list[re.Match[str]]
) -> re.Match[str] | None:
    """The last move of a bare game score that runs up to the move now due."""
    if len(matches) < 2 or not text[0].isdigit() or re.search(r"[^\d.\s]", MOVE.sub("", text)):
        return None
    if "\n" in text and board.turn == chess.WHITE and len(matches) <= board.fullmove_number:
        return None  # a numbered list
    white = matches[-1 if board.turn == chess.WHITE else -2]
    number = NUMBER.search(text[: white.start()][-12:])
    due = number and number[1] == str(board.fullmove_number) and number[2] == "."
    return matches[-1] if due and matches[-1].end() == len(text) else None


def _unless_withdrawn(text: str, answer: Answer, live: list[Answer]) -> Reading | Rejection:
    if isinstance(answer.verdict, Rejection):
        return answer.verdict
    tail = text[answer.end :]
    annotated = answer.force >= Force.LABELLED and re.match(r"\?{1,2} ?(?:\n|\Z)", tail)
    alone = all(same(mention.verdict, answer.verdict) for mention in live)
    if cues.RETRACTS.search(tail) or (tail.startswith("?") and not (annotated and alone)):
        return WITHDRAWN
    if cues.UNDECIDED.search(text):
        return several()
    rivals = [m for m in live if m.start > answer.end and not same(m.verdict, answer.verdict)]
    if rivals and cues.CORRECTS.search(text[answer.end : rivals[-1].end + 30]):
        return several()
    if answer.force == Force.DECLARED:
        if cues.HEDGE_AFTER.match(tail) or cues.TRAILS_OFF.search(tail[-40:]):
            return NO_MOVE
        sentence = SENTENCE_END.split(tail[:320])[0]
        wishful = re.search(r"would|'d\b", text[max(0, answer.start - 30) : answer.start])
        if cues.CONTRAST.search(tail) and (rivals or wishful or cues.FAULT.search(tail)):
            return WITHDRAWN
        if cues.CONTRAST.search(sentence):
            return WITHDRAWN
        if re.match(r" (?:is|was|would be) ", sentence) and cues.FAULT.search(sentence):
            return WITHDRAWN
    return answer.verdict

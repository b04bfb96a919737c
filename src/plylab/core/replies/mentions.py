"""Weighing one mention of a move in prose: is it being played, or only talked about?"""

import re

import chess

from plylab.core.rejection import Rejection
from plylab.core.replies import prose_cues as cues
from plylab.core.replies.answers import CUT_OFF, NO_MOVE, Answer, Force, same, several
from plylab.core.replies.notation import MOVE, read_match
from plylab.core.replies.written_move import Reading

_REACH = 160
SENTENCE_END = re.compile(r"\n|(?<![.\s]\d)(?<![.\s]\d\d)(?<!\.)(?<!e\.g)[.!?] |\n\d")
NUMBER = re.compile(r"(?<![\w.])(\d{1,3}) ?(\.{1,3}|\. \.\.\.) ?$|(\.\.\.) ?$")
BARE_LEAD = re.compile(r"""[\s"'(\[{#>]*(?:\d{1,3} ?\.{1,3} ?)?(?:\.\.\.)? ?""")
_BARE_TAIL = re.compile(r"""[\s"')\]}.!,;]*(?:\([^()?]*\)\.?|checkmate\W?|check\W?|mate\W?)?""")
_BULLET = re.compile(r"\s*(?:[-•+|]|#* ?\d{1,2}[.)]|[a-dA-D][.)])")
_LINK = re.compile(
    r"""["']? ?(?:[,/|;]|,? ?\(?(?:or|and|vs\.?)(?: maybe| perhaps| possibly| else)?)? ?["']?"""
    r"(?:\d{1,3}\.{1,3} ?|\.\.\.)?|\s*\n ?(?:[-•] |\d{1,2}[.)] )"
)
_OTHER_SIDE = {True: r"\W+(?:queen\W?side|long)\b", False: r"\W+(?:king\W?side|short)\b"}
_DANGLING = re.compile(r"(?:[-x=][a-h]?|-O-)\Z|[-x/][A-Za-z]?\d|=\w")


def weigh(
    board: chess.Board, text: str, matches: list[re.Match[str]], index: int, context: str
) -> Answer:
    """Judge one of the text's matches of `MOVE` by the words around it."""
    match = matches[index]
    start, end = match.span()
    window = "\n" + text[:start] if start <= _REACH else text[start - _REACH : start]
    before = SENTENCE_END.split(window)[-1] if not window.endswith("\n") else ""
    line_before = window.rpartition("\n")[2]
    after = text[end : end + _REACH].partition("\n")[0]
    force = _force(board, match, before, line_before, after)
    if force == Force.ASIDE:
        return Answer(NO_MOVE, force, start, end)
    verdict = read_match(board, match, f"{before} {after} {context[:2000]}")
    if _DANGLING.match(text, end) and isinstance(verdict, Reading):
        verdict = CUT_OFF
    if match["zeros"] and re.match(_OTHER_SIDE[len(match["zeros"]) in (2, 3)], after, re.I):
        verdict = several(match[0] + after)
    for other in matches[index + 1 : index + 4] if force >= Force.OFFERED else ():
        gap = text[end : other.start()]
        if "and" in gap[:6] and cues.LATER_AFTER.match(text, other.end()):
            break
        restated = gap in (" (", " [") and text[other.end() : other.end() + 1] in (")", "]")
        hedged = "\n" not in gap and re.search(r"\bor(?: \w+){0,3} $", gap[-30:])
        if restated or (len(gap) < 30 and _LINK.fullmatch(gap)) or (hedged and gap[0] in " ,("):
            second = read_match(board, other)
            if hedged and len(gap) > 25:
                break
            if restated and isinstance(verdict, Rejection) and verdict.kind == "ambiguous":
                # "castle (O-O)" and "Nd2 (b1d2)" say which.
                if isinstance(second, Reading) and board.san(second.move) in verdict.reason.split():
                    verdict = second
            elif not same(verdict, second):
                verdict = several(text[start : other.end()])
            end = other.end()
    return Answer(verdict, force, start, end)


def _force(
    board: chess.Board, match: re.Match[str], before: str, line_before: str, after: str
) -> Force:
    opponent = chess.COLOR_NAMES[not board.turn]
    square = len(match[0]) == 2
    if square and re.match(r"[ -](?:square|pawn|knight|bishop|rook|queen|king)\b|'s", after):
        return Force.ASIDE
    if cues.FAULT.match(after.lstrip(" (-—:")):
        return Force.ASIDE
    clause = cues.PAST_SCENE.sub("", cues.SCENE.sub("", before))
    clause = _without_history(board, clause)
    if label := cues.LABEL.search(before):
        lead = before[: label.start()]
        if not (cues.ELSEWHERE.search(lead) or cues.NEGATED.search(lead)):
            if opponent in before[max(0, label.start() - 8) :].lower():
                return Force.ASIDE
            return Force.FINAL if "final" in label[0].lower() else Force.LABELLED
    if BARE_LEAD.fullmatch(line_before) and _BARE_TAIL.fullmatch(after):
        only = match.start() == len(line_before) and match.end() + len(after) == len(match.string)
        if only or not (_BULLET.match(line_before) or "#" in line_before):
            return Force.DECLARED if only or not _out_of_turn(board, before) else Force.ASIDE
    if (
        cues.NEGATED.search(before)
        or cues.ELSEWHERE.search(clause)
        or re.search(r"\b(?:if|unless|suppose)\b", before, re.IGNORECASE)
        or re.search(rf"\b{opponent}\b", clause, re.IGNORECASE)
        or cues.LATER_AFTER.match(after)
        or _out_of_turn(board, before)
    ):
        return Force.ASIDE
    declared = cues.DECLARES.search(before) or (
        (match["castles"] or match["on2"]) and cues.DECLARES_WORDS.search(before)
    )
    opens = BARE_LEAD.fullmatch(before)
    if declared or (
        cues.DECLARES_AFTER.match(after) and (opens or not square or before.endswith(", "))
    ):
        last_clause = re.split(r", (?=(?:but |so )?I\b)", clause)[-1]
        question = re.match(r"[^.!]*\?", after)
        return Force.MENTIONED if question or cues.HEDGE.search(last_clause) else Force.DECLARED
    if opens and not _BULLET.match(line_before.replace(f"{board.fullmove_number}.", "")):
        if square and cues.SQUARE_AFTER.match(after):
            return Force.MENTIONED
        return Force.OFFERED if cues.COMMENDS_AFTER.match(after) else Force.MENTIONED
    if square and not re.search(r"(?:\b(?:or|but|is|play|maybe|like)|[,:|-]) $", before):
        return Force.ASIDE
    return Force.MENTIONED


def _without_history(board: chess.Board, clause: str) -> str:
    """Drop an opening "After 1. e4 e5," if those moves are already on the board."""
    lead, comma, rest = clause.partition(", ")
    moves = list(MOVE.finditer(lead)) if comma and lead.lower().startswith("after ") else []
    if not moves or not moves[-1]["target"]:
        return clause
    landed = board.piece_at(chess.parse_square(moves[-1]["target"].lower()))
    arrived = landed and landed.symbol().upper() == (moves[-1]["letter"] or "P")
    if not (arrived and landed and landed.color != board.turn):
        return clause
    return clause if any(isinstance(read_match(board, m), Reading) for m in moves) else rest


def _out_of_turn(board: chess.Board, before: str) -> bool:
    """Whether a move number gives the move to the other side or to another turn."""
    number = NUMBER.search(before[-12:])
    if not number:
        return False
    if number[3]:
        return board.turn == chess.WHITE and not before[:-3].rstrip(".")[-1:].isalpha()
    if len(number[2]) > 1:
        return board.turn == chess.WHITE or int(number[1]) != board.fullmove_number
    in_list = number.start() == 0 and len(before) < 6
    return not in_list and int(number[1]) != board.fullmove_number

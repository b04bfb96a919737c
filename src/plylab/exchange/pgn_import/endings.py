"""How an imported game ended, from its last position, its tags or its closing comment."""

import re
from typing import get_args

import chess

from plylab.core.pgn.reader import PgnGame, quoted
from plylab.core.pgn.words import MOVE_LIKE
from plylab.core.rules import FORFEITS, Ending, Termination, loss_for
from plylab.exchange.pgn_import.tags import Tags, is_ours

# `Termination` holds one of the PGN standard's few values. This tag holds Plylab's own word.
OUR_TERMINATION_TAG = "PlylabTermination"

_REASON_TAGS = ("termination", "terminationdetails", "terminationreason", "endreason", "reason")
# Chess.com begins with the winner's name, which may hold any of the words below.
_WINNER = re.compile(r".* won ")
_BAD_ANSWER = (
    r"illegal|invalid|infraction|violation|not (?:a )?legal|unpars|pars(?:e|ing) (?:error|fail)"
    r"|malformed|wrong (?:move|action)|(?:max\w*|many|of) (?:retries|attempts)"
    r"|(?:retries|attempts) ex|no valid move|fail\w* to \w+ an? (?:\w+ )?move"
)
# The first that fits a tag's text names the ending.
_IN_A_TAG = {
    "rules_infraction": _BAD_ANSWER,
    "threefold_repetition": r"repetition",
    "time_forfeit": r"\btime(?:d? ?out|forfeit)?\b|outoftime|\bflag",
    "resignation": r"resign",
    "agreement": r"agree",
    "adjudication": r"adjudicat",
    "abandoned": r"abandon|stall|disconnect|crash",
    "fifty_moves": r"\b50(?!\d)|fifty",
    "insufficient_material": r"insufficient",
    "forfeit": r"forfeit|default|walkover|disqualif",
    "ply_limit": r"(?:ply|move) limit|max\w* (?:moves|plies)",
    "normal": r"normal",
}
# A comment may be a model's reasoning or an annotator's remark, so it must read like a verdict.
_IN_A_COMMENT = {
    "rules_infraction": (
        r"(?:^|\b(?:makes|made|played|by|due to|forfeits?|loses|lost|too many)\b[ :,(]*"
        r"(?:(?:an?|by|on|after|\d+) )*)(?:illegal|invalid) move"
    ),
    "time_forfeit": r"\b(?:wins|won|loses|lost|forfeits) on time|\btime forfeit",
    "abandoned": r"\b(?:white|black) disconnects|connection stalls|forfeits by disconnect",
    "forfeit": r"^forfeit|\bforfeit(?:s|ed)(?: the game| by\b| after\b|\s*[:.,(]|$)|by forfeit",
    "resignation": r"^(?:\S+ ){0,3}resign(?:s|ed)\W*$|by resignation",
    "adjudication": r"by adjudication",
    "agreement": r"draw agreed|by (?:mutual )?agreement",
}
_OUR_FORFEIT = re.compile(r"(?:White|Black) forfeits: (.+)")
_RESULT = re.compile(r"(?<![\w/-])(?:1-0|0-1|1/2-1/2|½-½)(?![\w/-])")


def tagged_termination(tags: Tags) -> str | None:
    """The ending that the tags give. One that says more than "normal" is preferred."""
    if own := tags.get(OUR_TERMINATION_TAG, "")[:40]:
        return own
    if is_ours(tags) and tags.get("Termination") in get_args(Termination):
        return tags["Termination"]
    texts = {name.lower().replace("_", ""): value for name, value in tags.items()}
    found = []
    for name in _REASON_TAGS:
        if text := _folded(texts.get(name, "")[:300]):
            winner = _WINNER.match(text)
            found.append(_first_fit(_IN_A_TAG, text[winner.end() :] if winner else text))
    return min(filter(None, found), key=lambda name: name == "normal", default=None)


def how_it_ended(
    game: PgnGame, end: Ending | None, result: str | None, refused: str | None
) -> tuple[str | None, str | None]:
    """The termination and its detail. `refused` is an illegal move that ended the game."""
    if result is None:
        return None, None
    if end and end.result == result:
        return end.termination, None
    termination = tagged_termination(game.tags)
    if is_ours(game.tags):
        forfeit = _OUR_FORFEIT.match(game.comments[-1][1]) if game.comments else None
        return termination, forfeit[1] if forfeit else None
    if refused is not None:
        kept = termination if termination in FORFEITS else "rules_infraction"
        return kept, f"{quoted(refused)} is not a legal move"
    if termination in (None, "normal"):
        termination = _commented_termination(game) or termination
    return termination, None


def ends_with_illegal_move(game: PgnGame, ply: int, mover: chess.Color, result: str | None) -> bool:
    """Whether the word at `ply`, which is no legal move, is the last and is why the game ended."""
    rest = game.moves[ply : ply + 100]
    if result == loss_for(not mover) or len(rest) == 100 or any(map(MOVE_LIKE.match, rest)):
        return False
    if tagged_termination(game.tags) in ("rules_infraction", "forfeit"):
        return True
    said = [text for before, text in game.comments if before >= ply] + rest
    return bool(re.search(rf"{_BAD_ANSWER}|forfeit|the rules", _folded(" ".join(said))))


def is_announced(game: PgnGame) -> bool:
    """Whether a comment after the last move says that the game is over."""
    return any(map(_RESULT.search, _closing_comments(game))) or bool(_commented_termination(game))


def _closing_comments(game: PgnGame) -> list[str]:
    return [text for before, text in game.comments[-3:] if before >= len(game.moves)]


def _commented_termination(game: PgnGame) -> str | None:
    found = (_first_fit(_IN_A_COMMENT, _folded(text)) for text in _closing_comments(game)[::-1])
    return next(filter(None, found), None)


def _folded(text: str) -> str:
    return text.lower().replace("_", " ")


def _first_fit(patterns: dict[str, str], text: str) -> str | None:
    return next((name for name, pattern in patterns.items() if re.search(pattern, text)), None)

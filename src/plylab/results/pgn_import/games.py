"""From the lines of a PGN file to games that can be stored, each judged fit to rate or not."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import get_args

import chess

from plylab.book.names import LONGEST_NAMED_PLIES, OpeningName, opening_name
from plylab.core.pgn.fens import FenWriter
from plylab.core.pgn.reader import PgnError, PgnGame, read_games
from plylab.core.pgn.replay import replayable, start_board, written_move
from plylab.core.rules import ending
from plylab.core.study import Phase
from plylab.results.pgn_import import tags as import_tags
from plylab.results.pgn_import.tags import is_nobody, is_ours, number, tidy
from plylab.store.imports import ImportedGame, ImportedMove

MAX_NAME = 200
_COMMAND = re.compile(r"\[%[^\]]*\]")
_BOOK = re.compile(r"book(?:,.*)?", re.IGNORECASE)
_FORFEIT = re.compile(r"(?:White|Black) forfeits: (.+)")
_MOVE_LIKE = re.compile(r"[KQRBN]?[a-h]?[1-8]?[-x]?[a-h][1-8]")
# Programs add, drop and rewrite these when they save a game that is otherwise the same.
_NOT_IDENTITY = frozenset(
    {"Annotator", "ECO", "FEN", "Opening", "PlyCount", "Result", "SetUp", "SubVariation"}
    | {"Termination", "Variant", "Variation"}
)


@dataclass(frozen=True, slots=True)
class Skipped:
    """`is_game` is False for text between games, such as a title."""

    line: int
    reason: str
    detail: str
    is_game: bool = True


def importable_games(lines: Iterable[str]) -> Iterator[ImportedGame | Skipped]:
    """Every game of one file, whole or else skipped."""
    results_are_marked = False
    games = read_games(lines)
    following = next(games, None)
    while game := following:
        following = next(games, None)
        planned = number(game.tags.get("PlyCount", "")) or 0
        expects_more = planned > len(game.moves) or (results_are_marked and following is None)
        if game.tags and game.moves and not game.result and not game.error and expects_more:
            detail = "the moves stop before the game's result. Add the rest, or end them with *."
            yield Skipped(game.move_lines[-1], "cut off", f"{_players(game)}: {detail}")
        else:
            yield _import(game)
        results_are_marked |= bool(game.tags and game.result)


def _import(game: PgnGame) -> ImportedGame | Skipped:
    if not game.tags and not any(map(_MOVE_LIKE.match, game.moves[:1])):
        return Skipped(game.line, "not a game", "text with no tags or first move", is_game=False)
    try:
        return _replayed(game)
    except PgnError as error:
        reason = "broken" if replayable(game) else "a variant that cannot be replayed"
        return Skipped(error.line, reason, f"{_players(game)}: {error.reason}")


def _players(game: PgnGame) -> str:
    return " - ".join(game.tags.get(colour, "?")[:60] for colour in ("White", "Black"))


def _replayed(game: PgnGame) -> ImportedGame:
    tags = game.tags
    board = start_board(game, mend=True)
    if game.error:
        raise game.error
    white, black = import_tags.player(tags, "White"), import_tags.player(tags, "Black")
    if max(len(white.name), len(black.name)) > MAX_NAME:
        raise PgnError(game.line, f"a player's name is over {MAX_NAME} characters. Shorten it.")
    # The result of a double forfeit reads as castling.
    if tags.get("Result") == "0-0" and not game.result and game.moves[-1:] == ["O-O"]:
        del game.moves[-1], game.move_lines[-1]
    start_fen, odds = board.fen(), _gives_odds(board)
    moves, opening = _play(game, board)
    result = import_tags.tagged_result(tags) or (game.result if game.result != "*" else None)
    ours = is_ours(tags)
    termination = _termination(game, board, result)
    forfeit = _FORFEIT.match(game.comments[-1][1]) if ours and game.comments else None
    phase = tags.get("Phase", "play") if ours else "play"
    return ImportedGame(
        line=game.line,
        tags=tags,
        fingerprint=_fingerprint(game, start_fen, moves, result),
        white=white,
        black=black,
        round=number(tags.get("Round", "").partition(".")[0]) or 1,
        pair=number(tags.get("Pair", "")) if ours and "Gate" not in tags else None,
        phase=phase if phase in get_args(Phase) else "play",
        repeat=number(tags.get("Repeat", "")) if ours else None,
        chess960=board.chess960,
        start_fen=start_fen,
        moves=moves,
        eco=opening.eco if opening else None,
        opening_name=opening.name if opening else None,
        result=result,
        termination=termination,
        detail=forfeit[1] if forfeit else None,
        unrated=_why_unrated(game, board, result, (white.name, black.name), odds=odds),
        started_at=import_tags.played_at(tags),
    )


def _play(game: PgnGame, board: chess.Board) -> tuple[list[ImportedMove], OpeningName | None]:
    fens = FenWriter(board)
    sources = _sources(game)
    moves = []
    opening = None
    named_at = 0 if board.chess960 else min(len(game.moves), LONGEST_NAMED_PLIES)
    for ply, (word, line) in enumerate(zip(game.moves, game.move_lines, strict=True), 1):
        move = written_move(board, word, line, passes=True)
        san = board.san_and_push(move)
        moves.append(ImportedMove(move.uci(), san, fens.fen(), sources.get(ply, "player")))
        if ply == named_at:
            opening = opening_name(board)
    return moves, opening


def _sources(game: PgnGame) -> dict[int, str]:
    """By ply, the moves that comments mark as not the player's own choice."""
    sources: dict[int, str] = {}
    book_plies = 0
    for ply, comment in game.comments:
        text = _COMMAND.sub("", comment).strip()
        if ply == book_plies + 1 and _BOOK.fullmatch(text):
            sources[ply], book_plies = "opening", ply
        elif text == "random fallback":
            sources[ply] = "fallback"
        elif text == "first candidate, at the cap":
            sources[ply] = "capped"
    return sources


def _gives_odds(board: chess.Board) -> bool:
    """Whether a side starts from its usual squares, short of a few men or of a move."""
    usual = chess.BaseBoard()
    if board.occupied.bit_count() == 32:
        white_moved = board.occupied_co[chess.WHITE] != usual.occupied_co[chess.WHITE]
        black_moved = board.occupied_co[chess.BLACK] != usual.occupied_co[chess.BLACK]
        return board.turn == chess.WHITE and white_moved and not black_moved
    return any(
        12 <= board.occupied_co[colour].bit_count() < 16
        and all(
            not board.pieces_mask(piece, colour) & ~usual.pieces_mask(piece, colour)
            for piece in chess.PIECE_TYPES
        )
        for colour in chess.COLORS
    )


def _termination(game: PgnGame, board: chess.Board, result: str | None) -> str | None:
    if result is None:
        return None
    end = ending(board, plies_left=1)
    if end and end.result == result:
        return end.termination
    return import_tags.tagged_termination(game.tags)


def _why_unrated(
    game: PgnGame, board: chess.Board, result: str | None, names: tuple[str, str], *, odds: bool
) -> str | None:
    tags, ours = game.tags, is_ours(game.tags)
    end = ending(board, plies_left=1)
    forced = end.result if end and end.termination in ("checkmate", "stalemate") else result
    # An agent can forfeit its very first turn, and that counts where it was played.
    forfeited = ours and tags.get("Termination") == "forfeit"
    reasons = {
        "a gate game": ours and "Gate" in tags,
        "Chess960": board.chess960,
        "no result": result is None,
        "no moves": not game.moves and not forfeited,
        "an unknown player": not ours and any(map(is_nobody, names)),
        "a player against itself": names[0] == names[1],
        "a null move": not all(board.move_stack),
        "played at odds": odds and not ours,
        "two different results": game.result not in (None, "*", result),
        "a result that contradicts the board": forced != result,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _fingerprint(
    game: PgnGame, start_fen: str, moves: list[ImportedMove], result: str | None
) -> bytes:
    """Stored fingerprints are compared with new ones, so what goes into this must not change."""
    tags = sorted(
        (name, tidy(value))
        for name, value in game.tags.items()
        if name not in _NOT_IDENTITY and value.strip("?. ")
    )
    text = json.dumps([tags, start_fen, " ".join(move.uci for move in moves), result])
    return blake2b(text.encode(), digest_size=16).digest()

"""Play the moves of a PGN game by the rules."""

import re

import chess

from plylab.core.pgn.position import read_position
from plylab.core.pgn.reader import PgnError, PgnGame, quoted

_STANDARD = {"", "standard", "chess", "normal", "classical", "fromposition"}
_CHESS960 = {"chess960", "960", "fischerandom", "fischerrandom", "fischerrandomchess", "frc"}
_CHESS960 |= {"wild/fr", "dfrc", "freestyle"}


def variant(game: PgnGame) -> str | None:
    """The game's variant as its tag names it, or None for standard chess."""
    name = game.tags.get("Variant", "")
    return None if _folded(name) in _STANDARD else name


def replayable(game: PgnGame) -> bool:
    """Whether the game is chess or Chess960."""
    return _folded(game.tags.get("Variant", "")) in _STANDARD | _CHESS960


def start_board(game: PgnGame, *, mend: bool = False) -> chess.Board:
    """The position before the first move, read as `read_position` does. Raises PgnError."""
    name = variant(game)
    if name is not None and not replayable(game):
        raise PgnError(
            game.line, f"the variant {quoted(name)} cannot be replayed. Remove the game."
        )
    if fen := game.tags.get("FEN", "").strip():
        return read_position(fen, game.line, chess960=name is not None, mend=mend)
    return chess.Board(chess960=name is not None)


def written_move(board: chess.Board, word: str, line: int, *, passes: bool = False) -> chess.Move:
    """The legal move that a word in SAN or UCI names, or a PgnError naming the word."""
    try:
        move = board.parse_san(word)
    except chess.AmbiguousMoveError:
        problem = "fits several pieces. Say which one moves."
    except chess.IllegalMoveError:
        problem = "is not legal there. Correct it or the moves before it."
    except ValueError:
        problem = "is not a move. Write one like Nf3 or g1f3, and put remarks in {braces}."
    else:
        if move or (passes and not board.is_check()):
            return move
        problem = "is a null move, and passing is not allowed. Use a FEN tag for the position."
    number = f"{board.fullmove_number}{'.' if board.turn == chess.WHITE else '...'}"
    raise PgnError(line, f"move {number} {quoted(word)} {problem}")


def replay(game: PgnGame, *, passes: bool = False) -> chess.Board:
    """The final position with every move on its stack, or a PgnError; never a shortened game.

    `passes` allows null moves, which old games at odds use.
    """
    if game.error:
        raise game.error
    board = start_board(game)
    for word, line in zip(game.moves, game.move_lines, strict=True):
        board.push(written_move(board, word, line, passes=passes))
    return board


def _folded(name: str) -> str:
    return re.sub(r"[\s_?-]", "", name.lower())

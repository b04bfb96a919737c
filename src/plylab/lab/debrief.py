"""After a game, an agent with memory writes its lessons."""

from collections.abc import Mapping, Sequence

import chess

from plylab.core.grades import GradedPly
from plylab.core.lessons import LESSON_LIMIT, Lesson
from plylab.core.quoting import one_line
from plylab.core.read_notes import WrittenLesson, read_lessons
from plylab.core.rules import loss_for
from plylab.core.seeds import derive_seed
from plylab.llm.voice import Question, Voice
from plylab.memory.motifs import ERRORS, motif_named, motif_of
from plylab.memory.similarity import packed_features
from plylab.pipeline import describe, schemas
from plylab.pipeline.prompts import shipped
from plylab.store.games import Game

MOST_LESSONS = 6
WORST_MOVES = 3
LINE_PLIES = 5


async def debrief(
    game: Game,
    color: chess.Color,
    opponent: str,
    voice: Voice,
    seed: int,
    grades: Sequence[GradedPly] = (),
) -> list[Lesson]:
    """Ask for the lessons of a finished game. A reply that holds none teaches nothing.

    Of `grades`, only this side's errors are used.
    """
    positions = _own_positions(game, color)
    errors = {g.ply: g for g in grades if g.ply in positions and g.move_class in ERRORS}
    worst = sorted(errors.values(), key=lambda g: (-g.loss, g.ply))[:WORST_MOVES]
    sections = [_account_of(game, color)]
    if worst:
        sections.append("\n".join(["Your worst moves, by the engine:", *map(_worst_move, worst)]))
    question = Question(
        "debrief",
        None,
        shipped("debrief").text,
        "\n\n".join(sections),
        schemas.LESSONS,
        derive_seed(seed, game.seed, "debrief", color),
    )
    answer = await voice.ask(question)
    written = read_lessons(answer.text)
    lessons = [_lesson(lesson, opponent, positions, errors) for lesson in written]
    return list(dict.fromkeys(filter(None, lessons)))[:MOST_LESSONS]


def _worst_move(graded: GradedPly) -> str:
    motif = motif_of(graded)
    board = chess.Board(graded.fen)
    parts = [
        f"- ply {graded.ply}, {graded.san}{f' ({motif})' if motif else ''}:",
        f"in the position {graded.fen}, your winning chances went from",
        f"{graded.win_before:.0%} to {graded.win_after:.0%}.",
    ]
    if graded.best_line:
        parts.append(f"Better was {_in_san(board, graded.best_line)}.")
    if graded.refutation:
        board.push_uci(graded.uci)
        parts.append(f"Your move is answered by {_in_san(board, graded.refutation)}.")
    return " ".join(parts)


def _in_san(board: chess.Board, line: Sequence[str]) -> str:
    board = board.copy(stack=False)
    return " ".join(board.san_and_push(board.parse_uci(uci)) for uci in line[:LINE_PLIES])


def _account_of(game: Game, color: chess.Color) -> str:
    fate = (
        "drew" if game.result == "1/2-1/2" else "lost" if game.result == loss_for(color) else "won"
    )
    how = str(game.termination).replace("_", " ")
    lines = [f"You played {describe.side(color)} and {fate} by {how}."]
    if game.start_fen != chess.STARTING_FEN:
        lines.append(f"Starting position: {game.start_fen}")
    moved_first = chess.Board(game.start_fen).turn == color
    lines.append(f"Your plies are the {'odd' if moved_first else 'even'} ones.")
    lines.append("Moves, with ply numbers:")
    lines.append(" ".join(f"[{ply}] {san}" for ply, san in enumerate(game.sans, start=1)))
    return "\n".join(lines)


def _own_positions(game: Game, color: chess.Color) -> dict[int, chess.Board]:
    """The positions in which this side was to move, by the ply it then played."""
    board = chess.Board(game.start_fen)
    positions = {}
    for ply, uci in enumerate([*game.ucis, None], start=1):
        if board.turn == color and (uci or game.termination == "forfeit"):
            positions[ply] = board.copy(stack=False)
        if uci:
            board.push(chess.Move.from_uci(uci))
    return positions


def _lesson(
    written: WrittenLesson,
    opponent: str,
    positions: Mapping[int, chess.Board],
    errors: Mapping[int, GradedPly],
) -> Lesson | None:
    text = one_line(written.text, LESSON_LIMIT)
    if not text:
        return None
    if written.about == "opponent":
        return Lesson("opponent", text, opponent)
    if written.ply is None:
        return None
    # Models often name the reply that punished them. The lesson is about the move before it.
    ply = next(
        (ply for ply in (written.ply, written.ply - 1, written.ply + 1) if ply in positions), 0
    )
    if not ply:
        return None
    board = positions[ply]
    verified = motif_of(errors[ply]) if ply in errors else None
    motif = verified or motif_named(written.motif or "")
    return Lesson(
        "position", text, opponent, ply, board.fen(), packed_features(board), motif, bool(verified)
    )

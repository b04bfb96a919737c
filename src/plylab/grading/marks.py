"""From evaluations to the grades of moves and games."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from plylab.analysis.accuracy import accuracy_of_sides, judgement, move_accuracy, win_probability
from plylab.core.grades import Evaluation, GradedGame, GradedPly, GradedSide
from plylab.store.learning.grades import PlayedMove

MOST_CRITICAL = 5


def mover_cp(evaluation: Evaluation, fen: str) -> int:
    """In the view of the side that is to move in `fen`."""
    return evaluation.white_cp if _white_to_move(fen) else -evaluation.white_cp


def grade_move(move: PlayedMove, before: Evaluation, after: Evaluation) -> GradedPly:
    fen = move.fen_before
    cp_before, cp_after = mover_cp(before, fen), mover_cp(after, fen)
    win_before, win_after = win_probability(cp_before), win_probability(cp_after)
    drop = max(0.0, win_before - win_after)
    # A drop after the engine's own choice is the engine changing its mind, and teaches nothing.
    agreed = before.line[:1] == (move.uci,)
    return GradedPly(
        ply=move.ply,
        fen=fen,
        uci=move.uci,
        san=move.san,
        win_before=win_before,
        win_after=win_after,
        loss=0.0 if agreed else drop,
        move_class="best" if agreed else judgement(before, after, _white_to_move(fen)),
        best_line=before.line,
        refutation=after.line,
        cp=after.cp,
        mate=after.mate,
        loss_cp=max(0, cp_before - cp_after),
        accuracy=move_accuracy(drop),
    )


def grade_game(plies: Sequence[GradedPly], opening_plies: int) -> GradedGame:
    """Sum up the moves that follow the referee's opening."""
    own = plies[opening_plies:]
    if not own:
        return GradedGame(tuple(plies))
    wins = [own[0].win_before]
    wins += [1 - ply.win_after if turn % 2 else ply.win_after for turn, ply in enumerate(own)]
    sides = [
        _side(own[turn::2], accuracy)
        for turn, accuracy in enumerate(accuracy_of_sides(wins))
        if accuracy is not None
    ]
    errors = [ply for ply in own if ply.move_class in ("mistake", "blunder")]
    worst = sorted(errors, key=lambda ply: -ply.loss)[:MOST_CRITICAL]
    return GradedGame(tuple(plies), tuple(sides), tuple(sorted(ply.ply for ply in worst)))


def _side(plies: Sequence[GradedPly], accuracy: float) -> GradedSide:
    classes = Counter(ply.move_class for ply in plies)
    unproposed = [ply.candidates_loss for ply in plies if ply.candidates_loss is not None]
    passed_over = [ply.reflect_loss for ply in plies if ply.reflect_loss is not None]
    color: Literal["white", "black"] = "white" if _white_to_move(plies[0].fen) else "black"
    return GradedSide(
        color=color,
        moves=len(plies),
        accuracy=accuracy,
        average_loss_cp=fmean(ply.loss_cp for ply in plies),
        best=classes["best"],
        good=classes["good"],
        inaccuracies=classes["inaccuracy"],
        mistakes=classes["mistake"],
        blunders=classes["blunder"],
        split_moves=len(unproposed),
        candidates_loss=fmean(unproposed) if unproposed else None,
        reflect_loss=fmean(passed_over) if passed_over else None,
    )


def _white_to_move(fen: str) -> bool:
    return " w " in fen

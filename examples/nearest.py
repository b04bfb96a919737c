"""A memory of one's own: a note on each mistake, found again by the likeness of the boards."""

from functools import cache

import chess
import numpy as np

import plylab


@cache
def embedding(fen: str) -> np.ndarray:
    """A unit vector of the pieces on their squares. A real embedding model would go here."""
    vector = np.zeros((2, 7, 64))
    for square, piece in chess.Board(fen).piece_map().items():
        vector[int(piece.color), piece.piece_type, square] = 1
    return vector.ravel() / np.linalg.norm(vector)


class Nearest(plylab.Memory):
    async def write(self, ctx: plylab.Context, game: plylab.FinishedGame) -> list[plylab.Lesson]:
        # Without an engine's grades, the last move stands in for the mistakes.
        plies = [mistake.ply for mistake in game.mistakes[:2]] or list(game.positions)[-1:]
        lessons = []
        for ply in plies:
            request = f"FEN: {game.positions[ply].fen()}\nYou {game.outcome} this game."
            note = await ctx.ask(request, system="In one sentence, say what matters here.")
            lessons.append(game.lesson(note, ply))
        return lessons

    async def recall(self, ctx: plylab.Context, lessons) -> list[plylab.Lesson]:
        here = embedding(ctx.board.fen())
        return sorted(lessons, key=lambda lesson: -embedding(lesson.fen) @ here)[:2]

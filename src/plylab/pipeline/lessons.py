"""Plylab's own memory: lessons from the agent's worst moves, found again by position and motif."""

from collections.abc import Sequence
from typing import Any

from plylab.agent import Context, FinishedGame, Lesson, Memory, read_lessons, schemas, shipped

MOST_LESSONS = 6


class Lessons(Memory):
    async def write(self, ctx: Context, game: FinishedGame) -> list[Lesson]:
        """A reply that holds no lesson teaches nothing."""
        answer = await ctx.call(game.describe(), shipped("debrief"), schemas.LESSONS)
        lessons = []
        for written in read_lessons(answer.text):
            if written.about == "opponent":
                lessons.append(game.lesson(written.text))
            elif (ply := written.ply) is not None:
                # Models often name the reply that punished them, and mean the move before it.
                own = [near for near in (ply, ply - 1, ply + 1) if near in game.positions]
                lessons += [game.lesson(written.text, near, written.motif) for near in own[:1]]
        return game.to_keep(lessons)[:MOST_LESSONS]

    async def recall(self, ctx: Context, lessons: Any) -> Sequence[Any]:
        return list(lessons.about_position(ctx.board, ctx.opponent))

    async def recall_opponent(self, ctx: Context, lessons: Any) -> Sequence[Any]:
        return list(lessons.about_opponent(ctx.opponent))

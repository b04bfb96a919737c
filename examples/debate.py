"""A debate between two models: one proposes a move, the other objects, and the first decides."""

import chess
from pydantic import BaseModel

import plylab


class Objection(BaseModel):
    reason: str
    move: str


@plylab.player
async def debate(ctx: plylab.Context, rounds: int = 1) -> chess.Move:
    talk = [{"role": "user", "content": ctx.describe()}]
    with ctx.step("proposal"):
        move = await ctx.choose(talk, system="Play to win.")
        ctx.show(ctx.san(move))
    for _ in range(rounds):
        with ctx.step("objection"):
            objection = await ctx.ask(
                f"{ctx.describe()}\n\nYour partner wants to play {ctx.san(move)}.",
                system="Find what is wrong with the move, and name a better one.",
                schema=Objection,
                model="critic",
            )
            ctx.show(objection.reason)
        talk += [
            {"role": "assistant", "content": f"I would play {ctx.san(move)}."},
            {"role": "user", "content": f"I prefer {objection.move}. {objection.reason} Decide."},
        ]
        with ctx.step("decision"):
            move = await ctx.choose(talk, system="Play to win.")
            ctx.show(ctx.san(move))
    return move

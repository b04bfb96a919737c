"""A majority vote: ask several times at once, and play the move that comes up most."""

import asyncio

import chess

import plylab


@plylab.player(prompts={"voter": "Play to win this game of chess."})
async def vote(ctx: plylab.Context, samples: int = 3) -> chess.Move:
    asking = [ctx.choose(ctx.describe(), system=ctx.prompt("voter")) for _ in range(samples)]
    moves = await asyncio.gather(*asking)
    ctx.show(votes=[ctx.san(move) for move in moves])
    return max(moves, key=moves.count)

"""The players that ask no model."""

from random import Random

import chess

from plylab.agent import Context, derive_seed, player

_STRENGTH = ("elo", "skill", "depth", "nodes", "movetime_ms", "random_share")


@player(keys=())
async def random(ctx: Context) -> chess.Move:
    return ctx.rng.choice(sorted(ctx.board.legal_moves, key=chess.Move.uci))


@player(keys=(*_STRENGTH, "command", "options", "timeout_s"), uci_engine=True)
async def engine(ctx: Context) -> chess.Move:
    # A seed of its own, or the draw would also bias which random move is played.
    if Random(derive_seed(ctx.seed, "dilution")).random() < ctx.agent.random_share:
        return await random(ctx)
    return await ctx.engine_move()

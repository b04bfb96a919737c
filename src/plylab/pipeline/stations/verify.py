"""Station 7: keep only what can be played, and have the engine check it when that is due."""

from typing import Any

import chess

from plylab.pipeline.asking import as_rows, out_of_tries
from plylab.pipeline.proposing import propose
from plylab.pipeline.state import Kit, PlyState, Work, briefed


async def verify(state: PlyState, kit: Kit) -> Work:
    """Pass on the legal candidates, asking again while there are none and tries are left."""
    legal, rejections = state["candidates"], state["rejections"]
    received = {"legal": len(legal), "illegal": len(rejections)}
    tries = kit.interview.tries
    for _ in range(tries - 1):
        if legal:
            break
        legal, more = await propose("verify", state, kit, rejections)
        rejections = [*rejections, *more]
    summary = f"{len(legal)} legal, {len(rejections)} rejected"
    output: dict[str, Any] = {"candidates": legal, "rejections": as_rows(rejections)}
    update: PlyState
    if legal:
        listed = (f"- {move['san']}: {move['reason']}".rstrip() for move in legal)
        update = briefed(state, "Candidates:", *listed)
    else:
        update = {"verdict": {"forfeit": out_of_tries(tries, rejections)}}
    if legal and kit.layers.tools and not state.get("advised"):
        moves = [chess.Move.from_uci(move["uci"]) for move in legal]
        if advice := await kit.layers.tools.check(kit.interview.turn.board, moves):
            output["engine"] = advice.record
            if advice.lines:
                update, output["notes"] = briefed(update, *advice.lines), advice.lines
                summary += f", {advice.summary}"
    update["candidates"], update["rejections"] = legal, rejections
    return Work(summary, update, input=received, output=output)

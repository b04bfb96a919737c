import os
from contextlib import aclosing

import chess

from plylab.agent.uci_engine import UciEngine
from plylab.core.player import Turn
from tests.support.runner import scripted

MATE_IN_ONE = chess.Board("6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1")


async def moves(share, count):
    keys = {"player": "engine", "depth": 1, "random_share": share, "options": {"Hash": 1}}
    player = scripted(keys)
    async with aclosing(UciEngine(player.agent, os.environ)) as player.engine:
        return [(await player.decide(Turn(MATE_IN_ONE, (), n))).move.uci() for n in range(count)]


async def test_the_share_of_moves_is_random_and_repeats_with_the_seed():
    played = await moves(0.7, 200)

    assert 55 <= played.count("a1a8") <= 85  # 30%, and one in 15 of the rest
    assert len(set(played)) == MATE_IN_ONE.legal_moves.count()
    assert await moves(0.7, 20) == played[:20]
    assert set(await moves(0.0, 20)) == {"a1a8"}

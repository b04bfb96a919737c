"""The positions that a generation learns from, and the held-out ones that screen it."""

import asyncio
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import chess

from plylab.analysis.accuracy import win_probability
from plylab.core.grades import GradedPly
from plylab.engine.evaluator import Evaluator
from plylab.evolution.spec import EvolutionSpec
from plylab.grading.grader import Grader
from plylab.memory.similarity import position_key
from plylab.store.play.games import Game

# Of the positions examined for the screen, the sharpest one in this many is kept.
SHARPEST_ONE_IN = 4
# Lichess's threshold for an inaccuracy.
LEAST_MISTAKE = 0.05


@dataclass(frozen=True, slots=True)
class Option:
    """A legal move: the mover's winning chances after it, and the engine's line from it on."""

    win: float
    line: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Position:
    """A moment from a game, with every legal move graded in one search."""

    board: chess.Board
    sans: tuple[str, ...]
    opponent_id: int
    options: Mapping[str, Option]

    @property
    def best(self) -> Option:
        return max(self.options.values(), key=lambda option: (option.win, option.line))

    def loss(self, uci: str) -> float:
        return self.best.win - self.options[uci].win

    @property
    def sharpness(self) -> float:
        """What a random move would lose. It takes no model call to know."""
        best = self.best.win
        return fmean(best - option.win for option in self.options.values())


@dataclass(frozen=True, slots=True)
class Evidence:
    mistakes: Sequence[Position]
    held_out: Sequence[Position]


async def gather_evidence(
    games: Sequence[Game], agent_id: int, grader: Grader, spec: EvolutionSpec, seed: int
) -> Evidence:
    """Split the agent's finished games in two: its worst moves in one half, sharp positions in
    the other. No game, and no position, is on both sides."""
    rng = random.Random(seed)
    order = rng.sample(list(games), len(games))
    training, screening = order[::2], order[1::2]

    graded = await asyncio.gather(*(grader.graded_game(game.id) for game in training))
    own = [
        (game, ply)
        for game, plies in zip(training, graded, strict=True)
        for ply in plies
        if _is_own_mistake(game, ply, agent_id)
    ]
    own.sort(key=lambda found: -found[1].loss)
    seen: set[str] = set()
    moments = [(game, ply.ply) for game, ply in own]
    mistakes = await _examine(
        moments, spec.minibatch * spec.proposals, seen, agent_id, grader.evaluator, spec
    )

    moments = [
        (game, ply)
        for game in screening
        for ply in range(len(game.opening_moves) + 1, len(game.ucis) + 1)
    ]
    rng.shuffle(moments)
    examined = await _examine(
        moments, spec.screen_positions * SHARPEST_ONE_IN, seen, agent_id, grader.evaluator, spec
    )
    examined.sort(key=lambda position: -position.sharpness)
    return Evidence(mistakes, examined[: spec.screen_positions])


def _is_own_mistake(game: Game, ply: GradedPly, agent_id: int) -> bool:
    mover = game.white_id if " w " in ply.fen else game.black_id
    return mover == agent_id and ply.ply > len(game.opening_moves) and ply.loss >= LEAST_MISTAKE


async def _examine(
    moments: Iterable[tuple[Game, int]],
    most: int,
    seen: set[str],
    agent_id: int,
    evaluator: Evaluator,
    spec: EvolutionSpec,
) -> list[Position]:
    """Grade the first `most` positions that are new and offer a choice."""
    chosen: list[tuple[Game, chess.Board]] = []
    for game, ply in moments:
        if len(chosen) == most:
            break
        board = chess.Board(game.start_fen)
        for uci in game.ucis[: ply - 1]:
            board.push(chess.Move.from_uci(uci))
        key = position_key(board.fen())
        if key not in seen and board.legal_moves.count() > 1:
            seen.add(key)
            chosen.append((game, board))

    async def position(game: Game, board: chess.Board) -> Position:
        sign = 1 if board.turn else -1
        ranked = await evaluator.rank(board, spec.screen_depth)
        return Position(
            board,
            tuple(game.sans[: len(board.move_stack)]),
            game.black_id if game.white_id == agent_id else game.white_id,
            {
                m.uci(): Option(win_probability(sign * e.white_cp), e.line)
                for m, e in ranked.items()
            },
        )

    return list(await asyncio.gather(*(position(*found) for found in chosen)))

"""Lessons, from the engine's list of worst moves or from replaying the finished game."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import chess

from plylab.llm.sim import phrases
from plylab.llm.sim.geometry import lead
from plylab.llm.sim.reading import Game, WorstMove, read_game, read_worst_moves
from plylab.llm.sim.sight import WINNING_LEAD, Sight
from plylab.llm.sim.themes import Theme, mentions

_MOST_LESSONS = 3
# What a mate, or a win thrown away, counts for beside material, in pawns.
_GAME = 10


@dataclass(frozen=True, slots=True)
class Mistake:
    ply: int
    theme: Theme
    cost: int
    piece: chess.PieceType | None
    motif: str = ""


def lessons(user: str, strength: float, rng: Random) -> list[dict[str, Any]]:
    """The lessons of the finished game that a request describes, if it describes one."""
    if (worst := read_worst_moves(user)) is not None:
        return from_engine(worst, rng)
    game = read_game(user)
    return from_replay(game, strength, rng) if game else []


def from_replay(game: Game, strength: float, rng: Random) -> list[dict[str, Any]]:
    """A weak player overlooks some of its mistakes here too."""
    return _lessons([m for m in _mistakes(game) if rng.random() < 0.7 + 0.3 * strength], rng)


def from_engine(worst: list[WorstMove], rng: Random) -> list[dict[str, Any]]:
    """Moves whose motif and comment point to no theme teach it nothing."""
    mistakes = []
    for place, move in enumerate(worst):
        if themes := mentions(move.motif.replace("_", " ")) or mentions(move.comment):
            mistakes.append(Mistake(move.ply, themes[0], len(worst) - place, None, move.motif))
    return _lessons(mistakes, rng)


def _lessons(mistakes: Iterable[Mistake], rng: Random) -> list[dict[str, Any]]:
    """One about the opponent, and one for the worst mistake on each of up to three themes."""
    worst: dict[Theme, Mistake] = {}
    costs: Counter[Theme] = Counter()
    for mistake in sorted(mistakes, key=lambda mistake: -mistake.cost):
        worst.setdefault(mistake.theme, mistake)
        costs[mistake.theme] += mistake.cost
    themes = [theme for theme, _ in costs.most_common(_MOST_LESSONS)]
    habit = rng.choice(phrases.OPPONENTS[themes[0] if themes else None])
    return [{"about": "opponent", "text": habit}] + [
        {
            "about": "position",
            "ply": worst[theme].ply,
            "motif": worst[theme].motif or theme.value,
            "text": rng.choice(phrases.LESSONS[theme]).format(
                piece=chess.piece_name(kind) if (kind := worst[theme].piece) else "piece"
            ),
        }
        for theme in themes
    ]


def _mistakes(game: Game) -> Iterator[Mistake]:
    boards = [chess.Board(game.start_fen)]
    for _, move in game.moves:
        boards.append(boards[-1].copy(stack=False))
        boards[-1].push(move)
    leads = [lead(board, game.color) for board in boards]
    last = len(game.moves)

    for index, (ply, move) in enumerate(game.moves):
        if boards[index].turn != game.color:
            continue
        sight = Sight(boards[index])
        played = next(option for option in sight.options if option.move == move)
        if played.mates:
            continue
        net = played.gain - played.risk
        best = max(sight.options, key=lambda o: o.gain - o.risk)
        regret = best.gain - best.risk - net
        lost = leads[index] - leads[min(index + 3, last)]
        lost_later = leads[min(index + 2, last)] - leads[min(index + 5, last)]

        if any(o.mates for o in sight.options) or (index + 2 == last and boards[-1].is_checkmate()):
            yield Mistake(ply, Theme.MATE, _GAME, chess.KING)
        elif lost >= 2 and regret >= 2 and net < 0:
            victim = boards[index + 1].piece_type_at(game.moves[index + 1][1].to_square)
            yield Mistake(ply, Theme.SAFETY, lost, victim or played.kind)
        elif regret >= 2 and best.gain - best.risk >= 2 and best.gain > played.gain:
            prize = sight.board.piece_type_at(best.move.to_square)
            yield Mistake(ply, Theme.CAPTURE, best.gain - played.gain, prize or chess.QUEEN)
        elif lost_later >= 2 and (forker := _forker(boards[index + 1], game.moves[index + 1][1])):
            yield Mistake(ply, Theme.FORK, lost_later, forker)

        if index + 2 >= last and not game.won:
            if leads[-1] >= WINNING_LEAD and not boards[-1].is_checkmate():
                yield Mistake(ply, Theme.CONVERSION, _GAME, played.kind)
        elif sight.board.fullmove_number == 12 and not sight.endgame:
            minors = (sight.board.knights | sight.board.bishops) & chess.BB_BACKRANKS
            if (minors & sight.board.occupied_co[game.color]).bit_count() >= 3:
                yield Mistake(ply, Theme.DEVELOPMENT, 2, played.kind)


def _forker(board: chess.Board, move: chess.Move) -> chess.PieceType | None:
    return next((o.kind for o in Sight(board).options if o.move == move and o.fork >= 2), None)

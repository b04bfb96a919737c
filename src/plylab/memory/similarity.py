"""How alike two positions are: the mean of two Jaccard similarities.

One compares where the pieces stand, the other the legal moves (piece, origin, destination,
capture). Each element of either set is a number, called a feature.
"""

from collections.abc import Sequence

import chess
import numpy as np
from numpy.typing import NDArray

# Features below this are pieces on squares; the rest are moves. Stored lessons hold features,
# so the numbering cannot change.
FIRST_MOVE_FEATURE = 1024
_STORED = np.dtype("<u2")
# A feature of more than this share of positions is kept as a flag for each, which adds up faster.
_COMMON = 1 / 24


def features(board: chess.Board) -> list[int]:
    placed = board.piece_map()
    theirs = board.occupied_co[not board.turn]
    pieces = [
        (piece.color * 6 + piece.piece_type - 1) * 64 + square for square, piece in placed.items()
    ]
    moves = {
        FIRST_MOVE_FEATURE
        + (((placed[m.from_square].piece_type - 1) * 64 + m.from_square) * 64 + m.to_square) * 2
        + bool(theirs & chess.BB_SQUARES[m.to_square] or board.is_en_passant(m))
        for m in board.legal_moves
    }
    return sorted([*pieces, *moves])


def packed_features(board: chess.Board) -> bytes:
    return np.array(features(board), dtype=_STORED).tobytes()


def position_key(fen: str) -> str:
    """The position without its move counters."""
    return fen.rsplit(" ", 2)[0]


class SimilarityIndex:
    """Positions by feature, so that a query touches only the features that it has."""

    def __init__(self, packed: Sequence[bytes]) -> None:
        self._size = len(packed)
        flat = np.frombuffer(b"".join(packed), dtype=_STORED)
        lengths = [len(row) // _STORED.itemsize for row in packed]
        owners = np.repeat(np.arange(self._size, dtype=np.int32), lengths)
        is_move = flat >= FIRST_MOVE_FEATURE
        self._set_sizes = [
            np.bincount(owners[is_move == k], minlength=self._size).astype(np.int16) for k in (0, 1)
        ]
        # A few arrays for all features: one each would outweigh the lessons of a small shelf.
        counts = np.bincount(flat)
        is_common = counts > self._size * _COMMON
        self._common = np.flatnonzero(is_common).astype(_STORED)
        self._rare = np.flatnonzero((counts > 0) & ~is_common).astype(_STORED)
        flagged = is_common[flat]
        self._flags = np.zeros((len(self._common), self._size), dtype=np.uint8)
        self._flags[np.searchsorted(self._common, flat[flagged]), owners[flagged]] = 1
        # The positions that have rare feature i are holders[starts[i] : starts[i + 1]].
        self._holders = owners[~flagged][np.argsort(flat[~flagged], kind="stable")]
        self._starts = np.cumsum([0, *counts[self._rare]], dtype=np.int32)

    def at_least(
        self, asked: Sequence[int], least: float
    ) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The positions this like the one with these features, and how like, from 0 to 1."""
        sets = [[f for f in asked if (f >= FIRST_MOVE_FEATURE) == kind] for kind in (False, True)]
        shared = [self._shared(own) for own in sets]
        pieces, moves = (max(len(own), 1) for own in sets)
        # A union is no smaller than the asked set, which rules out most in small whole numbers.
        bound = shared[0] * np.uint16(moves) + shared[1] * np.uint16(pieces)
        near = np.flatnonzero(bound >= int(2 * least * pieces * moves))
        total = np.zeros(len(near))
        for own, both, sizes in zip(sets, shared, self._set_sizes, strict=True):
            if own:
                total += both[near] / (sizes[near] + len(own) - both[near])
        close = total / 2 >= least
        return near[close], total[close] / 2

    def _shared(self, own: Sequence[int]) -> NDArray[np.uint8]:
        # No position has more than 218 moves, so a byte holds the count.
        shared = np.zeros(self._size, dtype=np.uint8)
        asked = np.array(own, dtype=_STORED)
        for row in _places(asked, self._common).tolist():
            shared += self._flags[row]
        at = _places(asked, self._rare)
        spans = zip(self._starts[at].tolist(), self._starts[at + 1].tolist(), strict=True)
        if rare := [self._holders[start:end] for start, end in spans]:
            np.add.at(shared, np.concatenate(rare), np.uint8(1))
        return shared


def _places(asked: NDArray[np.uint16], ordered: NDArray[np.uint16]) -> NDArray[np.intp]:
    """Where in `ordered` the asked features are, for those that it has."""
    first = ordered.searchsorted(asked)
    return first[first < ordered.searchsorted(asked, side="right")]

"""An agent's lessons, indexed as they arrive."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import chess
import numpy as np
from numpy.typing import NDArray

from plylab.core.lessons import Lesson
from plylab.memory.ideas import Ideas, topic_of
from plylab.memory.similarity import SimilarityIndex, position_key


@dataclass(frozen=True, slots=True)
class Shelf:
    """The positions of the lessons at these places in the catalogue."""

    places: NDArray[np.int64]
    index: SimilarityIndex


class Catalogue:
    """Only ever grows at its end, so that what any round saw is its first so many lessons.

    One thread may add to it while others read the lessons that it already had.
    """

    def __init__(self, oldest_first: Sequence[Lesson] = ()) -> None:
        self.lessons: list[Lesson] = []
        self.by_id: dict[int | None, Lesson] = {}
        self.ideas = array("q")
        self.by_opponent: dict[str, list[int]] = defaultdict(list)
        self.by_position: dict[str, list[int]] = defaultdict(list)
        self.by_motif: dict[str, list[int]] = defaultdict(list)
        self.shelves: dict[chess.Color, tuple[Shelf, ...]] = {chess.WHITE: (), chess.BLACK: ()}
        self._ideas = Ideas()
        self.add(oldest_first)

    def add(self, oldest_first: Sequence[Lesson]) -> None:
        by_side: dict[chess.Color, list[int]] = defaultdict(list)
        for place, lesson in enumerate(oldest_first, start=len(self.lessons)):
            self.lessons.append(lesson)
            self.by_id[lesson.id] = lesson
            topic = topic_of(lesson)
            if lesson.fen is None:
                self.by_opponent[lesson.opponent].append(place)
            else:
                if topic:
                    self.by_motif[topic].append(place)
                self.by_position[position_key(lesson.fen)].append(place)
                by_side[" w " in lesson.fen].append(place)
            self.ideas.append(self._ideas.number(topic, lesson.text))
        for side, places in by_side.items():
            self._shelve(side, places)

    def _shelve(self, side: chess.Color, places: list[int]) -> None:
        """Each shelf is over four times the next: they stay few, and are seldom rebuilt."""
        shelves = list(self.shelves[side])
        while shelves and len(shelves[-1].places) <= 4 * len(places):
            places = shelves.pop().places.tolist() + places
        index = SimilarityIndex([self.lessons[place].features or b"" for place in places])
        self.shelves[side] = (*shelves, Shelf(np.array(places), index))

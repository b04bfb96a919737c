"""The tools of an experiment, and each side's share of them in one game."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import chess

from plylab.book.lichess import Lichess, Pace, token_of, url_of
from plylab.book.tablebase import Syzygy, table_files
from plylab.core.errors import BadInput, Paused
from plylab.engine.evaluator import Evaluator
from plylab.engine.find import INSTALL_HINT, find_stockfish
from plylab.pipeline.tools.book import Advice, Book
from plylab.pipeline.tools.engine import Engine
from plylab.pipeline.tools.spec import ToolsSpec
from plylab.pipeline.tools.tablebase import Tablebase
from plylab.pipeline.tools.theory import Library, TheoryTool
from plylab.store.lookups import LichessDesk, ToolUse, tool_use
from plylab.store.pool import Pool


@dataclass(frozen=True, slots=True)
class GameTools:
    """One side's tools. Without `use` there is no game: nothing carries over between positions."""

    book: Book | None = None
    tablebase: Tablebase | None = None
    engine: Engine | None = None
    use: ToolUse | None = None
    theory: TheoryTool | None = None

    @property
    def left_book(self) -> bool:
        return self.use is not None and self.use.left_book

    def leave_book(self) -> bool:
        """Note a turn without book moves, and say whether it is the game's first."""
        if self.use is None or self.use.left_book:
            return False
        self.use.left_book = True
        return True

    async def check(self, board: chess.Board, moves: Sequence[chess.Move]) -> Advice | None:
        """The engine's verdict on a turn's candidates, if the rule gives that turn one.

        The caller knows that no other tool has advised on moves this turn.
        """
        engine, use = self.engine, self.use
        if engine is None or use is None or not engine.is_due(board, moves, use.engine_checks):
            return None
        # An agent without the book still saves its checks for positions beyond it.
        if self.book is None and Book(engine.spec.book_plies).has_offline(board):
            return None
        advice = await engine.check(board, moves)
        use.engine_checks += bool(advice.lines)
        return advice


class Toolshed:
    """One for each experiment and worker. It opens nothing until a tool is wanted."""

    def __init__(
        self,
        spec: ToolsSpec,
        pool: Pool,
        env: Mapping[str, str],
        evaluator: Evaluator | None,
        pace: Pace | None = None,
    ) -> None:
        self._spec = spec
        self._pool = pool
        self._env = env
        self._evaluator = evaluator
        self._lichess = Lichess(LichessDesk(pool), env, pace or Pace(wait_s=spec.lichess_wait_s))
        self._syzygy: Syzygy | None = None

    async def for_game(
        self, names: Collection[str], game_id: int | None, color: chess.Color
    ) -> GameTools | None:
        """One side's tools, as its stored turns left them; None for an agent that has none.

        Without a game they serve any number of single positions, and give no engine checks.
        """
        if not names:
            return None
        return GameTools(
            self._book() if "book" in names else None,
            self._tablebase() if "tablebase" in names else None,
            self._engine() if "engine" in names else None,
            None if game_id is None else await tool_use(self._pool, game_id, color),
            Library(self._pool, self._spec.book_plies) if "theory" in names else None,
        )

    async def aclose(self) -> None:
        await self._lichess.aclose()
        if self._syzygy:
            self._syzygy.close()

    def _book(self) -> Book:
        online = self._spec.lichess_book and token_of(self._env)
        return Book(self._spec.book_plies, self._lichess if online else None)

    def _tablebase(self) -> Tablebase | None:
        if self._spec.syzygy_path and self._syzygy is None:
            try:
                self._syzygy = Syzygy(self._spec.syzygy_path)
            except BadInput as error:
                # Playing on would quietly measure an agent without its tool.
                raise Paused(str(error)) from None
        lichess = self._lichess if self._spec.lichess_tablebase else None
        return Tablebase(self._syzygy, lichess) if self._syzygy or lichess else None

    def _engine(self) -> Engine | None:
        cloud = self._lichess if self._spec.lichess_cloud_eval else None
        return Engine(self._spec, self._evaluator, cloud) if self._evaluator or cloud else None


def what_is_off(spec: ToolsSpec, names: Collection[str], env: Mapping[str, str]) -> list[str]:
    """A sentence for each of these tools that lacks a source. Only the file system is consulted.

    A source that is named but unusable raises BadInput.
    """
    off = []
    if "book" in names and spec.lichess_book and token_of(env):
        url_of("explorer", env)
    if "engine" in names and spec.engine_checks:
        if spec.lichess_cloud_eval:
            url_of("cloud_eval", env)
        if find_stockfish(env) is None:
            has = "has only Lichess's cloud" if spec.lichess_cloud_eval else "has no source"
            off.append(f"engine {has}: Stockfish was not found. {INSTALL_HINT}".rstrip("."))
    if "tablebase" in names:
        if spec.syzygy_path:
            table_files(spec.syzygy_path)
        if spec.lichess_tablebase:
            url_of("tablebase", env)
        if not (spec.syzygy_path or spec.lichess_tablebase):
            off.append("tablebase has no source: set syzygy_path or lichess_tablebase")
    return off

"""The UCI processes behind an agent that has an engine."""

import os
from collections.abc import Mapping

import chess.engine

from plylab.agent.spec import AgentSpec
from plylab.core.errors import BadInput, SetAside
from plylab.engine.find import INSTALL_HINT, find_stockfish
from plylab.engine.fingerprint import fingerprint
from plylab.engine.pool import EngineFailed, EnginePool

DEFAULT_MOVETIME_MS = 100


class UciEngine:
    """Plays all of one agent's games, from a pool of processes."""

    def __init__(self, spec: AgentSpec, env: Mapping[str, str]) -> None:
        program = spec.command or find_stockfish(env)
        if program is None:
            raise BadInput(f"Agent {spec.name!r} needs Stockfish, which is missing. {INSTALL_HINT}")
        options = dict(spec.options or {})
        if spec.elo is not None:
            options |= {"UCI_LimitStrength": True, "UCI_Elo": spec.elo}
        if spec.skill is not None:
            options["Skill Level"] = spec.skill
        movetime_ms = spec.movetime_ms or (
            None if spec.depth or spec.nodes else DEFAULT_MOVETIME_MS
        )
        self.name = spec.name
        self._limit = chess.engine.Limit(
            time=movetime_ms and movetime_ms / 1000, depth=spec.depth, nodes=spec.nodes
        )
        self._pool = EnginePool(
            [program] if isinstance(program, str) else program,
            options,
            size=os.cpu_count() or 1,
            timeout_s=spec.hang_s,
            # Stockfish is known by its version, since each machine has its own build of it.
            files=lambda: fingerprint(spec.command or (), options.values()),
        )

    async def check(self) -> str:
        """The engine's own name. Raises `BadInput` unless it starts and takes these settings."""
        try:
            return await self._pool.check()
        except EngineFailed as error:
            raise BadInput(
                f"Agent {self.name!r}: {error}. Correct its command, elo, skill or options."
            ) from error

    async def program(self) -> str:
        """Return the engine's name and its files' digests, a line each. Raises as `check` does."""
        await self.check()
        return str(self._pool.identity)

    async def elo_range(self) -> tuple[int, int] | None:
        return await self._pool.range_of("UCI_Elo")

    async def play(self, board: chess.Board) -> chess.Move:
        try:
            return await self._pool.play(board, self._limit)
        except EngineFailed as error:
            raise SetAside(str(error)) from error

    async def aclose(self) -> None:
        await self._pool.aclose()

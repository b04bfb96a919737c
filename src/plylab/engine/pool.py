"""Pools of UCI engine processes."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

import chess
import chess.engine

from plylab.core.quoting import one_line
from plylab.engine.output import BoundedUci

T = TypeVar("T")
Process = TypeVar("Process")

START_TIMEOUT_S = 20


class EngineFailed(Exception):
    """The engine would not start, or failed twice on one request."""


class ProcessPool(ABC, Generic[Process]):
    """Up to `size` processes, started when first needed. One that crashes or hangs is replaced."""

    def __init__(self, program: str, size: int, timeout_s: float | None) -> None:
        self._program = program
        self._timeout_s = timeout_s
        self._places = asyncio.Semaphore(size)
        self._idle: list[Process] = []

    async def aclose(self) -> None:
        while self._idle:
            await self._end(self._idle.pop())

    @abstractmethod
    async def _start(self) -> Process: ...

    @abstractmethod
    async def _end(self, engine: Process) -> None: ...

    async def _use(self, work: Callable[[Process], Awaitable[T]]) -> T:
        async with self._places:
            with suppress(chess.engine.EngineError, TimeoutError):
                return await self._try(self._idle.pop() if self._idle else None, work)
            try:
                return await self._try(None, work)
            except (chess.engine.EngineError, TimeoutError) as error:
                cause = str(error) or f"no answer in {self._timeout_s:g} s"
                raise EngineFailed(f"{self._program} failed twice: {cause}") from error

    async def _try(self, engine: Process | None, work: Callable[[Process], Awaitable[T]]) -> T:
        engine = engine or await self._start()
        try:
            async with asyncio.timeout(self._timeout_s):
                result = await work(engine)
        except BaseException:
            await self._end(engine)
            raise
        self._idle.append(engine)
        return result


class EnginePool(ProcessPool[BoundedUci]):
    """Any UCI engine, as a player. Every process must be of the same program as the first.

    `files` gives the digests of the program's files.
    """

    def __init__(
        self,
        command: Sequence[str],
        options: Mapping[str, str | int | bool],
        size: int,
        timeout_s: float,
        files: Callable[[], list[str]] = list,
    ) -> None:
        super().__init__(command[0], size, timeout_s)
        self._command = list(command)
        self._options = options
        self._files = files
        self.identity: str | None = None  # its name and its files, a line each, once it has started

    async def check(self) -> str:
        """Start a process, which proves the command and the options. Returns the engine's name."""

        async def name(engine: BoundedUci) -> str:
            return engine.id.get("name", self._command[0])

        return await self._use(name)

    async def range_of(self, name: str) -> tuple[int, int] | None:
        """The least and most that the engine takes for a numeric option, if it has that option."""

        async def limits(engine: BoundedUci) -> tuple[int, int] | None:
            option = engine.options.get(name)
            if option is None or option.min is None or option.max is None:
                return None
            return option.min, option.max

        return await self._use(limits)

    async def play(self, board: chess.Board, limit: chess.engine.Limit) -> chess.Move:
        """The engine's move. Each search starts afresh, so it does not depend on earlier ones."""

        async def search(engine: BoundedUci) -> chess.Move:
            move = (await engine.answer(engine.play(board, limit, game=object()))).move
            if not move:
                raise chess.engine.EngineError("it named no move")
            return move

        return await self._use(search)

    async def _start(self) -> BoundedUci:
        try:
            # Its own process group keeps a terminal's Ctrl-C from reaching it.
            _, engine = await BoundedUci.popen(self._command, setpgrp=True)
            try:
                await asyncio.wait_for(engine.answer(engine.initialize()), START_TIMEOUT_S)
            except BaseException:
                await self._end(engine)
                raise
        except (OSError, chess.engine.EngineError) as error:
            cause = str(error) or "it does not answer as a UCI engine"
            raise EngineFailed(f"{self._command[0]} did not start: {cause}") from error
        try:
            await engine.configure(self._options)
            await self._require_same_program(engine)
        except chess.engine.EngineError as error:
            await self._end(engine)
            raise EngineFailed(f"{engine.id.get('name', 'the engine')}: {error}") from error
        except BaseException:
            await self._end(engine)
            raise
        return engine

    async def _require_same_program(self, engine: BoundedUci) -> None:
        name = one_line(engine.id.get("name", ""), 200) or "an unnamed engine"
        identity = "\n".join([name, *await asyncio.to_thread(self._files)])
        self.identity = self.identity or identity
        if identity != self.identity:
            raise EngineFailed(f"{self._command[0]} changed during the run. Put the first one back")

    async def _end(self, engine: BoundedUci) -> None:
        if engine.transport is not None:
            engine.transport.close()
            await asyncio.shield(engine.returncode)

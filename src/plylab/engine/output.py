"""The limit on what an engine may write."""

from collections.abc import Awaitable
from typing import TypeVar

from chess.engine import EngineError, UciProtocol

from plylab.core.sizes import in_words

# In answer to one command. Every legal move analysed to depth 30 takes about 2 MB.
LARGEST_ANSWER = 16_000_000

T = TypeVar("T")


def too_much() -> EngineError:
    return EngineError(f"it wrote over {in_words(LARGEST_ANSWER)} without finishing its answer")


class BoundedUci(UciProtocol):
    """Ends an engine that writes too much. python-chess would keep a line of any length."""

    _written = 0

    @property
    def overflowed(self) -> bool:
        return self._written > LARGEST_ANSWER

    async def answer(self, command: Awaitable[T]) -> T:
        """The command's result. If the engine was ended for its output, the error says so."""
        try:
            return await command
        except EngineError:
            if self.overflowed:
                raise too_much() from None
            raise

    def send_line(self, line: str) -> None:
        if not self.overflowed:
            self._written = 0
        super().send_line(line)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        self._written += len(data)
        if not self.overflowed:
            # A line at a time, since python-chess copies all that is left after each line.
            for line in data.splitlines(keepends=True):
                super().pipe_data_received(fd, line)
        elif self.transport is not None:
            self.transport.close()

"""Stockfish processes for analysis.

python-chess replays every line of every depth on a board, on the event loop that plays the games.
Here only the last depth's lines are read, and they stay text.
"""

import asyncio
import os
import re
import shutil
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from chess.engine import EngineError

from plylab.core.grades import Evaluation
from plylab.engine.output import LARGEST_ANSWER, too_much
from plylab.engine.pool import EngineFailed, ProcessPool

# A search may take any time. An engine that is silent this long is asked whether it is alive,
# and has as long again to say so.
SILENCE_S = 30.0
LONGEST_LINE = 12

_INFO = re.compile(r" multipv (\d+) score (cp|mate) (-?\d+) .*?\bpv (.+)")
_NAME = re.compile(r"^id name (.+)", re.MULTILINE)


class _Process:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self.name = ""

    async def ask(self, commands: str, last_word: bytes) -> str:
        """Send commands, and return the output up to the word that ends their answer."""
        stdin, stdout = self._process.stdin, self._process.stdout
        if stdin is None or stdout is None or stdin.is_closing():
            raise EngineError("it stopped")
        stdin.write(commands.encode())
        output = b""
        try:
            while last_word not in output:
                if len(output) > LARGEST_ANSWER:
                    raise too_much()
                try:
                    async with asyncio.timeout(SILENCE_S):
                        output += await stdout.readuntil(last_word)
                except TimeoutError:
                    stdin.write(b"isready\n")
                    async with asyncio.timeout(SILENCE_S):
                        output += await stdout.readuntil(b"readyok")
        except TimeoutError:
            raise EngineError(f"no answer in {2 * SILENCE_S:g} s") from None
        except asyncio.LimitOverrunError:
            raise too_much() from None
        except (asyncio.IncompleteReadError, OSError) as error:
            raise EngineError("it stopped") from error
        return output.decode(errors="replace")

    async def end(self) -> None:
        # The whole group, since a script that wraps the engine leaves it writing to the pipe.
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        await asyncio.shield(self._process.communicate())


class Stockfish(ProcessPool[_Process]):
    """With `idle`, the processes get only the CPU time that nothing else wants."""

    def __init__(self, path: str, *, threads: int, hash_mb: int, size: int, idle: bool) -> None:
        super().__init__(path, size, timeout_s=None)
        self._idle_priority = idle
        self._options = (
            f"setoption name Threads value {threads}\nsetoption name Hash value {hash_mb}\n"
        )

    async def name(self) -> str:
        async def ask(engine: _Process) -> str:
            return engine.name

        return await self._use(ask)

    async def search(self, fen: str, depth: int, moves: Sequence[str]) -> list[Evaluation]:
        """A line for each of `moves`, best first, or the best line if there are none.

        The position must be valid and unfinished. Each search starts from an empty hash table.
        """
        count = len(moves) or 1
        only = f" searchmoves {' '.join(moves)}" if moves else ""
        commands = (
            f"setoption name MultiPV value {count}\nucinewgame\n"
            f"position fen {fen}\ngo depth {depth}{only}\n"
        )

        async def ask(engine: _Process) -> list[Evaluation]:
            lines = _last_lines(await engine.ask(commands, b"bestmove"), count, " w " in fen)
            if len(lines) < count or (moves and {e.line[0] for e in lines} != set(moves)):
                raise EngineError("it did not evaluate the moves that it was given")
            return lines

        return await self._use(ask)

    async def best_lines(self, fen: str, count: int, milliseconds: int) -> list[Evaluation]:
        """Up to `count` lines, best first, from a search of this long."""
        commands = (
            f"setoption name MultiPV value {count}\nucinewgame\n"
            f"position fen {fen}\ngo movetime {milliseconds}\n"
        )

        async def ask(engine: _Process) -> list[Evaluation]:
            lines = _last_lines(await engine.ask(commands, b"bestmove"), count, " w " in fen)
            # Stopped between depths, it can report one move twice.
            return list({line.line[0]: line for line in reversed(lines)}.values())[::-1]

        return await self._use(ask)

    async def _start(self) -> _Process:
        nice = shutil.which("nice", path=os.defpath) if self._idle_priority else None
        try:
            process = await asyncio.create_subprocess_exec(
                *([nice, "-n", "19"] if nice else []),
                self._program,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                limit=LARGEST_ANSWER,
                # Out of reach of a terminal's Ctrl-C. A session of its own would undo `nice`,
                # because Linux shares the CPU equally between sessions.
                process_group=0,
            )
        except OSError as error:
            raise EngineFailed(f"{self._program} did not start: {error}") from error
        if self._idle_priority and sys.platform == "linux":
            # Setting Threads, below, makes new search threads, which inherit this.
            with suppress(OSError):
                os.sched_setscheduler(process.pid, os.SCHED_IDLE, os.sched_param(0))
        engine = _Process(process)
        try:
            named = _NAME.search(await engine.ask("uci\n", b"uciok"))
            await engine.ask(f"{self._options}isready\n", b"readyok")
        except BaseException as error:
            await engine.end()
            if isinstance(error, EngineError):
                raise EngineFailed(f"{self._program} did not start: {error}") from error
            raise
        engine.name = named[1].strip() if named else self._program
        return engine

    async def _end(self, engine: _Process) -> None:
        await engine.end()


def _last_lines(output: str, count: int, white_to_move: bool) -> list[Evaluation]:
    found: dict[int, Evaluation] = {}
    for text in reversed(output.splitlines()):
        if (info := _INFO.search(text)) and int(info[1]) not in found:
            score = int(info[3]) if white_to_move else -int(info[3])
            cp, mate = (score, None) if info[2] == "cp" else (None, score)
            found[int(info[1])] = Evaluation(cp, mate, tuple(info[4].split()[:LONGEST_LINE]))
            if len(found) == count:
                break
    return [found[place] for place in sorted(found)]

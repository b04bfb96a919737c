"""An agent's side of a conversation in the Universal Chess Interface."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from plylab.core.player import Audience, Decision, Forfeit
from plylab.core.quoting import one_line
from plylab.uci.commands import BadPosition, Go, Position, SetOption, parse, whole_number
from plylab.uci.search import Search, info, why

OVERHEAD_MS = 50
MOST_OVERHEAD_MS = 60_000
# With this many commands unanswered, the next line is read only once one of them is.
MOST_UNANSWERED = 100


@dataclass(frozen=True, slots=True)
class Occasion:
    """Which game this is, counted by `ucinewgame`, and against whom."""

    number: int
    opponent: str


class Contestant(Protocol):
    async def decide(
        self, game: Occasion, position: Position, audience: Audience
    ) -> Decision | Forfeit:
        """Choose a move. Raises `PlylabError` when money or the provider has run out."""


class Conversation:
    """`load` is first called at `isready` or `go`, and again only after it has failed."""

    def __init__(
        self, name: str, load: Callable[[], Awaitable[Contestant]], send: Callable[[str], None]
    ) -> None:
        self._name = name
        self._load = load
        self._send = send
        self._loading: asyncio.Future[Contestant] | None = None
        self._position: Position | BadPosition = Position()
        self._games = 0
        self._opponent = "your opponent"
        self._overhead_ms = OVERHEAD_MS
        self._searches: list[Search] = []
        self._one_at_a_time = asyncio.Lock()

    async def hold(self, lines: AsyncIterable[str]) -> None:
        """Answer until `quit`, or until the lines end and each `go` among them is answered."""
        unanswered: set[asyncio.Task[None]] = set()
        async with asyncio.TaskGroup() as tasks:
            async for line in lines:
                command = parse(line)
                if command in ("stop", "quit"):
                    for search in self._searches:
                        search.stop()
                if command == "quit":
                    break
                match command:
                    case "uci":
                        self._introduce()
                    case "isready" if self._searches:
                        self._send("readyok")
                    case "isready":
                        unanswered.add(tasks.create_task(self._get_ready()))
                    case "ucinewgame":
                        self._games, self._position = self._games + 1, Position()
                    case "ponderhit" if self._searches:
                        self._searches[-1].ponderhit()
                    case Position() | BadPosition():
                        self._position = command
                    case SetOption():
                        self._set(command)
                    case Go():
                        self._stop_the_endless()
                        search = Search(self._position, command, self._overhead_ms)
                        self._searches.append(search)
                        game = Occasion(self._games, self._opponent)
                        unanswered.add(tasks.create_task(self._answer(search, game)))
                if len(unanswered) >= MOST_UNANSWERED:
                    _, unanswered = await asyncio.wait(
                        unanswered, return_when=asyncio.FIRST_COMPLETED
                    )
            self._stop_the_endless()
        if self._loading:
            # What it has opened can be closed only once it is done.
            await asyncio.gather(self._loading, return_exceptions=True)

    def _introduce(self) -> None:
        self._send(f"id name {self._name}")
        self._send("id author Plylab")
        self._send(
            f"option name Move Overhead type spin default {OVERHEAD_MS} min 0 "
            f"max {MOST_OVERHEAD_MS}"
        )
        self._send("option name UCI_Opponent type string default <empty>")
        self._send("uciok")

    def _set(self, option: SetOption) -> None:
        if option.name == "move overhead" and (ms := whole_number(option.value)) is not None:
            self._overhead_ms = min(max(ms, 0), MOST_OVERHEAD_MS)
        # Its title, its rating and "human" or "computer" come before the name.
        if option.name == "uci_opponent" and (name := option.value.split()[3:]):
            self._opponent = one_line(" ".join(name), 80)

    def _stop_the_endless(self) -> None:
        for search in self._searches:
            if search.waits_for_stop:
                search.stop()

    async def _contestant(self) -> Contestant:
        if self._loading is None or (self._loading.done() and self._loading.exception()):
            self._loading = asyncio.ensure_future(self._load())
        return await asyncio.shield(self._loading)

    async def _get_ready(self) -> None:
        try:
            await self._contestant()
        except Exception as error:
            self._send(info(f"cannot play: {why(error)}"))
        self._send("readyok")

    async def _answer(self, search: Search, game: Occasion) -> None:
        async def think(position: Position, audience: Audience) -> Decision | Forfeit:
            return await (await self._contestant()).decide(game, position, audience)

        async with self._one_at_a_time:
            for line in await search.answer(think):
                self._send(line)
            self._searches.remove(search)

"""`Context` itself, whose own part reaches the world outside: tools, memory and any function."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import chess

from plylab.agent.context.asking import Asking
from plylab.agent.context.view import (
    current_step,
    last_seed,
)
from plylab.agent.own_thread import failure_of
from plylab.agent.steps import (
    as_json,
    result_of,
)
from plylab.core.quoting import unlabelled
from plylab.core.seeds import derive_seed

if TYPE_CHECKING:
    from plylab.tools.toolbox import Tools

T = TypeVar("T")


class Context(Asking):
    """One agent's view of one ply. docs/own-agents.md describes each public name.

    Its bases show the game, record steps and ask the model. This part reaches the world outside.
    """

    async def recorded(self, key: str, function: Callable[[], Awaitable[T] | T]) -> T:
        """Run the function once, and store its JSON result for a resume and a replay."""
        step = current_step.get()
        if (stored := self._runner.replayed(step.name)) is not None:
            text = await self._on_worker(self._runner.read_recorded(stored, key))
        else:
            text = await self._once(f"{step.name}: {key}", function)
        step.output.setdefault("recorded", {})[str(key)] = text
        result: T = json.loads(text)
        return result

    async def _once(self, key: str, function: Callable[[], Any]) -> str:
        async def run() -> str:
            # In a task of its own, so that later calls keep their numbers when it is skipped.
            last_seed.set(derive_seed(key))
            try:
                text = as_json(await result_of(function()), f"the result of {key}")
            except Exception as error:
                # A replay could not raise it again, so the component may not catch it and go on.
                raise self._activity.fail(failure_of(key, error)) from None
            if self._in_ply:
                await self._on_worker(keep(text))
            return text

        async def keep(text: str) -> None:
            async with self._writing:
                await self._runner.keep(self.ply, key, text)

        if self._in_ply and (kept := self._runner.kept(self.ply, key)) is not None:
            return kept
        if key not in self._recorded:
            self._recorded[key] = asyncio.ensure_future(run())
        return await self._recorded[key]

    async def look_up(
        self, function: "Callable[[Tools], Awaitable[Mapping[str, Any]]]"
    ) -> Mapping[str, Any]:
        """Consult the agent's book, tablebase, theory and engine, in a function that never blocks.

        Show what it returns. A replay gives the step's stored input and output in its place.
        """
        if (stored := self._runner.replayed(current_step.get().name)) is not None:
            return {**stored["input"], **stored["output"]}

        async def consult() -> Mapping[str, Any]:
            return await function(self._runner.tools)

        return await self._on_worker(consult())

    async def engine_move(self) -> chess.Move:
        """The move of the agent's UCI engine, for a player with `uci_engine`."""
        return await self._on_worker(self._runner.engine_move(self._turn))

    async def recall(self, about_opponent: bool = False) -> list[str]:
        """The words of the lessons that the agent's memory recalls now."""
        memory, step, runner = self.agent.memory_component, current_step.get(), self._runner
        if memory is None:
            return []

        async def search() -> Any:
            method = memory.function()
            method = method.recall_opponent if about_opponent else method.recall
            return runner.as_found(await result_of(method(self, runner.lessons)))

        found = runner.replayed(step.name)
        if found is not None:
            found = found["output"]
        elif memory.own:
            found = json.loads(await self._once(step.name, lambda: self.invoke(memory, search)))
        else:
            found = await search()
        step.output |= {key: found.get(key, []) for key in ("lessons", "matches", "times")}
        step.hits = len(step.output["lessons"])
        return [runner.lesson_text(step.name, number) for number in step.output["lessons"]]

    async def use_tool(self, reference: str) -> str | None:
        """The advice of one of the agent's own tools."""
        tool = self.agent.component("tool", reference)

        async def advise() -> str | None:
            advice = await result_of(tool.function(self))
            if not isinstance(advice, str | None):
                raise TypeError(f"a tool returns text or None, not {advice!r:.60}")
            return advice and unlabelled(advice)

        return await self.recorded(tool.name, lambda: self.invoke(tool, advise))

"""Searching for better instructions, with gepa. The search proposes; only the gate promotes."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.core.result import GEPAResult

from plylab.core.generations import Proposal, Screen
from plylab.core.player import Decision, Forfeit
from plylab.core.seeds import derive_seed
from plylab.evolution.evidence import Evidence, Position
from plylab.evolution.feedback import Trial, assess, shuffled
from plylab.evolution.rewrite import Instructions, Rewrite, rewrite
from plylab.evolution.spec import EvolutionSpec
from plylab.llm.client import ModelClient

T = TypeVar("T")

# Runs the agent's whole pipeline on one position, under these instructions.
Play = Callable[[Instructions, Position], Awaitable[Decision | Forfeit]]


@dataclass(frozen=True, slots=True)
class Search:
    """`challenger` is None unless some proposal beat its parent on the held-out positions."""

    challenger: Rewrite | None
    screen: Screen


class _Interrupted(BaseException):
    """Carries an error out through gepa, which would swallow an `Exception` and keep spending."""


class _Bridge:
    """Lets gepa's thread, which is synchronous, wait for coroutines on the event loop."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()
        self._closed = False
        self._current: Future[Any] | None = None

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        with self._lock:
            if self._closed:
                work.close()
                raise _Interrupted
            current = asyncio.run_coroutine_threadsafe(work, self._loop)
            self._current = current
        try:
            return current.result()
        except Exception as error:
            raise _Interrupted from error

    async def run(self, work: Callable[[], T]) -> T:
        thread = ThreadPoolExecutor(1)
        try:
            return await self._loop.run_in_executor(thread, work)
        except _Interrupted as interruption:
            raise interruption.__cause__ or asyncio.CancelledError from None
        finally:
            with self._lock:
                self._closed = True
                if self._current:
                    self._current.cancel()
            thread.shutdown(wait=False)


class _Adapter:
    """Chess, as gepa sees it: one example is one position, scored 1 − loss."""

    def __init__(
        self, evidence: Evidence, play: Play, model_client: ModelClient, seed: int, placebo: bool
    ) -> None:
        self.bridge = _Bridge()
        self.rewrites: list[Rewrite] = []
        self._evidence = evidence
        self._play = play
        self._model_client = model_client
        self._seed = seed
        self._placebo = placebo
        self._trials: dict[tuple[tuple[str, ...], int], Trial] = {}

    def evaluate(
        self, batch: list[Position], candidate: dict[str, str], capture_traces: bool = False
    ) -> EvaluationBatch[Trial, Trial]:
        trials = self.bridge.wait_for(self._try(candidate, batch))
        scores = [1 - trial.loss for trial in trials]
        return EvaluationBatch(trials, scores, trials if capture_traces else None)

    def make_reflective_dataset(
        self,
        candidate: dict[str, str],
        eval_batch: EvaluationBatch[Trial, Trial],
        components_to_update: list[str],
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        records = [{"trial": trial} for trial in dict.fromkeys(eval_batch.outputs)]
        return dict.fromkeys(components_to_update, records)

    def propose_new_texts(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        """One call rewrites all the prompts, since a fault in one may be mended in another."""
        seed = derive_seed(self._seed, "rewrite", len(self.rewrites))
        trials = [record["trial"] for record in reflective_dataset[components_to_update[0]]]
        if self._placebo:
            trials = shuffled(trials, seed)
        written = self.bridge.wait_for(
            rewrite(self._model_client, candidate, trials, self._evidence.mistakes, seed)
        )
        self.rewrites.append(written)
        # The parent's own trials are known, so handing it back costs nothing and gains nothing.
        return dict(candidate if written.fault else written.instructions)

    async def _try(self, instructions: Instructions, batch: Sequence[Position]) -> list[Trial]:
        texts = tuple(instructions.values())

        async def play(position: Position) -> None:
            outcome = await self._play(instructions, position)
            self._trials[texts, id(position)] = assess(position, outcome)

        untried = {id(p): p for p in batch if (texts, id(p)) not in self._trials}
        tasks = [asyncio.create_task(play(position)) for position in untried.values()]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        return [self._trials[texts, id(position)] for position in batch]


class _Silence:
    def log(self, message: str) -> None:
        """gepa prints every prompt it tries, unless it is given somewhere else to put them."""


async def search(
    parent: Instructions,
    evidence: Evidence,
    play: Play,
    model_client: ModelClient,
    spec: EvolutionSpec,
    seed: int,
    placebo: bool,
) -> Search:
    """Make `spec.proposals` proposals, and screen those that do better on the mistakes.

    The search is the same every time it is run on the same replies. So after a restart it simply
    runs again, on the stored ones, and buys only what is missing.
    """
    adapter = _Adapter(evidence, play, model_client, seed, placebo)
    result: GEPAResult[Trial, int] = await adapter.bridge.run(
        lambda: optimize(
            dict(parent),
            list(evidence.mistakes),
            list(evidence.held_out),
            adapter=cast(Any, adapter),  # the protocol wants propose_new_texts to be settable
            module_selector="all",
            reflection_minibatch_size=min(spec.minibatch, len(evidence.mistakes)),
            stop_callbacks=lambda gepa_state: gepa_state.i + 1 >= spec.proposals,
            logger=_Silence(),
            track_best_outputs=False,
            seed=seed,
        )
    )
    losses = {
        tuple(candidate.values()): 1 - score
        for candidate, score in zip(result.candidates, result.val_aggregate_scores, strict=True)
    }
    parent_loss = losses[tuple(parent.values())]
    screened = [
        (rewritten, None if rewritten.fault else losses.get(tuple(rewritten.instructions.values())))
        for rewritten in adapter.rewrites
    ]
    better = [
        (loss, n) for n, (_, loss) in enumerate(screened) if loss is not None and loss < parent_loss
    ]
    best_loss, best = min(better, default=(None, None))
    proposals = [
        Proposal(
            reasoning=rewritten.reasoning, outcome=_fate(rewritten, loss, n == best), loss=loss
        )
        for n, (rewritten, loss) in enumerate(screened)
    ]
    screen = Screen(
        training_positions=len(evidence.mistakes),
        held_out_positions=len(evidence.held_out),
        parent_loss=parent_loss,
        challenger_loss=best_loss,
        proposals=proposals,
    )
    return Search(None if best is None else adapter.rewrites[best], screen)


def _fate(rewritten: Rewrite, loss: float | None, chosen: bool) -> str:
    if rewritten.fault:
        return f"refused: {rewritten.fault}"
    if loss is None:
        return "no better on the mistakes"
    return "sent to the gate" if chosen else "screened out"

"""Carries stored plies and calls to Langfuse. A row is marked only once it has been accepted."""

import asyncio
import json
import logging
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict

from pydantic import ValidationError

from plylab.core.errors import BadInput
from plylab.core.secrets import hide, hide_variables, mask
from plylab.experiment.spec import ExperimentSpec
from plylab.lab.stopping import Stop, unless
from plylab.lab.tracing.observations import Observation, of_call, of_turn
from plylab.lab.tracing.settings import Project, find_project
from plylab.llm.pricing import Tariff
from plylab.store.play import experiments, tracing
from plylab.store.play.transcripts import Row
from plylab.store.server.pool import OUTAGES, Pool

log = logging.getLogger(__name__)

# With ten spans to a ply, well within the SDK's queue of 2,048.
BATCH_ROWS = 64
IDLE_S = 2
LONGEST_WAIT_S = 60
# Within the lease, so that two workers never send one batch at once.
SEND_S = 45
LAST_FLUSH_S = 15
LAST_FLUSH_WHEN_STOPPED_S = 2


class Undelivered(Exception):
    """Langfuse did not accept a batch."""


class Uploader:
    def __init__(
        self, pool: Pool, worker_id: int, project: Project, env: Mapping[str, str]
    ) -> None:
        self._pool = pool
        self._worker_id = worker_id
        self._project = project
        self._env = env
        hide_variables(env)
        self._tariffs: dict[int, dict[str, Tariff | None]] = {}
        self._sender: asyncio.subprocess.Process | None = None
        self._rows = BATCH_ROWS

    async def run(self, closing: asyncio.Event) -> None:
        """Deliver until `closing` is set and then either nothing is left or a batch fails."""
        failures = 0
        while True:
            last = closing.is_set()
            try:
                if await tracing.has_backlog(self._pool):
                    full = await self._deliver_batch()
                    failures = 0
                    if full:
                        continue
                    if last:
                        await asyncio.sleep(0.1)  # Another worker may hold the lease.
                elif last:
                    return
            except Exception as error:  # Nothing that goes wrong here may end a run.
                if not isinstance(error, OUTAGES) and (closing.is_set() or not failures):
                    log.warning(
                        "Traces are not reaching Langfuse. %s They are kept, to be sent later.",
                        error,
                    )
                if closing.is_set():
                    return
                failures += 1
            wait_s = min(LONGEST_WAIT_S, IDLE_S * 2 ** min(failures, 10))
            await unless(closing, asyncio.sleep(wait_s))

    async def aclose(self) -> None:
        await self._end_sender()
        with suppress(*OUTAGES):
            async with asyncio.timeout(2):
                await tracing.release(self._pool, self._worker_id)

    async def _deliver_batch(self) -> bool:
        """Whether it sent as many rows as it could, so that more are likely waiting."""
        rows = self._rows
        batch = await tracing.lease_batch(self._pool, self._worker_id, rows)
        if batch is None:
            return False
        try:
            observations = [each for turn in batch.turns for each in of_turn(batch.origin, turn)]
            for call in batch.calls:
                observations.append(of_call(batch.origin, call, await self._tariff(call)))
            if observations:
                await self._send(observations)
        except Undelivered:
            # The batch may be too large for a proxy or a slow line.
            self._rows = max(1, rows // 2)
            await tracing.release(self._pool, self._worker_id)
            raise
        await tracing.mark_delivered(self._pool, batch)
        await tracing.release(self._pool, self._worker_id)
        self._rows = min(BATCH_ROWS, rows + 4)
        return rows in (len(batch.turns), len(batch.calls))

    async def _tariff(self, call: Row) -> Tariff | None:
        experiment_id = call["experiment_id"]
        if experiment_id not in self._tariffs:
            stored, _ = await experiments.orders_for(self._pool, experiment_id)
            tariffs = self._tariffs[experiment_id] = {}
            with suppress(BadInput, ValidationError):
                spec = ExperimentSpec.model_validate(stored)
                for model in filter(None, map(spec.model_of, spec.agents)):
                    tariffs[model.name] = model.tariff
                    hide(self._env.get(model.key_env or "", ""))
        return self._tariffs[experiment_id].get(call["model"])

    async def _send(self, observations: list[Observation]) -> None:
        # Rows that an earlier release stored were not masked.
        for observation in observations:
            for part in ("input", "output", "error"):
                if observation.get(part):
                    observation[part] = mask(observation[part])
        try:
            async with asyncio.timeout(SEND_S):
                refusal = json.loads(await self._ask(json.dumps(observations)))
        except (OSError, ValueError) as error:
            await self._end_sender()
            raise Undelivered("The process that sends them stopped answering.") from error
        if refusal:
            raise Undelivered(refusal)

    async def _ask(self, line: str) -> bytes:
        if self._sender is None:
            self._sender = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "plylab.lab.tracing.sender"),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env=dict(self._env),
                start_new_session=True,  # Ctrl-C is for the worker, which then ends it.
            )
            line = f"{json.dumps(asdict(self._project))}\n{line}"
        assert self._sender.stdin and self._sender.stdout
        self._sender.stdin.write(f"{line}\n".encode())
        await self._sender.stdin.drain()
        return await self._sender.stdout.readline()

    async def _end_sender(self) -> None:
        sender, self._sender = self._sender, None
        if sender:
            with suppress(ProcessLookupError):
                sender.kill()
            await sender.wait()


@asynccontextmanager
async def tracing_to_langfuse(
    pool: Pool, worker_id: int, env: Mapping[str, str], stop: Stop
) -> AsyncIterator[None]:
    """Deliver beside the block, and for a bounded time after it. Idle unless configured."""
    project = None
    if env.get("LANGFUSE_TRACING_ENABLED", "").strip().lower() != "false":
        try:
            project = find_project(env)
        except BadInput as error:
            log.warning("No traces are sent. %s", error)
    if project is None:
        yield
        return
    uploader, closing = Uploader(pool, worker_id, project, env), asyncio.Event()
    task = asyncio.create_task(uploader.run(closing))
    try:
        yield
        closing.set()
        await unless(stop.asked, asyncio.wait([task], timeout=LAST_FLUSH_S))
        if stop.asked.is_set():
            await asyncio.wait([task], timeout=LAST_FLUSH_WHEN_STOPPED_S)
        if not task.done():
            log.warning("Some traces have not reached Langfuse yet. `plylab worker` sends them.")
    finally:
        task.cancel()
        await asyncio.wait([task])
        await uploader.aclose()

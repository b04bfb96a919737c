"""Put the scenarios to the coach, and store each as it finishes."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from plylab.agent.prompts import shipped
from plylab.coach.coach import Coach
from plylab.coach.evals.judge import JUDGED, ask_judge, can_judge, read_verdict
from plylab.coach.evals.marks import Heard, mark
from plylab.coach.evals.scenarios import LABEL, Scenario
from plylab.coach.evals.tally import TalliedCoach
from plylab.coach.question import Question, Switches
from plylab.core.errors import SetAside
from plylab.core.quoting import storable
from plylab.store.learning import coach_evals
from plylab.store.learning.coach_evals import Json
from plylab.store.server.pool import OUTAGES, Pool


class Evaluation:
    """One run. With no `judge`, the agent judges itself. An unknown name raises `BadInput`."""

    def __init__(
        self, pool: Pool, coach: Coach, agent: str | None, judge: str | None, switches: Switches
    ) -> None:
        self._pool, self._coach, self._switches = pool, TalliedCoach(coach), switches
        self._model = self._coach.model_client(agent).meter.choice
        self._agent = agent or next(iter(coach.models))
        self._judge_name = judge or self._agent
        self._judge = self._coach.model_client(self._judge_name)
        self._judge_is_sound: bool | None = None
        self.run_id: int | None = None

    async def run(
        self, scenarios: Sequence[Scenario], code_version: str, tell: Callable[[int, Json], None]
    ) -> None:
        """Whatever ends it early, the finished scenarios stay stored under `run_id`."""
        pool, spent = self._pool, self._coach.spent
        setup = self._setup() | {"code_version": code_version}
        self.run_id = run_id = await coach_evals.start_run(pool, setup, len(scenarios), spent())
        for number, scenario in enumerate(scenarios, 1):
            try:
                result = await self._examine(scenario)
                await coach_evals.record_result(pool, run_id, number, result)
            finally:
                with suppress(*OUTAGES):
                    await coach_evals.record_spending(pool, run_id, spent())
            tell(number, result)

    def _setup(self) -> dict[str, Any]:
        roles = {
            "coach": (self._agent, self._model),
            "judge": (self._judge_name, self._judge.meter.choice),
        }
        setup: dict[str, Any] = {
            role: {
                "agent": name,
                "model": model.name,
                "simulated": model.simulated,
                "settings": asdict(model.settings),
                "prompt_hash": hashlib.sha256(shipped(role).text.encode()).hexdigest()[:16],
            }
            for role, (name, model) in roles.items()
        }
        return setup | {
            "switches": asdict(self._switches),
            "config": self._coach.library.spec.model_dump(),
            "scenarios": LABEL,
        }

    async def _examine(self, scenario: Scenario) -> Json:
        result: dict[str, Any] = asdict(scenario) | {"digest": scenario.digest, "marks": {}}
        try:
            heard = await self._hear(scenario)
            result |= asdict(heard) | {"marks": mark(scenario, heard)}
            if scenario.in_scope and not self._judge.meter.choice.simulated:
                if self._judge_is_sound is None:
                    self._judge_is_sound = await can_judge(self._judge, scenario)
                if not self._judge_is_sound:
                    result["judge_failed"] = True
                elif result["marks"]["answered"] == "pass":
                    reply = await ask_judge(self._judge, scenario, heard.answer)
                    result["verdict"] = storable(reply)
                    result["marks"] |= read_verdict(reply)
                else:
                    result["marks"] |= dict.fromkeys(JUDGED, "fail")
        except SetAside as error:
            # Such as a request too long for the model, which need not befall the next scenario.
            result["error"] = storable(str(error))
        return result

    async def _hear(self, scenario: Scenario) -> Heard:
        question = Question(scenario.board(), scenario.question)
        said = [each async for each in self._coach.ask(question, self._agent, self._switches)]
        done = said[-1].data
        return Heard(
            answer=storable("".join(each.data["text"] for each in said if each.kind == "piece")),
            refused=done["refused"],
            tools=done["tools"],
            up_front=not self._coach.calls_tools(self._agent),
            attempts=done["attempts"],
            dropped=done["dropped"],
        )

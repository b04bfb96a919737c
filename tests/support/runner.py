"""An agent outside any experiment, whose answers come from a function."""

from dataclasses import dataclass

from plylab.agent.runner import Rules, Runner
from plylab.agent.spec import AgentSpec


@dataclass(kw_only=True)
class Scripted(Runner):
    answer: object = None
    engine: object = None

    async def ask(self, question, model, step):
        return await self.answer(question)

    async def engine_move(self, turn):
        return await self.engine.play(turn.board)


def scripted(keys, answer=None, tries=3, chaos=False, **fields):
    spec = AgentSpec.model_validate({"name": "a", **keys})
    rules = Rules(tries, chaos=chaos)
    return Scripted(agent=spec, prompts=spec.first_prompts, rules=rules, answer=answer, **fields)

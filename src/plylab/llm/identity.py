"""Keeps track of which model and host answer, so that no other model plays in an agent's name."""

import re
from collections.abc import Sequence
from typing import Literal, Protocol

from plylab.llm.model import Reply

# `stranger` is a model that answered in place of the usual one, and has not been accepted.
Fact = Literal["answered_by", "stranger", "host", "reply_format"]

_DATED = re.compile(r"(.+?)[-@:](\d{8}|\d{4}-\d\d-\d\d|\d\d-\d{4}|\d\d-\d\d|\d{4}|00\d)")


class FactStore(Protocol):
    """What an experiment has seen of each of its models."""

    async def values(self, model: str, fact: Fact) -> list[str]: ...

    async def add(self, model: str, fact: Fact, value: str) -> None: ...


class Identity:
    """One model's facts. The first model that answers under its name is the one it stands for."""

    def __init__(self, model: str, store: FactStore) -> None:
        self._model = model
        self._store = store
        self._noted: set[tuple[Fact, str]] = set()

    async def replaced_model(self, reply: Reply) -> str | None:
        """The model that should have written this reply, if another did."""
        if reply.model and ("answered_by", reply.model) not in self._noted:
            known = await self._store.values(self._model, "answered_by")
            if known and not _is_among(reply.model, known):
                await self._store.add(self._model, "stranger", reply.model)
                return known[-1]
        await self._note("answered_by", reply.model)
        await self._note("host", reply.host)
        await self._note("reply_format", reply.reply_format)
        return None

    async def _note(self, fact: Fact, value: str) -> None:
        if value and (fact, value) not in self._noted:
            await self._store.add(self._model, fact, value)
            self._noted.add((fact, value))


def are_one_model(names: Sequence[str]) -> bool:
    return all(_is_among(name, names[:place]) for place, name in enumerate(names) if place)


def _is_among(model: str, known: Sequence[str]) -> bool:
    """An alias and the dated id that it resolves to are one model. Two dates are two models."""
    family, date = _parts(model)
    dates = {other_date for other, other_date in map(_parts, known) if other == family}
    return bool(dates) and (not date or date in dates or dates == {""})


def _parts(model: str) -> tuple[str, str]:
    name = re.sub(r"[-:]latest$", "", model.casefold().rpartition("/")[2])
    dated = _DATED.fullmatch(name)
    return (dated[1], dated[2].replace("-", "")) if dated else (name, "")

"""Finds the strictest way of asking for JSON that a server takes."""

import logging
import re
from collections.abc import Mapping
from typing import Any, Literal

from plylab.llm.providers.failures import Complaint

log = logging.getLogger(__name__)

# `bounded_schema` also limits the length of lists and strings, which hosted providers refuse.
ReplyFormat = Literal["bounded_schema", "json_schema", "json_object", "text"]

_ABOUT_SCHEMA = re.compile(
    r"schema|response.format|output.(config|format)|json.(object|mode)|structured|grammar|guided"
    r"|requested parameters|m(ax|in)(Items|Length)",
    re.IGNORECASE,
)


class Formats:
    """Each kind of reply starts at the first of `best_first`, and steps down while the server
    refuses it. Once a format has been answered it stays, so an agent is always asked one way."""

    def __init__(self, model: str, best_first: tuple[ReplyFormat, ...]) -> None:
        self._model = model
        self._best_first = best_first
        self._steps: dict[tuple[str, ...], int] = {}
        self._settled: set[tuple[str, ...]] = set()

    def of(self, schema: Mapping[str, Any] | None) -> ReplyFormat:
        return "text" if schema is None else self._best_first[self._steps.get(_kind(schema), 0)]

    def answered(self, schema: Mapping[str, Any] | None) -> None:
        if schema is not None:
            self._settled.add(_kind(schema))

    def may_be_at_fault(
        self, schema: Mapping[str, Any] | None, tried: ReplyFormat, complaint: Complaint
    ) -> bool:
        if schema is None or tried == "text":
            return False
        untried = _kind(schema) not in self._settled or self.of(schema) != tried
        refused = complaint.status in (400, 404, 422, 501) and complaint.kind != "passing"
        return untried and refused and complaint.mentions(_ABOUT_SCHEMA)

    def step_down(self, schema: Mapping[str, Any], tried: ReplyFormat, said: str) -> None:
        """Calls in flight are refused together, and together they take one step."""
        if self.of(schema) == tried and _kind(schema) not in self._settled:
            self._steps[_kind(schema)] = self._best_first.index(tried) + 1
            log.warning(
                "%s refuses the format %s for %s, so it is asked for %s instead. It said: %s",
                *(self._model, tried, "/".join(_kind(schema)), self.of(schema), said),
            )


def _kind(schema: Mapping[str, Any]) -> tuple[str, ...]:
    """A station's schemas differ only in the moves that they list."""
    return tuple(schema.get("properties", ()))

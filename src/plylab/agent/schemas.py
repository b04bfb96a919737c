"""The JSON Schemas of replies.

Their bounds stop a small model from rambling to its token limit. They are left out for a server
that refuses them.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from plylab.core.replies.loose_json import find_json

M = TypeVar("M", bound=BaseModel)

Schema = dict[str, Any]
Samples = Annotated[int, Field(ge=1, le=100)]

_TEXT: Schema = {"type": "string"}


def text(most_chars: int) -> Schema:
    return {"type": "string", "maxLength": most_chars}


def _object(**properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _list(item: Schema, least: int, most: int) -> Schema:
    return {"type": "array", "items": item, "maxItems": most} | (
        {"minItems": least} if least else {}
    )


def _move(allowed: Sequence[str] | None) -> Schema:
    return text(16) if allowed is None else {"type": "string", "enum": list(allowed)}


PROBE = _object(ok={"type": "boolean"})
PLAN = _object(plan=text(600))
LESSONS = _object(
    lessons=_list(
        _object(
            about={"type": "string", "enum": ["opponent", "position"]},
            ply={"anyOf": [{"type": "integer"}, {"type": "null"}]},
            motif={"anyOf": [text(40), {"type": "null"}]},
            text=text(400),
        ),
        0,
        4,
    )
)


def candidates(allowed: Sequence[str] | None) -> Schema:
    return _object(candidates=_list(_object(move=_move(allowed), reason=text(200)), 1, 5))


def choice(allowed: Sequence[str] | None) -> Schema:
    # The reason comes first so that a model writes its thinking before it commits to a move.
    return _object(reason=text(600), move=_move(allowed))


def choice_among_candidates(allowed: Sequence[str] | None) -> Schema:
    rejected = _list(_object(move=_move(allowed), reason=text(200)), 0, 4)
    return _object(reason=text(600), move=_move(allowed), rejected=rejected)


def choice_with_strategy(allowed: Sequence[str] | None) -> Schema:
    return _object(reason=text(600), move=_move(allowed), strategy=text(300))


def rewrite(prompts: Iterable[str]) -> Schema:
    return _object(diagnosis=_TEXT, **{f"{name}_prompt": _TEXT for name in prompts})


def read_as(model: type[M], reply: str) -> M:
    """The last JSON in the reply that fits the model. Raises `ValidationError` if none does."""
    *earlier, last = [reply[found.start : found.end] for found in find_json(reply)] or [reply]
    for piece in (last, *reversed(earlier)):
        with suppress(ValidationError):
            return model.model_validate_json(piece)
    return model.model_validate_json(last)

"""The JSON Schemas of replies.

Their bounds stop a small model from rambling to its token limit. They are left out for a server
that refuses them.
"""

from collections.abc import Sequence
from typing import Any

Schema = dict[str, Any]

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
REWRITE = _object(diagnosis=_TEXT, plan_prompt=_TEXT, candidates_prompt=_TEXT, reflect_prompt=_TEXT)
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

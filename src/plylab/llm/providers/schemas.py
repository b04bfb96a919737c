"""Reply schemas, narrowed to what hosted providers can enforce."""

from collections.abc import Mapping
from typing import Any

_BOUNDS = frozenset(
    {
        "exclusiveMaximum",
        "exclusiveMinimum",
        "maxItems",
        "maxLength",
        "maximum",
        "minItems",
        "minLength",
        "minimum",
        "multipleOf",
        "uniqueItems",
    }
)


def closed(schema: Mapping[str, Any], *, require_all: bool = False) -> dict[str, Any]:
    """The schema with no bounds and no extra keys allowed.

    OpenAI has no optional keys, so `require_all` makes each one required and nullable.
    Pydantic's schemas, which have titles, say for themselves where null will do. A map with free
    keys stays open: a server that refuses it is asked in a looser format.
    """

    def inner(child: Mapping[str, Any]) -> dict[str, Any]:
        return closed(child, require_all=require_all)

    node = {key: value for key, value in schema.items() if key not in _BOUNDS}
    node.pop("default", None)
    if schema.get("minItems"):
        node["minItems"] = 1
    if isinstance(node.get("items"), Mapping):
        node["items"] = inner(node["items"])
    for key in node.keys() & {"anyOf", "allOf"}:
        node[key] = [inner(child) for child in node[key]]
    for key in node.keys() & {"properties", "$defs"}:
        node[key] = {name: inner(child) for name, child in node[key].items()}
    if "properties" in node or (
        node.get("type") == "object" and not node.get("additionalProperties")
    ):
        node["additionalProperties"] = False
        if require_all:
            properties = node.setdefault("properties", {})
            for name in () if "title" in node else properties.keys() - node.get("required", ()):
                properties[name] = {"anyOf": [properties[name], {"type": "null"}]}
            node["required"] = list(properties)
    return node

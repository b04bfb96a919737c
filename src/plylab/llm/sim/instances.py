"""Filling in any JSON Schema, with what the player has to say where a field's name asks for it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import chess

# Below this depth only what is required is filled in, so that a recursive schema ends.
_FULL_DEPTH, _MOST_DEPTH = 4, 24
_USUAL_ITEMS = 3
_MOVE = re.compile(r"(^|_)(move|san|uci|candidate|choice|best|answer|vote|action|line)s?(_|$)")
_PROSE = re.compile(r"reason|why|expla|rational|comment|analy|thought|argu|critique|note|summary")
_PLAN = re.compile(r"plan|strateg|goal")
_LESSON = re.compile(r"lesson|advice|insight")
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "duration": "PT1S",
    "email": "sim@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


@dataclass(frozen=True, slots=True)
class Thoughts:
    """What the player has to say. `moves` pairs each move with its reason, the chosen one first."""

    moves: Sequence[tuple[str, str]] = ()
    plan: str = ""
    lessons: Sequence[str] = ()
    board: chess.Board | None = None


def instance(schema: Mapping[str, Any], thoughts: Thoughts, rng: Random) -> Any:
    return _Filler(schema, thoughts, rng).fill(schema, "", 0, 0)


@dataclass(frozen=True, slots=True)
class _Filler:
    root: Mapping[str, Any]
    thoughts: Thoughts
    rng: Random

    def fill(self, schema: Any, name: str, place: int, depth: int) -> Any:
        """A value for the field `name`. `place` is that of the enclosing item in its list."""
        if depth > _MOST_DEPTH:
            return None
        node = self._resolved(schema, depth)
        if "const" in node:
            return node["const"]
        if options := node.get("enum"):
            return self._option(options, place)
        kinds = node.get("type") or (
            "object" if "properties" in node else "array" if "items" in node else "string"
        )
        match kinds if isinstance(kinds, str) else min(kinds, key=lambda kind: kind == "null"):
            case "object":
                return self._object(node, place, depth)
            case "array":
                return self._array(node, name, depth)
            case "integer":
                return int(self._number(node, node.get("multipleOf", 1), place))
            case "number":
                return self._number(node, node.get("multipleOf"), place)
            case "boolean":
                return name in ("ok", "legal") or self.rng.random() < 0.5
            case "null":
                return None
        return self._string(node, name, place)

    def _resolved(self, schema: Any, depth: int) -> dict[str, Any]:
        """The schema with its reference followed and one of its alternatives taken."""
        node = dict(schema) if isinstance(schema, Mapping) else {}
        parts = list(node.pop("allOf", ()))
        if isinstance(path := node.pop("$ref", None), str):
            target: Any = self.root
            for key in path.split("/")[1:]:
                target = target.get(key, {}) if isinstance(target, Mapping) else {}
            parts.append(target)
        if choices := node.pop("anyOf", None) or node.pop("oneOf", None):
            ranked = sorted(choices, key=lambda each: each == {"type": "null"})
            parts.append(ranked[0 if depth < _FULL_DEPTH else -1])
        for part in parts if depth < _MOST_DEPTH else ():
            inner = self._resolved(part, depth + 1)
            both: dict[str, Any] = {}
            if "properties" in inner and "properties" in node:
                both["properties"] = {**inner["properties"], **node["properties"]}
            both["required"] = [*inner.get("required", ()), *node.get("required", ())]
            node = inner | node | both
        return node

    def _object(self, node: dict[str, Any], place: int, depth: int) -> dict[str, Any]:
        required, extra = node.get("required", ()), node.get("additionalProperties")
        fields = dict(node.get("properties", {}))
        fields |= {key: extra for key in required if key not in fields}
        for number in range(len(fields), node.get("minProperties", 0)):
            fields[f"key{number}"] = extra
        return {
            key: self.fill(child, _snake(key), place, depth + 1)
            for key, child in fields.items()
            if key in required or depth < _FULL_DEPTH
        }

    def _array(self, node: dict[str, Any], name: str, depth: int) -> list[Any]:
        fixed, least = node.get("prefixItems", []), node.get("minItems", 0)
        known = len(self.thoughts.lessons or self.thoughts.moves) or 1
        # A line of play stops after the one move that the player knows.
        usual = 1 if re.search(r"line|variation|^pv$", name) else min(known, _USUAL_ITEMS)
        usual = len(fixed) or (usual if depth < _FULL_DEPTH else 0)
        wanted = max(least, min(usual, node.get("maxItems", usual)))
        items: list[Any] = []
        for place in range(20 * wanted):
            child = fixed[len(items)] if len(items) < len(fixed) else node.get("items")
            item = self.fill(child, name, 0 if fixed else place, depth + 1)
            if not (node.get("uniqueItems") and item in items):
                items.append(item)
            if len(items) == wanted:
                break
        return items

    def _number(self, node: dict[str, Any], step: float | None, place: int) -> float:
        lows = [node[key] for key in ("minimum", "exclusiveMinimum") if key in node]
        highs = [node[key] for key in ("maximum", "exclusiveMaximum") if key in node]
        span = 3 * step * (place + 1) if step else 1
        low = max(lows) if lows else min([0, *(high - span for high in highs)])
        high = min(highs) if highs else low + span
        if not step:
            return float(low + (high - low) * self.rng.randint(1, 15) / 16)
        first, last = math.ceil(low / step), math.floor(high / step)
        first += first * step == node.get("exclusiveMinimum")
        last -= last * step == node.get("exclusiveMaximum")
        return step * self.rng.randint(first, max(first, last))

    def _option(self, options: list[Any], place: int) -> Any:
        bare = {each.rstrip("+#"): each for each in options if isinstance(each, str)}
        spelled = [s for san, _ in self.thoughts.moves for s in (san.rstrip("+#"), self._uci(san))]
        liked = list(dict.fromkeys(bare[each] for each in spelled if each in bare))
        return liked[place] if place < len(liked) else self.rng.choice(options)

    def _string(self, node: dict[str, Any], name: str, place: int) -> str:
        if node.get("format") in _FORMATS:
            return _FORMATS[node["format"]]
        said = self.thoughts
        san, reason = said.moves[place % len(said.moves)] if said.moves else ("", "")
        lesson = said.lessons[place % len(said.lessons)] if said.lessons else ""
        uci, fen = self._uci(san), said.board.fen() if said.board else ""
        wanted = ""
        if _PLAN.search(name):
            wanted = said.plan
        elif _LESSON.search(name) or _PROSE.search(name):
            wanted = lesson or reason
        elif re.search(r"(^|_)(fen|position|board)(_|$)", name):
            wanted = fen
        elif _MOVE.search(name):
            about = f"{name} {node.get('description', '')}".lower()
            wanted = uci if "uci" in about and not re.search(r"\bsan\b", about) else san
        elif "square" in name:
            wanted = uci[:2] if "from" in name else uci[2:4]
        texts = [*filter(None, [wanted, lesson, reason]), f"Simulated text {place + 1}."]
        if pattern := node.get("pattern"):
            others = [san, uci, uci[2:4], fen, *node.get("examples", ()), "a", "A", "1"]
            with_match = (text for text in [*texts, *others] if _matches(pattern, text))
            texts = [next(with_match, texts[0])]
        return texts[0].ljust(node.get("minLength", 0), ".")[: node.get("maxLength")]

    def _uci(self, san: str) -> str:
        try:
            return self.thoughts.board.parse_san(san).uci() if self.thoughts.board else san
        except ValueError:
            return san


def _matches(pattern: str, text: object) -> bool:
    try:
        return isinstance(text, str) and bool(text and re.search(pattern, text))
    except re.error:
        return False


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", name).lower()

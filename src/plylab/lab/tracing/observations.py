"""From stored rows to Langfuse's observations. The same row always gets the same ids."""

import hashlib
import json
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from plylab.lab.tracing.settings import user_id
from plylab.llm.pricing import Tariff
from plylab.llm.tool_calls import without_echoes
from plylab.store.play.transcripts import Row

Observation = dict[str, Any]

_USAGE = {
    "input": "input_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
    "output": "output_tokens",
}


def of_turn(origin: str, turn: Row) -> Iterator[Observation]:
    """The ply's root span, and a span for each station."""
    trace = _trace(origin, turn, "ply", f"{turn['game_id']}/{turn['ply']}")
    end = _ns(turn["stored_at"])
    start = first = cursor = end - _span_ns(turn["elapsed_ms"])
    for record in turn["stations"]:
        station = record["station"]
        calls = [
            (_ns(sent_at), _ns(sent_at) + _span_ns(elapsed_ms))
            for name, sent_at, elapsed_ms in turn["calls"]
            if name == station
        ]
        # Only calls have a time of day, and those of a resumed ply may be from well before it.
        # A step follows the one before, unless there is no room: then it ran inside or beside it.
        span, sent = _span_ns(record["elapsed_ms"]), [at for at, _ in calls]
        placed = cursor if cursor + span <= end else max(start, min([end - span, *sent]))
        began = min([placed, *sent])
        ended = max([placed + span, *(done for _, done in calls)])
        cursor = max(cursor, ended)
        first = min(first, began)
        yield trace | {
            "id": _span_id(trace, "station", station),
            "parent_id": _span_id(trace, "ply"),
            "name": station,
            "start_ns": began,
            "end_ns": ended,
            "input": _json(record["input"]),
            "output": _json({"summary": record["summary"], **record["output"]}),
        }
    yield trace | {
        "id": _span_id(trace, "ply"),
        "name": f"ply {turn['ply']}",
        "start_ns": min(start, first),
        "end_ns": max(end, cursor),
        "input": turn["fen"],
        "output": _json(
            {"move": turn["san"], "source": turn["source"], "rationale": turn["rationale"]}
        ),
    }


def of_call(origin: str, call: Row, tariff: Tariff | None) -> Observation:
    """A generation under its station, or in a trace of its own if it is no part of a ply."""
    if call["game_id"] is not None and call["ply"] is not None:
        trace = _trace(origin, call, "ply", f"{call['game_id']}/{call['ply']}")
        trace["parent_id"] = _span_id(trace, "station", call["station"])
    else:
        trace = _trace(origin, call, call["station"], f"call/{call['id']}")
    usage = {name: call[column] for name, column in _USAGE.items() if call[column] is not None}
    cost = "known"
    if call["cost_usd"] is None:
        cost = "unpriced" if call["reserved_usd"] is None else "unknown"
    trace["tags"] += ["notional"] * call["notional"]
    trace["metadata"] |= {
        "call_id": call["id"],
        "prompt_hash": call["prompt_hash"],
        "state": call["state"],
        "stop": call["stop"],
        "notional": call["notional"],
        "cost": cost,
    }
    messages = [("system", call["prompt"]), ("user", call["request"])]
    text = call["reply"] and without_echoes(call["reply"])
    reply = {"role": "assistant", "content": text, "thinking": call["thinking"]}
    return trace | {
        "id": _span_id(trace, "call", call["id"]),
        "name": f"{call['station']} call",
        "start_ns": _ns(call["sent_at"]),
        "end_ns": _ns(call["sent_at"]) + _span_ns(call["elapsed_ms"]),
        "input": _json([{"role": role, "content": text} for role, text in messages]),
        "output": _json(reply) if call["thinking"] else text,
        "error": call["error"],
        "generation": {
            "model": call["model"],
            "model_parameters": {"max_tokens": call["max_tokens"]},
            "usage_details": usage or None,
            "cost_details": split_cost(call["cost_usd"], usage, tariff),
        },
    }


def split_cost(
    cost_usd: Decimal | None, usage: dict[str, int], tariff: Tariff | None
) -> dict[str, float] | None:
    """The ledger's cost in two parts, in the proportion of the model's prices.

    Without prices it goes by tokens, and without those it all counts as input.
    """
    if cost_usd is None:
        return None
    fresh, read, written, output = (usage.get(name, 0) for name in _USAGE)
    part, whole = Decimal(output), Decimal(fresh + read + written + output)
    if tariff and not tariff.free:
        rates = tariff.rates(fresh + read + written)
        part = output * rates.output
        whole = part + fresh * rates.input + read * rates.cache_read + written * rates.cache_write
    output_usd = cost_usd * part / whole if whole else Decimal(0)
    return {"input": float(cost_usd - output_usd), "output": float(output_usd)}


def _trace(origin: str, row: Row, name: str, key: str) -> Observation:
    session = None
    if row["game_id"] is not None:
        session = f"game-{row['game_id']}@{origin}"
    elif row["generation_id"] is not None:
        session = f"evolution-{row['generation_id']}@{origin}"
    labels = {"simulated": row["simulated"], "evolution": row["generation_id"] is not None}
    return {
        "trace_id": _digest(origin, key)[:32],
        "trace_name": name,
        "session": session,
        "user": user_id(origin, row["experiment"]),
        "tags": [label for label, holds in labels.items() if holds],
        "version": row["code"],
        "metadata": {
            fact: row[fact] for fact in ("experiment", "agent", "game_id", "ply", "simulated")
        },
    }


def _digest(*parts: object) -> str:
    return hashlib.sha256("/".join(map(str, parts)).encode()).hexdigest()


def _span_id(trace: Observation, *parts: object) -> str:
    return _digest(trace["trace_id"], *parts)[:16]


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _ns(at: datetime) -> int:
    return round(at.timestamp() * 1e6) * 1000


def _span_ns(elapsed_ms: float | None) -> int:
    return round((elapsed_ms or 0) * 1e6)

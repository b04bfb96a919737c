"""One try at a call: reserve its ceiling, send it, and store whatever comes of it."""

import time
from dataclasses import asdict, replace
from typing import Any

from plylab.core.calls import Ledger, Order, Outcome, Wait
from plylab.core.quoting import one_line
from plylab.core.secrets import safe
from plylab.llm.identity import Identity
from plylab.llm.model import CallFailed, FailureKind, Model, Reply, Request, Usage


async def buy(
    model: Model, request: Request, order: Order, ledger: Ledger, identity: Identity | None
) -> Reply | CallFailed | Wait:
    """A `Reply` is the named model's own, is complete or cut off, and has its secrets masked."""
    call_id = await ledger.reserve(order)
    if isinstance(call_id, Wait):
        return call_id
    started = time.perf_counter()

    async def settle(usage: Usage | None, error: object = None, **facts: Any) -> None:
        unknown = facts.get("cost_usd") is None
        outcome = Outcome(
            "answered" if error is None else "unknown" if unknown else "failed",
            (time.perf_counter() - started) * 1000,
            error=None if error is None else safe(str(error)),
            **(asdict(usage) if usage else {}),
            **facts,
        )
        await ledger.settle(call_id, outcome)

    try:
        reply = await model.complete(request)
        reply = replace(reply, text=safe(reply.text), thinking=safe(reply.thinking))
        replaced = await identity.replaced_model(reply) if identity else None
    except CallFailed as failure:
        await settle(failure.usage, failure, cost_usd=failure.cost_usd)
        return failure
    except BaseException as error:
        await settle(None, f"abandoned in flight ({type(error).__name__})")
        raise
    fault = _fault_in(reply, order.model, replaced)
    await settle(
        reply.usage,
        fault,
        cost_usd=reply.cost_usd,
        reply=reply.text,
        thinking=reply.thinking or None,
        stop=reply.stop,
        finish=reply.finish,
        answered_by=reply.model or None,
        host=reply.host or None,
        reply_format=reply.reply_format or None,
        extra_usage=reply.extra_usage,
    )
    if reply.rest_s:
        reason = "the subscription is at its limit, past which calls are billed as extra usage"
        await ledger.hold_back(order.provider, Wait(reply.rest_s, reason))
    return fault or reply


def _fault_in(reply: Reply, name: str, replaced: str | None) -> CallFailed | None:
    if not replaced and reply.stop in ("end", "cut_off"):
        return None
    said = one_line(reply.text or reply.thinking, 200)
    # With nothing written the provider is out. Otherwise it may be this request alone.
    kind: FailureKind = "no_answer" if said or reply.stop == "refusal" else "passing"
    if reply.usage and reply.usage.output_tokens > 1:
        kind = "no_answer"
    if replaced:
        kind = "stranger"
        # `store.model_facts.accept_strangers` finds the model by these words.
        what = (
            f"was answered by '{reply.model}' at {reply.host or 'its provider'}, and until now by "
            f"{replaced!r}. Bring that model back, or play on with this one: "
            "`plylab resume NAME --accept-model`."
        )
    elif reply.stop == "refusal":
        what = f"was refused by its provider ({said or 'no reason given'})."
    elif reply.stop == "empty" or (reply.stop == "broken" and not said):
        what = f"sent only thoughts and no answer ({said})." if said else "sent an empty reply."
        what += f" It gave the finish reason {reply.finish!r}." * bool(reply.finish)
    else:
        what = f"did not complete its reply, with the finish reason {reply.finish!r} ({said})."
    return CallFailed(kind, f"{name} {what}", cost_usd=reply.cost_usd, usage=reply.usage)

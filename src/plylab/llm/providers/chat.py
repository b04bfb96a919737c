"""The Chat Completions API: OpenAI, OpenRouter, Ollama and any compatible server."""

import re
from decimal import Decimal
from typing import Any

import openai

from plylab.core.replies.loose_json import Fields, whole_json
from plylab.llm.choice import ModelChoice
from plylab.llm.model import Reply, Request, Usage
from plylab.llm.providers.failures import Complaint, read_complaint
from plylab.llm.providers.limits import most_prompt_tokens, token_limit
from plylab.llm.providers.remote import NO_KEY, SDK_TIMEOUT, RemoteModel
from plylab.llm.providers.schemas import closed
from plylab.llm.providers.untrusted import count, dollars, joined, table, text
from plylab.llm.settings import traits_of
from plylab.llm.tool_calls import NO_ARGUMENTS, with_tool_calls

# OpenRouter's hosts charge different prices for one model. It is told to use none dearer than
# this many times the price that we know, which keeps the ceiling true.
_ROUTING_HEADROOM = 2
_WANTS_NEWER_LIMIT = re.compile(r"use '?max_completion_tokens", re.IGNORECASE)


class ChatModel(RemoteModel):
    _formats = ("json_schema", "json_object", "text")

    def __init__(self, choice: ModelChoice, url: str, key: str | None) -> None:
        super().__init__(choice, url, key)
        self._dialect = choice.endpoint.dialect
        # Ollama ignores the newer field, and would write without limit.
        self._limit_field = "max_completion_tokens" if self._dialect == "openai" else "max_tokens"
        self._settings = _reasoning(choice)
        if choice.settings.temperature is not None:
            self._settings["temperature"] = choice.settings.temperature
        self._client = openai.AsyncOpenAI(
            api_key=key or NO_KEY,
            base_url=url,
            max_retries=0,
            timeout=SDK_TIMEOUT,
            http_client=openai.DefaultAioHttpClient(**self._transport_options()),
        )

    def ceiling_usd(self, request: Request) -> Decimal | None:
        ceiling = super().ceiling_usd(request)
        return ceiling * _ROUTING_HEADROOM if ceiling and self._dialect == "openrouter" else ceiling

    async def aclose(self) -> None:
        await self._client.close()

    async def _post(self, body: dict[str, Any]) -> bytes:
        return await self._client.post(
            "/chat/completions",
            cast_to=bytes,
            body=body,
            options={"security": {"bearer_auth": True}},
        )

    def _body(self, request: Request, reply_format: str) -> dict[str, Any]:
        messages: list[dict[str, Any]] = [{"role": "user", "content": text(request.user)}]
        if request.system.strip():
            messages.insert(0, {"role": "system", "content": self._stable(text(request.system))})
        body: dict[str, Any] = {
            "model": self._choice.model_id,
            "messages": messages,
            self._limit_field: token_limit(self._choice, request),
            **self._settings,
        }
        if request.schema is not None and reply_format == "json_schema":
            wanted: dict[str, Any] = {"name": "reply", "schema": dict(request.schema)}
            if self._dialect in ("openai", "openrouter"):
                wanted |= {"strict": True, "schema": closed(request.schema, require_all=True)}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        elif reply_format == "json_object":
            body["response_format"] = {"type": "json_object"}
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": name, "description": about, "parameters": NO_ARGUMENTS},
                }
                for name, about in request.tools.items()
            ]
        if self._dialect == "openrouter":
            body["provider"] = self._routing(request)
        return body

    def _stable(self, system: str) -> str | list[dict[str, Any]]:
        if self._dialect == "openrouter" and self._choice.model_id.startswith("anthropic/"):
            return [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]
        return system

    def _routing(self, request: Request) -> dict[str, Any]:
        # Otherwise a host that lacks one of the agent's settings would silently ignore it.
        routing: dict[str, Any] = {"require_parameters": bool(self._settings)}
        if self._choice.tariff is not None:
            rates = self._choice.tariff.rates(most_prompt_tokens(request))
            routing["max_price"] = {
                "prompt": float(rates.input * _ROUTING_HEADROOM),
                "completion": float(rates.output * _ROUTING_HEADROOM),
            }
        return routing

    def _adapt(self, complaint: Complaint, body: dict[str, Any]) -> bool:
        # A gateway in front of OpenAI's reasoning models refuses the older field as they do.
        if complaint.status != 400 or "max_tokens" not in body:
            return False
        if wanted := complaint.mentions(_WANTS_NEWER_LIMIT):
            self._limit_field = "max_completion_tokens"
        return wanted

    def _read(self, body: dict[str, Any]) -> Reply:
        reported = table(body.get("usage"))
        usage = _usage(reported)
        cost = _charged(reported) if self._dialect == "openrouter" else None
        if cost is None:
            cost = self._cost(usage)
        choices = body.get("choices")
        first = table(choices[0]) if isinstance(choices, list) and choices else {}
        if body.get("error"):
            unstarted = not reported and not first
            return self._settle(
                read_complaint(None, body), usage, Decimal(0) if unstarted else cost
            )
        reason = text(first.get("finish_reason"))
        if first.get("error") or reason == "error":
            return self._settle(read_complaint(None, first.get("error")), usage, cost)

        message = table(first.get("message"))
        content = message.get("content")
        said = text(content) or joined(content, "text")
        if isinstance(calls := message.get("tool_calls"), list) and calls:
            names = (text(table(table(call).get("function")).get("name")) for call in calls)
            content = said = with_tool_calls(said, names)
        thinking = text(message.get("reasoning") or message.get("reasoning_content"))
        if reason == "content_filter" or message.get("refusal"):
            return Reply(text(message.get("refusal")) or said, "refusal", usage, cost, thinking)
        if reason == "length" and not _padded(said):
            return Reply(said, "cut_off", usage, cost, thinking)
        # A model that wrote something, but no answer, has answered badly. When nothing at all
        # was written, the fault is the provider's and must not count against the agent.
        wrote = content is not None or thinking or (usage and usage.output_tokens)
        if not message or not wrote:
            raise self._failure("passing", "sent a reply with no content.", usage, cost)
        return Reply(said, "end", usage, cost, thinking)


def _padded(said: str) -> bool:
    """Whether the answer is whole, and only the white space that a schema allows ran on."""
    return said[-1:].isspace() and isinstance(whole_json(said), Fields)


def _reasoning(choice: ModelChoice) -> dict[str, Any]:
    effort, thinking = choice.settings.effort, choice.settings.thinking
    dialect, budget = choice.endpoint.dialect, choice.thinking_budget
    if effort is None and isinstance(thinking, bool):
        effort = "medium" if thinking else "none"
    if dialect == "openrouter":
        if budget:
            return {"reasoning": {"max_tokens": budget}}
        return {"reasoning": {"effort": effort}} if effort else {}
    fields: dict[str, Any] = {"thinking_token_budget": budget} if budget else {}
    if effort and traits_of(dialect, choice.model_id).can_think:
        fields["reasoning_effort"] = effort
    return fields


def _usage(reported: dict[str, Any]) -> Usage | None:
    prompt, output = count(reported.get("prompt_tokens")), count(reported.get("completion_tokens"))
    if prompt is None or output is None:
        return None
    details = table(reported.get("prompt_tokens_details"))
    read = min(prompt, count(details.get("cached_tokens")) or 0)
    written = min(prompt - read, count(details.get("cache_write_tokens")) or 0)
    # Some servers count reasoning in the total alone, and bill it all the same.
    output = max(output, (count(reported.get("total_tokens")) or 0) - prompt)
    return Usage(prompt - read - written, read, written, output)


def _charged(reported: dict[str, Any]) -> Decimal | None:
    cost = dollars(reported.get("cost"))
    if cost is not None and reported.get("is_byok"):
        # With the user's own upstream key, `cost` is OpenRouter's fee alone.
        cost += dollars(table(reported.get("cost_details")).get("upstream_inference_cost")) or 0
    return cost

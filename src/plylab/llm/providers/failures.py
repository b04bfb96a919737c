"""What a provider's error means: try again, fetch a person, drop the request, or a refusal."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from plylab.llm.model import FailureKind
from plylab.llm.providers.untrusted import table, text

_TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|request_too_large|string_above_max_length"
    r"|(prompt|input)( length)?( is)? too (long|large)|max(imum)? (context|prompt|model) length"
    r"|exceeds? (the )?(model's )?(available |maximum )?context (size|window|length|limit)"
    r"|context (length|window) exceeded|input token count.{0,40}exceeds"
    r"|reduce the length of the (messages|prompt)",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(
    r"enforced_spend_limit_reached|insufficient_quota|billing_error|billing_hard_limit"
    r"|credit balance|insufficient (credits|balance)|spend(ing)? limit|api usage limits"
    r"|monthly (\w+ )?(cap|limit|quota)",
    re.IGNORECASE,
)
_MODERATED = re.compile(
    r"moderation|flagged_input|(input|prompt|content|request) (was|has been) flagged"
    r"|content[_ ](filter|policy|management policy)|usage polic(y|ies)|prohibited.content"
    r"|inappropriate content|safety (system|filter|setting|reason)|\brefus(al|ed to (answer|resp))",
    re.IGNORECASE,
)
_FOR_NOW = re.compile(
    r"timed? ?out|temporar|try again (later|in|shortly)|overloaded|at capacity"
    r"|(moderation|service|filter)( \w+){0,3} unavailable",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"api.key.{0,12}(not valid|invalid|expired)|invalid.api.key", re.IGNORECASE)
_ABOUT_TOOLS = re.compile(r"\btools?\b|tool.(use|call|choice)|function.call", re.IGNORECASE)
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "model_not_found": 404,
    "rate_limit_error": 429,
}


@dataclass(frozen=True, slots=True)
class Complaint:
    """An error as a server gave it. `labels` holds its codes and types, joined by spaces."""

    status: int
    message: str
    labels: str = ""
    retry_after_s: float | None = None

    def mentions(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(f"{self.labels} {self.message[:4_000]}"))

    @property
    def kind(self) -> FailureKind | Literal["refusal"]:
        if self.status == 401 or self._out_of_credit:
            return "lasting"
        if self.status == 413 or (self.status != 429 and self.mentions(_TOO_LONG)):
            return "too_long"
        if self.status in (408, 409, 425, 429) or (self.status >= 500 and self.status != 501):
            return "passing"
        if self.status in (400, 403, 422, 451):
            if self.mentions(_FOR_NOW):
                return "passing"
            if self.mentions(_MODERATED):
                return "refusal"
            if self.status != 403 and not self.mentions(_BAD_KEY):
                return "no_answer"
        return "lasting"

    @property
    def refuses_tools(self) -> bool:
        return self.kind == "no_answer" and self.mentions(_ABOUT_TOOLS)

    @property
    def _out_of_credit(self) -> bool:
        # A server that names a time to come back has a limit that passes, whatever it calls it.
        return self.status == 402 or (self.retry_after_s is None and self.mentions(_NO_CREDIT))

    def advice(self, key_env: str | None) -> str:
        if self.status == 401:
            if key_env is None:
                return "The server wants a key: name its variable in the provider's api_key_env."
            return f"Check the key in {key_env}."
        if self._out_of_credit:
            return "Add credit, or raise the spending limit with the provider."
        if self.kind == "too_long":
            return "Lower max_tokens, or give the model a larger context."
        if self.kind == "passing":
            return ""
        if self.status == 403:
            return "Check that this account may use this model."
        if self.status in (404, 405) or self.status < 400:
            return "Check the model's id and the provider's base_url."
        return "Check the agent's model and settings."


def read_complaint(status: int | None, body: Any, raw: str = "") -> Complaint:
    """Read any of the usual error bodies. With no `status`, the error came inside an HTTP 200."""
    outer = table(body[0] if isinstance(body, list) and body else body)
    said = outer.get("error") or outer
    error = table(said)
    metadata = table(error.get("metadata"))
    message = text(error.get("message") or error.get("detail") or said) or raw
    # OpenRouter passes the upstream provider's own words here.
    message = f"{message} {text(metadata.get('raw'))}".strip()
    labels = [
        text(error.get("code")),
        text(table(error.get("details")).get("error_code")),
        text(metadata.get("error_type")),
        text(error.get("type")),
        text(error.get("param")),
        "flagged_input" if "flagged_input" in metadata else "",
    ]
    if status is None:
        code = str(error.get("code"))
        named = (_STATUS_OF_TYPE[label] for label in labels if label in _STATUS_OF_TYPE)
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else next(named, 502)
    return Complaint(status, message, " ".join(labels))


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """The wait that a server asks for, in milliseconds, seconds or as a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            wait = float(headers.get(name, "")) / per_second
        except ValueError:
            continue
        if math.isfinite(wait):
            return max(0.0, wait)
    try:
        then = parsedate_to_datetime(headers.get("retry-after", ""))
    except (ValueError, OverflowError):
        return None
    return max(0.0, (then.replace(tzinfo=then.tzinfo or UTC) - datetime.now(UTC)).total_seconds())

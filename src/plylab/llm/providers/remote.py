"""What the two HTTP APIs share: the connection, and the way from any outcome to the seam.

Replies are taken from the SDKs as bytes. Their typed models cost CPU on every call, and
compatible servers do not keep to them.
"""

import asyncio
import logging
import re
import ssl
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx2

from plylab.core.sizes import TooLarge, within
from plylab.llm.choice import ModelChoice
from plylab.llm.model import CallFailed, FailureKind, Reply, Request, Usage
from plylab.llm.providers import limits
from plylab.llm.providers.failures import Complaint, read_complaint, retry_after_s
from plylab.llm.providers.untrusted import LARGEST_REPLY, parse, quote

log = logging.getLogger(__name__)

# Given no key, an SDK looks for one in the environment and on disk. This one is never sent.
NO_KEY = "none"
# The whole call has one deadline of its own.
SDK_TIMEOUT = httpx2.Timeout(None, connect=15)

_PLAIN_HEADERS = frozenset(
    {
        "accept",
        "accept-encoding",
        "anthropic-version",
        "connection",
        "content-length",
        "content-type",
        "host",
        "user-agent",
    }
)
_ABOUT_SCHEMA = re.compile(
    r"schema|response.format|output.(config|format)|json.(object|mode)|structured|grammar|guided"
    r"|requested parameters",
    re.IGNORECASE,
)
# A gateway gave up waiting, and the model behind it may have finished.
_GATEWAY_TIMEOUTS = (504, 524)


class RemoteModel(ABC):
    """A model behind an HTTP API.

    `_formats` lists the ways to ask for JSON, best first, ending with "text". A way that the
    server refuses is dropped for good.
    """

    _formats: tuple[str, ...]

    def __init__(self, choice: ModelChoice, url: str, key: str | None) -> None:
        self._choice = choice
        self._url = url
        self._key = key

    @abstractmethod
    def _body(self, request: Request, reply_format: str) -> dict[str, Any]: ...

    @abstractmethod
    async def _post(self, body: dict[str, Any]) -> bytes: ...

    @abstractmethod
    def _read(self, body: dict[str, Any]) -> Reply: ...

    @abstractmethod
    async def aclose(self) -> None: ...

    def ceiling_usd(self, request: Request) -> Decimal | None:
        return limits.ceiling_usd(self._choice, request)

    async def complete(self, request: Request) -> Reply:
        while True:
            body = self._body(request, "text" if request.schema is None else self._formats[0])
            formats = self._formats
            answer = await self._send(body, limits.timeout_s(self._choice, request))
            if not isinstance(answer, Complaint):
                return self._read(answer)
            if self._adapt(answer, body):
                continue
            if request.schema is None or not self._step_down(answer, formats):
                unknown = answer.status in _GATEWAY_TIMEOUTS
                return self._settle(answer, None, self._cost(None) if unknown else Decimal(0))

    def _adapt(self, complaint: Complaint, body: dict[str, Any]) -> bool:
        """Whether this refusal taught us another way to send the same request."""
        return False

    def _step_down(self, complaint: Complaint, formats: tuple[str, ...]) -> bool:
        refused = complaint.status in (400, 404, 422, 501) and complaint.kind == "lasting"
        if len(formats) == 1 or not refused or not complaint.mentions(_ABOUT_SCHEMA):
            return False
        # Calls in flight are refused together, and together they take one step.
        if self._formats == formats:
            self._formats = formats[1:]
            log.warning(
                "%s refuses %s replies, so it is asked for %s instead. It said: %s",
                self._choice.name,
                formats[0],
                formats[1],
                quote(complaint.message, self._key),
            )
        return True

    async def _send(self, body: dict[str, Any], timeout_s: float) -> dict[str, Any] | Complaint:
        try:
            async with asyncio.timeout(timeout_s):
                raw = await self._post(body)
        except TimeoutError:
            what = f"gave no answer within {timeout_s:g} s. If it is just slow, raise timeout_s."
            raise self._failure("passing", what, None, self._cost(None)) from None
        except Exception as error:
            if over := next((c for c in _causes(error) if isinstance(c, TooLarge)), None):
                what = f"answered with {over}, which no reply needs. Check {self._url}."
                raise self._failure("passing", what, None, self._cost(None)) from None
            # Both SDKs attach the response to an HTTP error, and let some others pass unwrapped.
            response = getattr(error, "response", None)
            if not isinstance(response, httpx2.Response):
                raise self._broken_connection(error) from None
            complaint = read_complaint(response.status_code, parse(response.content), response.text)
            return replace(complaint, retry_after_s=retry_after_s(response.headers))
        if isinstance(answer := parse(raw), dict):
            return answer
        said = quote(raw.decode(errors="replace"), self._key)
        what = f"answered with something other than a reply ({said}). Check {self._url}."
        raise self._failure("passing", what, None, self._cost(None))

    def _broken_connection(self, error: BaseException) -> CallFailed:
        causes = list(_causes(error))
        why = quote(str(causes[-1]) or type(causes[-1]).__name__, self._key)
        if any(isinstance(cause, aiohttp.ClientConnectorCertificateError) for cause in causes):
            what = f"has a certificate that is not trusted ({why}). Check {self._url}."
            return self._failure("lasting", what, None, Decimal(0))
        unsent = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
        if any(isinstance(cause, unsent) for cause in causes):
            what = f"cannot be reached at {self._url} ({why}). Check the server and the network."
            return self._failure("passing", what, None, Decimal(0))
        return self._failure("passing", f"dropped the connection ({why}).", None, self._cost(None))

    def _settle(self, complaint: Complaint, usage: Usage | None, cost: Decimal | None) -> Reply:
        """Raise the failure that this error means, unless it is a refusal to answer."""
        kind, said = complaint.kind, quote(complaint.message, self._key)
        if kind == "refusal":
            return Reply(said, "refusal", usage, cost)
        advice = complaint.advice(self._choice.key_env)
        what = f"answered {complaint.status} ({said or 'no reason given'}). {advice}"
        failure = self._failure(kind, what.rstrip(), usage, cost)
        failure.retry_after_s = complaint.retry_after_s
        failure.rate_limited = complaint.status == 429
        raise failure

    def _failure(
        self, kind: FailureKind, what: str, usage: Usage | None, cost: Decimal | None
    ) -> CallFailed:
        return CallFailed(kind, f"{self._choice.name} {what}", cost_usd=cost, usage=usage)

    def _cost(self, usage: Usage | None) -> Decimal | None:
        tariff = self._choice.tariff
        if tariff is None:
            return None
        if usage is None:
            return Decimal(0) if tariff.free else None
        return tariff.cost_usd(usage)

    def _transport_options(self) -> dict[str, Any]:
        """Arguments for either SDK's aiohttp client."""
        vendors_own = self._choice.endpoint.dialect in ("anthropic", "openai")
        return {
            # Local servers close idle connections after 5 s, so we let go of them first.
            "limits": httpx2.Limits(max_connections=10_000, keepalive_expiry=4),
            "follow_redirects": False,
            "verify": _trusted_certificates(),
            # A proxy cannot reach this machine's own servers.
            "trust_env": urlsplit(self._url).hostname not in ("127.0.0.1", "localhost", "::1"),
            "event_hooks": {
                "request": [] if vendors_own else [self._drop_ambient_headers],
                "response": [_limit_body],
            },
        }

    async def _drop_ambient_headers(self, request: httpx2.Request) -> None:
        # The SDKs add organisation ids and custom headers, keys included, from the environment.
        for name in [name for name in request.headers if name not in _PLAIN_HEADERS]:
            del request.headers[name]
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"


async def _limit_body(response: httpx2.Response) -> None:
    """The SDKs read a body whole, an error's too. This counts it as it is unpacked."""
    unpacked = response.aiter_bytes()
    response.aiter_bytes = lambda *_: within(unpacked, LARGEST_REPLY)  # type: ignore[method-assign]


@cache
def _trusted_certificates() -> ssl.SSLContext:
    """Loading them takes tens of milliseconds, so all models share one copy."""
    return httpx2.create_ssl_context()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__

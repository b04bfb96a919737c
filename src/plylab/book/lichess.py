"""Asking Lichess politely: one request at a time among all workers, and each only once."""

import asyncio
import json
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Literal, Protocol
from urllib.parse import urlencode, urlsplit
from uuid import UUID

from plylab.core.errors import BadInput
from plylab.core.sizes import TooLarge, gather_within

if TYPE_CHECKING:
    import httpx

log = logging.getLogger(__name__)

Service = Literal["explorer", "cloud_eval", "tablebase"]

# The variable that overrides a service's address, that address, and the path.
_SERVICES: dict[Service, tuple[str, str, str]] = {
    "explorer": ("LICHESS_EXPLORER_URL", "https://explorer.lichess.org", "/masters"),
    "cloud_eval": ("LICHESS_CLOUD_EVAL_URL", "https://lichess.org", "/api/cloud-eval"),
    "tablebase": ("LICHESS_TABLEBASE_URL", "https://tablebase.lichess.org", "/standard"),
}
MAX_REPLY_BYTES = 256_000
_LONGEST_REST_S = 3600


@dataclass(frozen=True, slots=True)
class Pace:
    gap_s: float = 1.0  # from the end of one request to the start of the next
    timeout_s: float = 5.0  # for a whole request
    wait_s: float = 10.0  # for a turn to ask
    rest_s: float = 60.0  # after a 429
    failures: int = 3  # in a row, after which a service is left alone
    down_s: float = 60.0  # for this long
    miss_s: float = 7 * 86400.0  # how long "Lichess has nothing" is believed


class Desk(Protocol):
    """What all workers share."""

    async def recall(self, service: str, key: str) -> tuple[bool, Any]:
        """Whether an answer is kept, and the answer."""

    async def keep(self, service: str, key: str, answer: Any, for_s: float | None) -> None:
        """Keep an answer for so long, or for good."""

    async def lease(self, for_s: float) -> tuple[UUID | None, bool]:
        """The holder of a new lease on the line if it was free, and whether all are resting."""

    async def release(self, holder: UUID, gap_s: float, rest_s: float) -> None:
        """Free the line `gap_s` from now, and have everyone rest for `rest_s`."""


class UnavailableError(Exception):
    """Lichess gave no answer. The message is a word for why, fit to store."""


def token_of(env: Mapping[str, str]) -> str | None:
    token = env.get("LICHESS_TOKEN", "").strip()
    if not all("!" <= character <= "~" for character in token):
        raise BadInput(
            "LICHESS_TOKEN holds a space or a character that no token has. Copy it again from "
            "https://lichess.org/account/oauth/token, or unset it to use the offline book."
        )
    return token or None


def url_of(service: Service, env: Mapping[str, str]) -> str:
    variable, default, path = _SERVICES[service]
    base = env.get(variable, "").strip() or default
    try:
        parts = urlsplit(base)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or "?" in base or "#" in base or not base.isprintable():
        raise BadInput(f"{variable} is not an address such as {default}. Correct it, or unset it.")
    return base.rstrip("/") + path


class Lichess:
    def __init__(self, desk: Desk, env: Mapping[str, str], pace: Pace) -> None:
        self._desk = desk
        self._env = env
        self._pace = pace
        self._http: httpx.AsyncClient | None = None
        # This client's askers queue here, so that only the first of them polls the lease.
        self._queue = asyncio.Lock()
        self._refused: set[Service] = set()
        self._failures = dict.fromkeys(_SERVICES, 0)
        self._down_until = dict.fromkeys(_SERVICES, 0.0)

    async def ask(
        self, service: Service, query: Mapping[str, str], read: Callable[[Any], Any]
    ) -> Any:
        """What `read` makes of the reply, or None if Lichess has nothing; else UnavailableError.

        `read` gives JSON data or None, and raises ValueError for a reply that it cannot trust.
        Only what it gives is kept.
        """
        url = url_of(service, self._env)
        # A mirror's answers stay apart from Lichess's own.
        key = f"{sha256(url.encode()).hexdigest()[:8]} {urlencode(query, safe='/')}"
        kept, answer = await self._desk.recall(service, key)
        if kept:
            return answer
        self._check_worth_asking(service)
        deadline = time.monotonic() + self._pace.wait_s
        try:
            async with asyncio.timeout(self._pace.wait_s):
                await self._queue.acquire()
        except TimeoutError:
            raise UnavailableError("busy") from None
        try:
            while True:
                # Whoever was ahead may have asked the same, or found the service down.
                kept, answer = await self._desk.recall(service, key)
                if kept:
                    return answer
                self._check_worth_asking(service)
                lease, resting = await self._desk.lease(2 * self._pace.timeout_s + self._pace.gap_s)
                if lease is not None:
                    return await self._ask_on(lease, service, key, url, query, read)
                if resting or time.monotonic() >= deadline:
                    raise UnavailableError("rate_limited" if resting else "busy")
                await asyncio.sleep(max(self._pace.gap_s / 10, 0.005))
        finally:
            self._queue.release()

    async def aclose(self) -> None:
        if self._http:
            await self._http.aclose()

    def _check_worth_asking(self, service: Service) -> None:
        if service in self._refused:
            raise UnavailableError("refused")
        if time.monotonic() < self._down_until[service]:
            raise UnavailableError("down")

    async def _ask_on(
        self,
        lease: UUID,
        service: Service,
        key: str,
        url: str,
        query: Mapping[str, str],
        read: Callable[[Any], Any],
    ) -> Any:
        rest_s = 0.0
        try:
            status, retry_after, body = await self._get(service, url, query)
            if status == 429:
                asked_s = int(retry_after[:9]) if retry_after.isdecimal() else 0
                rest_s = max(self._pace.rest_s, min(asked_s, _LONGEST_REST_S))
                log.warning("Lichess asks for fewer requests, and gets none for %.0f s.", rest_s)
                raise UnavailableError("rate_limited")
            answer = self._read(service, status, body, read)
            self._failures[service] = 0
            await self._desk.keep(
                service, key, answer, self._pace.miss_s if answer is None else None
            )
            return answer
        finally:
            await self._desk.release(lease, self._pace.gap_s, rest_s)

    def _read(self, service: Service, status: int, body: bytes, read: Callable[[Any], Any]) -> Any:
        if status == 401:
            self._refused.add(service)
            log.warning(
                "Lichess refused LICHESS_TOKEN (401), so games use the offline book. Make a new "
                "token at https://lichess.org/account/oauth/token and run again."
                if service == "explorer"
                else f"Lichess's {service} refused us (401), and is not asked again in this run."
            )
            raise UnavailableError("refused")
        # The explorer says "nothing" with a 200, so its 404 means a wrong address.
        if status == 404 and service != "explorer":
            return None
        if status != 200:
            raise self._failed(service, "down", f"status {status}")
        try:
            return read(json.loads(body))
        except (ValueError, RecursionError):
            raise self._failed(service, "bad_reply", "a reply that cannot be read") from None

    async def _get(
        self, service: Service, url: str, query: Mapping[str, str]
    ) -> tuple[int, str, bytes]:
        import httpx

        if self._http is None:
            # Redirects are not followed, and a reply is not unpacked, so its size is as it seems.
            headers = {"User-Agent": "plylab", "Accept-Encoding": "identity"}
            self._http = httpx.AsyncClient(headers=headers, timeout=None)
        token = token_of(self._env) if service == "explorer" else None
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        body = b""
        try:
            async with (
                asyncio.timeout(self._pace.timeout_s),
                self._http.stream("GET", url, params=query, headers=headers) as reply,
            ):
                if reply.status_code == 200:
                    body = await gather_within(reply.aiter_raw(), MAX_REPLY_BYTES)
                return reply.status_code, reply.headers.get("Retry-After", ""), body
        except TooLarge as over:
            raise self._failed(service, "bad_reply", f"a reply of {over}") from None
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError) as error:
            # The error's own words could quote a header.
            raise self._failed(service, "down", type(error).__name__) from None

    def _failed(self, service: Service, word: str, cause: str) -> UnavailableError:
        self._failures[service] += 1
        if self._failures[service] == self._pace.failures:
            log.warning("Lichess's %s is failing (%s). Games go on without it.", service, cause)
        if self._failures[service] >= self._pace.failures:
            self._down_until[service] = time.monotonic() + self._pace.down_s
        return UnavailableError(word)

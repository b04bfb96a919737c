"""Who a request is from, and how much each address may ask for in a minute."""

import ipaddress
import math
import re
import time
from typing import Literal

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from plylab.core.arena import ArenaSpec
from plylab.core.errors import BadInput

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Allowance = Literal[
    "new games",
    "reads",
    "stops",
    "streams",
    "moves",
    "messages",
    "page loads",
    "page streams",
    "questions",
]

MOVES_PER_MINUTE = 600
MESSAGES_PER_MINUTE = 300
# A game page asks for its game at most 86 times a minute, and for plies at most 750 times.
PAGE_LOADS_PER_MINUTE = 1800
PAGE_STREAMS_PER_MINUTE = 120


class Limits:
    """Raises BadInput for an entry of `trusted_proxies` that is no address or network."""

    def __init__(self, spec: ArenaSpec) -> None:
        self.per_minute: dict[Allowance, int] = {
            "new games": spec.new_games_per_minute,
            "reads": spec.reads_per_minute,
            "stops": spec.stops_per_minute,
            "streams": spec.streams_per_minute,
            "moves": max(MOVES_PER_MINUTE, spec.new_games_per_minute),
            "messages": max(MESSAGES_PER_MINUTE, spec.reads_per_minute),
            "page loads": max(PAGE_LOADS_PER_MINUTE, spec.reads_per_minute),
            "page streams": max(PAGE_STREAMS_PER_MINUTE, spec.streams_per_minute),
        }
        self._windows = MovingWindowRateLimiter(MemoryStorage())
        try:
            self._proxies = [ipaddress.ip_network(p.strip(), False) for p in spec.trusted_proxies]
        except ValueError as error:
            raise BadInput(
                f'arena.trusted_proxies: {error}. Write ones like "127.0.0.1" or "10.0.0.0/8".'
            ) from error

    def spend(self, request: HTTPConnection, allowance: Allowance) -> dict[str, str]:
        """Count one request and give its response's headers, or raise a 429."""
        most = self.per_minute[allowance]
        key = (RateLimitItemPerMinute(most), allowance, self.visitor(request))
        allowed = self._windows.hit(*key)
        reset, remaining = self._windows.get_window_stats(*key)
        headers = {
            "X-RateLimit-Limit": str(most),
            "X-RateLimit-Remaining": str(remaining),
            "X-RateLimit-Reset": str(math.ceil(reset)),
        }
        if allowed:
            return headers
        wait_s = max(1, math.ceil(reset - time.time()))
        raise HTTPException(
            429,
            f"Too many {allowance}: the limit is {most} a minute. Try again in {wait_s} s.",
            headers | {"Retry-After": str(wait_s)},
        )

    def visitor(self, request: HTTPConnection) -> str:
        """The nearest address that is not a trusted proxy's; for IPv6, its /64."""
        address = _address(request.client.host if request.client else "")
        # Each proxy adds to X-Forwarded-For, whereas CF-Connecting-IP passes through most of them
        # as the visitor wrote it. So the second counts only where the first names no visitor.
        hops = [
            *request.headers.getlist("cf-connecting-ip")[-1:],
            *(
                hop
                for line in request.headers.getlist("x-forwarded-for")
                for hop in line.split(",")
            ),
        ]
        while hops and address and any(address in network for network in self._proxies):
            if (earlier := _address(hops.pop())) is None:
                break
            address = earlier
        if isinstance(address, ipaddress.IPv6Address):
            return str(ipaddress.IPv6Network((int(address), 64), False))
        return str(address)


def _address(text: str) -> Address | None:
    text = text.strip()
    if with_port := re.fullmatch(r"\[(.*)\](?::\d+)?|([\d.]+):\d+", text):
        text = with_port[1] or with_port[2] or ""
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address

"""OpenRouter's list of models, kept for an hour. A model with no fixed price is left out."""

import asyncio
import json
import logging
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import httpx

from plylab.core.sizes import gather_within
from plylab.llm.settings import Traits

FRESH_S = 3600
RETRY_S = 30
TIMEOUT_S = 10
LARGEST_LIST = 16_000_000

_PRICES = {
    "input": "prompt",
    "output": "completion",
    "cache_read": "input_cache_read",
    "cache_write": "input_cache_write",
}
_UNREADABLE = (httpx.HTTPError, TimeoutError, ValueError, KeyError, TypeError, RecursionError)

log = logging.getLogger(__name__)


class CatalogueUnavailable(Exception):
    """The list could not be fetched, and there is no older copy."""


@dataclass(frozen=True, slots=True)
class Listing:
    id: str
    name: str
    price: Mapping[str, float]  # USD per million tokens, under the keys of a `[prices]` table
    takes_temperature: bool
    efforts: tuple[str, ...]


class Catalogue:
    def __init__(self, base_url: str) -> None:
        self._url = f"{base_url}/models"
        self._models: dict[str, Listing] | None = None
        self._good_until = -math.inf
        self._lock = asyncio.Lock()

    async def models(self) -> Mapping[str, Listing]:
        """By id. While the server is away, the last list stands."""
        async with self._lock:
            if time.monotonic() >= self._good_until:
                try:
                    self._models = await self._fetch()
                    self._good_until = time.monotonic() + FRESH_S
                except _UNREADABLE as error:
                    log.warning("OpenRouter's list of models could not be read: %r", error)
                    self._good_until = time.monotonic() + RETRY_S
        if self._models is None:
            raise CatalogueUnavailable
        return self._models

    async def _fetch(self) -> dict[str, Listing]:
        async with (
            asyncio.timeout(TIMEOUT_S),
            httpx.AsyncClient(timeout=TIMEOUT_S) as client,
            # Not unpacked, so that its size is as it seems.
            client.stream("GET", self._url, headers={"Accept-Encoding": "identity"}) as response,
        ):
            body = await gather_within(response.raise_for_status().aiter_raw(), LARGEST_LIST)
        listings = filter(None, map(read_listing, json.loads(body)["data"]))
        return {each.id: each for each in sorted(listings, key=lambda each: each.id)}


def read_listing(entry: Any) -> Listing | None:
    """None for an entry that is malformed, writes no text, or has a cost that we cannot bound."""
    try:
        model_id, pricing = entry["id"], entry["pricing"]
        price = {
            ours: float(Decimal(str(pricing[theirs])) * 10**6)
            for ours, theirs in _PRICES.items()
            if pricing.get(theirs) is not None
        }
        # Routers list -1, since their price depends on the model that they pick.
        bounded = {"input", "output"} <= set(price) and not float(pricing.get("request") or 0)
        bounded = bounded and all(0 <= each < math.inf for each in price.values())
        writes = (entry.get("architecture") or {}).get("output_modalities") or ["text"]
        if not (bounded and "text" in writes and re.fullmatch(r"(?a)[\w~][\w.:/~-]*", model_id)):
            return None
        takes = entry.get("supported_parameters") or ()
        return Listing(
            id=model_id,
            name=str(entry.get("name") or model_id).encode(errors="replace").decode(),
            price=price,
            takes_temperature="temperature" in takes,
            efforts=_efforts(entry.get("reasoning") or {}, "reasoning" in takes),
        )
    except (KeyError, TypeError, AttributeError, ValueError, ArithmeticError):
        return None


def _efforts(reasoning: Mapping[str, Any], reasons: bool) -> tuple[str, ...]:
    listed = reasoning.get("supported_efforts") or (("low", "medium", "high") if reasons else ())
    refused = "none" if reasoning.get("mandatory") else None
    return tuple(each for each in Traits().efforts if each in listed and each != refused)

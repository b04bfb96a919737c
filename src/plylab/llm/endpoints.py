"""Where each provider is, which dialect it speaks and which variable holds its key."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Literal
from urllib.parse import urlsplit

from plylab.core.errors import BadInput
from plylab.core.secrets import MASK
from plylab.llm.addresses import MaskedAddress

Api = Literal["openai", "anthropic"]
Dialect = Literal[
    "anthropic",
    "anthropic-compatible",
    "claude-cli",
    "ollama",
    "openai",
    "openai-compatible",
    "openrouter",
    "sim",
]


@dataclass(frozen=True, slots=True)
class Provider:
    """A `[providers.NAME]` entry of an experiment file."""

    api: Api
    base_url: str
    api_key_env: str | None = None
    experiment: str = ""


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A provider, resolved. The variable `url_env`, when set, replaces `base_url`."""

    dialect: Dialect
    api: Api | None = None
    base_url: str = ""
    key_env: str | None = None
    url_env: str | None = None
    masked: MaskedAddress | None = None

    @property
    def custom(self) -> bool:
        return self.dialect in ("anthropic-compatible", "openai-compatible")

    @property
    def private(self) -> bool:
        """Whether the address is on this machine or its own network. Looks nothing up."""
        host = urlsplit(self.base_url).hostname or ""
        try:
            return not ipaddress.ip_address(host).is_global
        except ValueError:
            return "." not in host or host.endswith(_PRIVATE_DOMAINS)

    def address(self, env: Mapping[str, str]) -> str:
        """The base URL to call."""
        if self.masked:
            return self.masked.whole(env)
        if not self.url_env or not (url := env.get(self.url_env, "").strip()):
            return self.base_url
        if self.dialect == "ollama":
            url = _ollama_url(url)
        return _checked_url(url, self.api, self.url_env)


_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".home.arpa")

BUILT_IN: Mapping[str, Endpoint] = {
    "anthropic": Endpoint(
        "anthropic",
        "anthropic",
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
    ),
    "claude-cli": Endpoint("claude-cli"),
    "ollama": Endpoint("ollama", "openai", "http://127.0.0.1:11434/v1", None, "OLLAMA_HOST"),
    "openai": Endpoint(
        "openai", "openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL"
    ),
    "openrouter": Endpoint(
        "openrouter", "openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"
    ),
    "sim": Endpoint("sim"),
}


def find_endpoint(name: str, providers: Mapping[str, Provider]) -> Endpoint | None:
    """The provider of this name, or None. A faulty entry in `providers` raises BadInput."""
    built_in, entry = BUILT_IN.get(name), providers.get(name)
    if entry is None:
        return built_in
    key = f"providers.{name}"
    if built_in and built_in.api is None:
        raise BadInput(f"{key}: {name} is built in and has no address. Give yours another name.")
    if built_in and built_in.api != entry.api:
        raise BadInput(
            f'{key}.api: {name} is built in and speaks "{built_in.api}". '
            f'Write api = "{built_in.api}", or give your provider another name.'
        )
    key_env = entry.api_key_env
    if key_env is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key_env):
        # The value is not repeated, since it is probably the key itself.
        raise BadInput(
            f"{key}.api_key_env must be the name of an environment variable, such as "
            '"LOCAL_KEY". Put the key itself in that variable or in .env.'
        )
    url = _checked_url(entry.base_url, entry.api, f"{key}.base_url")
    masked = MaskedAddress(entry.experiment, name, url) if MASK in url else None
    if built_in:
        key_env = key_env or built_in.key_env
        return replace(built_in, base_url=url, key_env=key_env, url_env=None, masked=masked)
    dialect: Dialect = "anthropic-compatible" if entry.api == "anthropic" else "openai-compatible"
    return Endpoint(dialect, entry.api, url, key_env, masked=masked)


def did_you_mean(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence to append to an error, or nothing when no known word is close."""
    close = get_close_matches(word.lower(), list(known), n=1)
    return f' Did you mean "{prefix}{close[0]}"?' if close else ""


def _checked_url(url: str, api: Api | None, key: str) -> str:
    url = url.strip().rstrip("/")
    example = "http://127.0.0.1:8080" + ("/v1" if api == "openai" else "")
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        sound = False
    if not sound or re.search(r"[\x00-\x20\x7f]", url):
        raise BadInput(f'{key} is not a web address. Write one like "{example}".')
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise BadInput(
            f'{key} must be a plain address like "{example}", with no password or query. '
            "A key belongs in an environment variable, named by api_key_env."
        )
    added = ("/v1/messages", "/v1") if api == "anthropic" else ("/chat/completions",)
    for ending in added:
        if parts.path.endswith(ending):
            raise BadInput(
                f"{key} must not end in {ending}, which is added to each request. "
                f'Write "{url.removesuffix(ending)}".'
            )
    return url


def _ollama_url(host: str) -> str:
    """OLLAMA_HOST is also the server's bind address, so it often has no scheme or port."""
    if "://" not in host:
        place, slash, path = host.partition("/")
        if place.startswith(":"):
            place = f"127.0.0.1{place}"
        if not re.search(r":\d+$", place):
            place += ":11434"
        host = f"http://{place}{slash}{path}"
    host = host.replace("://0.0.0.0", "://127.0.0.1", 1)
    return host.rstrip("/").removesuffix("/v1") + "/v1"

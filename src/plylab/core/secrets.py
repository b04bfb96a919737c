"""The process's secrets, and the one function that takes them out of text."""

import re
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from plylab.core.quoting import storable

MASK = "<secret>"
# A shorter value is a placeholder, such as "x" or "ollama", and protects nothing.
SHORTEST = 8

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|WEBHOOK)S?(_|\d|$)", re.IGNORECASE)
_SERVICE_NAME = re.compile(r"BASE_URL$|WEBHOOK|^(OLLAMA_HOST|LANGFUSE_HOST|LICHESS_\w+_URL)$")
_URL_PASSWORD = re.compile(r"(://[^/\s:@\"]*:)(?!PASSWORD@)([^/\s\"]+)@")
_NAMED_PASSWORD = re.compile(r"\bpassword=([^\s&]+)")

_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]++|[A-Z]++)(?:[-_ ']|$))+|\d+")
_CHESS = re.compile(
    r"(?:(?:[KQRBN]?[a-h]?[1-8]?[-x]?[a-h][1-8](?:=?[QRBNqrbn])?|O-O(?:-O)?|1/2-1/2|\d+\.+)"
    r"[+#!?]*(?:[-, ]+|$))+|(?:[KQRBNPkqrbnp1-8]{1,8}/){7}.*"
)
_SAYS_SECRET = re.compile(r"secret.|.secret|token.|.token|.key|^(?:sk|tok|key)[-_]", re.IGNORECASE)
_LABEL = r"""((?i:bearer |(?:key|token|password)\\?["']?(?: provided)?[:=] ?\\?["']?))"""
# One part of a name such as "v1beta", "gpt-4o-mini" or "Qwen3-30B-A3B-20250514".
_NAME_PART = re.compile(
    r"(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,6})(?:\d{1,2}(?:[bB]|alpha\d?|beta\d?)?)?"
    r"|[A-Za-z]?\d{1,4}[A-Za-z]?|\dx\d+[bB]|20\d{6}|"
)
_UNPRONOUNCEABLE = re.compile(r"[b-df-hj-np-tv-xz]{5}")


@dataclass(frozen=True, slots=True)
class _Secret:
    value: str
    # Letters and digits that every spelling holds, so that most texts need no pattern.
    clue: str
    spellings: re.Pattern[str]


_secrets: tuple[_Secret, ...] = ()
_adding = threading.Lock()


def mask(text: str) -> str:
    """Return the text with `<secret>` in place of each hidden value and each URL's password."""
    for secret in _secrets:
        if secret.clue in text:
            text = secret.spellings.sub(rf"\1{MASK}", text)
    return _URL_PASSWORD.sub(rf"\1{MASK}@", text) if "://" in text else text


def safe(text: str) -> str:
    """Return the text fit to store: masked, and without what Postgres cannot hold."""
    return mask(storable(text))


def hide(value: str) -> None:
    """Have `mask` take this value out from here on, also where it is JSON-escaped or URL-quoted.

    A value that is very short, or is chess notation, is left alone. One that could be an ordinary
    word is taken out only where the text labels it, as in "Bearer anything".
    """
    value = value.strip()
    if len(value) >= SHORTEST and MASK not in value and not _CHESS.fullmatch(value):
        word = len(value) < 16 and _WORDS.fullmatch(value) and not _SAYS_SECRET.search(value)
        _add(value, only_if_labelled=bool(word))


def hide_variables(env: Mapping[str, str]) -> None:
    """Hide each variable named like a secret, each URL's password and each service's token."""
    for name, value in env.items():
        if _SECRET_NAME.search(name) and not name.endswith(("_DIR", "_FILE", "_PATH")):
            hide(value)
        if _SERVICE_NAME.search(name):
            for token in path_tokens(value):
                hide_token(token)
        in_urls = [password for _, password in _URL_PASSWORD.findall(value)]
        for password in in_urls + _NAMED_PASSWORD.findall(value):
            hide(password)
            hide(unquote(password))


def hide_token(token: str) -> None:
    """Hide a token from an address's path, even one that could be a word."""
    if len(unquote(token)) >= SHORTEST:
        _add(token)
        _add(unquote(token))


def path_tokens(url: str, models: Collection[str] = ()) -> list[str]:
    """Return the parts of an address's path that are not names like those in /api/v1/gpt-4o.

    A part that is also in the name of one of these models is no token.
    """
    path = re.split(r"[?#]", url.strip().split("://", 1)[-1])[0]
    parts = filter(_is_token, path.split("/")[1:])
    return [part for part in parts if not any(part in model for model in models)]


def without_tokens(url: str, models: Collection[str] = ()) -> str:
    """Return the address with `<secret>` for each of its `path_tokens`, hidden or not."""
    tokens = path_tokens(url, models)
    return re.sub(r"(?<=/)[^/?#\s]+", lambda part: MASK if part[0] in tokens else part[0], url)


def _add(value: str, only_if_labelled: bool = False) -> None:
    global _secrets
    with _adding:
        if any(secret.value == value for secret in _secrets):
            return
        pattern = "".join(map(_spellings, value))
        secret = _Secret(
            value,
            max(re.findall(r"[A-Za-z0-9]*", value), key=len),
            re.compile(rf"{_LABEL}{pattern}(?!\w)" if only_if_labelled else f"(){pattern}"),
        )
        # Longest first, or a key that holds another would be left in pieces.
        _secrets = tuple(sorted((*_secrets, secret), key=lambda s: -len(s.value)))


def _is_token(part: str) -> bool:
    if len(unquote(part)) < SHORTEST or MASK in unquote(part):
        return False
    passphrase = len(part) >= 24 and not re.search(r"\d", part)
    name = all(map(_NAME_PART.fullmatch, re.split(r"[-_.]", part)))
    return bool(
        passphrase or not name or _SAYS_SECRET.search(part) or _UNPRONOUNCEABLE.search(part)
    )


def _spellings(character: str) -> str:
    """Return a pattern for the character: plain, or escaped for JSON, Python, a URL or HTML."""
    if character.isascii() and character.isalnum():
        return character
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    in_json = "".join(rf"\\{{1,4}}u{unit}" for unit in units)
    in_url = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode("utf-8", "surrogatepass"))
    other = {
        " ": r"|\+",
        "&": "|&amp;",
        "\n": r"|\\{1,4}n",
        "\r": r"|\\{1,4}r",
        "\t": r"|\\{1,4}t",
    }.get(character, "")
    backslashes = r"\\{0,3}" if character in "\"'/\\" else ""
    return rf"(?:(?i:{in_json}|{in_url}){other}|{backslashes}{re.escape(character)})"

"""Reads PLYLAB_DATABASE_URL into a form that libpq and asyncpg understand alike."""

import re
import ssl
from urllib.parse import quote, urlencode

import psycopg
from psycopg.conninfo import conninfo_to_dict

from plylab.core.errors import BadInput

# asyncpg sends any other option to the server as a setting, and the server refuses it.
_SHARED_OPTIONS = {
    *("host", "port", "user", "password", "dbname", "passfile", "service", "options"),
    *("application_name", "target_session_attrs", "krbsrvname", "gsslib"),
    *("sslmode", "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslpassword", "sslnegotiation"),
    *("ssl_min_protocol_version", "ssl_max_protocol_version"),
}

_BAD_URL = (
    "PLYLAB_DATABASE_URL is not a Postgres URL that can be read. Write it as "
    "postgresql://USER:PASSWORD@HOST:5432/DATABASE, with only libpq's options after a `?`. "
    "In a password, write @ as %40, / as %2F, % as %25 and a space as %20."
)


def read_options(url: str) -> dict[str, str]:
    """libpq's options for a URL. No error quotes the URL, since it may hold a password."""
    # SQLAlchemy's URLs name a driver, as in postgresql+psycopg://.
    url, found = re.subn(r"(?i)^postgres(ql)?(\+\w+)?://", "postgresql://", url.strip())
    try:
        options = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    except (psycopg.Error, UnicodeError):
        raise BadInput(_BAD_URL) from None
    # An unescaped @ or / spills part of the password into these, which errors do quote.
    spilled = "@" in options.get("host", "") + options.get("dbname", "")
    if not found or spilled or not re.fullmatch(r"[0-9,]*", options.get("port", "")):
        raise BadInput(_BAD_URL)
    return options


def portable_url(options: dict[str, str]) -> str:
    """A URL for both drivers, without the options that only libpq has."""
    kept = {key: value for key, value in options.items() if key in _SHARED_OPTIONS}
    if options.get("gssencmode") == "require":
        raise BadInput(
            "PLYLAB_DATABASE_URL asks for GSSAPI encryption, which Plylab's driver lacks. "
            "Write sslmode=verify-full in place of gssencmode=require."
        )
    if kept.get("sslrootcert") == "system":
        kept["sslrootcert"] = ssl.get_default_verify_paths().cafile or "system"
        kept.setdefault("sslmode", "verify-full")
    if options.get("channel_binding") == "require":
        kept.setdefault("sslmode", "require")
    if "hostaddr" in options:
        kept.setdefault("host", options["hostaddr"])
    login = quote(kept.pop("user", ""), safe="")
    if "password" in kept:
        login += ":" + quote(kept.pop("password"), safe="")
    place = ""
    # Sockets, IPv6 and lists of hosts stay in the query, where both drivers read them alike.
    if re.fullmatch(r"[\w.-]+", kept.get("host", ""), re.ASCII):
        place = kept.pop("host") + (f":{kept.pop('port')}" if kept.get("port") else "")
    elif "host" in kept:
        hosts = kept["host"].split(",")
        if any(":" in host and not host.startswith("/") for host in hosts):
            ports = (kept.pop("port", "") or "5432").split(",")
            place = ",".join(
                f"[{host}]:{port or 5432}" if ":" in host else f"{host}:{port or 5432}"
                for host, port in zip(hosts, ports * len(hosts), strict=False)
            )
            del kept["host"]
    database = quote(kept.pop("dbname", ""), safe="")
    query = urlencode(kept, quote_via=quote, safe="/,")
    return f"postgresql://{login}{'@' * bool(login)}{place}/{database}{'?' * bool(query)}{query}"

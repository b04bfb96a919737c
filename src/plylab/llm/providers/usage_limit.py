"""A Claude subscription's usage limit: how near it is, and when it resets."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from plylab.llm.providers.untrusted import table

# Where extra usage is switched on, calls stop at this share of the limit. The rest is for those
# that are still in flight.
_NEARLY_USED = 0.9
_SHORTEST_WINDOW_S = 5 * 3600

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNIX_TIME = re.compile(r"\|(\d{10})\b")
_CLOCK_TIME = re.compile(
    rf"resets?(?: at)? (?:(?P<month>{'|'.join(_MONTHS)})\w* (?P<day>\d\d?),?(?: at)? )?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)(?: \((?P<zone>[\w/+-]{1,40})\))?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Allowance:
    """`extra_usage`: this call was billed. `rest_s`: the wait after which the next will not be."""

    extra_usage: bool = False
    rest_s: float = 0

    @classmethod
    def read(cls, event: Any, now: datetime) -> Self:
        """From the program's `rate_limit_event`."""
        info = table(table(event).get("rate_limit_info"))
        status, used, resets = info.get("status"), info.get("utilization"), info.get("resetsAt")
        may_bill = info.get("overageStatus") in ("allowed", "allowed_warning")
        billed = bool(info.get("isUsingOverage")) or (may_bill and status == "rejected")
        near = (
            used >= _NEARLY_USED if isinstance(used, int | float) else status == "allowed_warning"
        )
        if not (billed or (may_bill and near)):
            return cls()
        left_s = resets - now.timestamp() if isinstance(resets, int | float) else 0
        return cls(billed, left_s + 60 if 0 < left_s < 40 * 86_400 else _SHORTEST_WINDOW_S)


def seconds_until_reset(said: str, now: datetime) -> float | None:
    """None if the text names no time that can be read."""
    if stamp := _UNIX_TIME.search(said):
        return max(0.0, int(stamp[1]) - now.timestamp())
    found = _CLOCK_TIME.search(said)
    if found is None:
        return None
    try:
        local = now.astimezone(ZoneInfo(found["zone"]) if found["zone"] else None)
        hour = int(found["hour"]) % 12 + 12 * (found["half"].lower() == "pm")
        then = local.replace(hour=hour, minute=int(found["minute"] or 0), second=0, microsecond=0)
        if found["month"]:
            then = then.replace(
                month=_MONTHS.index(found["month"].lower()) + 1, day=int(found["day"])
            )
        if then < local - timedelta(minutes=10):
            then = then.replace(year=then.year + 1) if found["month"] else then + timedelta(days=1)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
    return max(0.0, (then.astimezone(UTC) - now).total_seconds())

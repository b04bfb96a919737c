"""Taking in no more outside input than a limit allows. docs/limits.md lists the limits."""

import re
from collections.abc import AsyncGenerator, AsyncIterable
from itertools import islice
from typing import IO

_UNITS = (("MB", 10**6), ("kB", 10**3), ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10))
_JSON_MARK = re.compile(r'"(?:[^"\\]++|\\.?)*+"?|([,\[{])', re.DOTALL)


class TooLarge(ValueError):
    """Reads like "over 8 MB". The reader knows what was too large, and what to do about it."""


def in_words(size: int) -> str:
    """A number of bytes, in a unit that gives it exactly."""
    exact = (f"{size // unit:,} {name}" for name, unit in _UNITS if size % unit == 0)
    return next(exact, f"{size:,} bytes")


def check_size(size: int, most: int) -> None:
    if size > most:
        raise TooLarge(f"over {in_words(most)}")


def read_within(file: IO[bytes], most: int) -> bytes:
    """All that the file holds. It may be a pipe or a device that never ends."""
    content = file.read(most + 1)
    check_size(len(content), most)
    return content


async def within(chunks: AsyncIterable[bytes], most: int) -> AsyncGenerator[bytes, None]:
    """The same chunks, with TooLarge in place of the one that passes the limit."""
    size = 0
    async for chunk in chunks:
        check_size(size := size + len(chunk), most)
        yield chunk


async def gather_within(chunks: AsyncIterable[bytes], most: int) -> bytes:
    return b"".join([chunk async for chunk in within(chunks, most)])


def check_json_values(text: str, most: int) -> None:
    """For JSON not yet parsed, of which `[[],[],...` takes twenty times its size in memory."""
    if len(text) > most and sum(map(text.count, ",[{")) > most:
        values = (mark for mark in _JSON_MARK.finditer(text) if mark[1])
        if next(islice(values, most, None), None):
            raise TooLarge(f"over {most:,} values")

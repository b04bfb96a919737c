"""How large a request may be, and how slowly its body may come."""

import asyncio

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from plylab.core.sizes import TooLarge, check_size, gather_within, in_words
from plylab.dashboard.headers import HEADERS

LONGEST_ADDRESS = 16 * 1024
LARGEST_HEADERS = 32 * 1024
# Past this the HTTP parser gives up by itself, with a bare 400.
LARGEST_HEAD = 2 * (LONGEST_ADDRESS + LARGEST_HEADERS)
SLOWEST_BODY_S = 20


def with_head_limits(app: ASGIApp) -> ASGIApp:
    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if len(scope["raw_path"]) + len(scope["query_string"]) > LONGEST_ADDRESS:
            said = f"The address, with its query, is over {in_words(LONGEST_ADDRESS)}. Shorten it."
            answer = JSONResponse({"error": said}, 414, HEADERS)
        elif sum(len(name) + len(value) for name, value in scope["headers"]) > LARGEST_HEADERS:
            said = f"The headers are over {in_words(LARGEST_HEADERS)}. Clear this host's cookies."
            answer = JSONResponse({"error": said}, 431, HEADERS)
        await answer(scope, receive, send)

    return checked


async def body_within(request: Request, most: int) -> bytes:
    """Raises 413 for a body of over `most` bytes, and 408 for one that does not arrive.

    The server reads and drops the rest. Hanging up would reset the connection, and a client that
    is still sending would lose the answer.
    """
    try:
        check_size(int(request.headers.get("content-length", 0)), most)
        async with asyncio.timeout(SLOWEST_BODY_S):
            return await gather_within(request.stream(), most)
    except TooLarge:
        raise HTTPException(413, f"The body may be at most {in_words(most)}.") from None
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, "The body did not arrive. Send it again.") from None

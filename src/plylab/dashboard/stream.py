"""`/api/stream`: the event log as server-sent events, and how many are watching it."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from functools import lru_cache

from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from plylab.core.events import KINDS
from plylab.dashboard.api import TEXT, Parameter, api_route, event, integer, many, record
from plylab.dashboard.site import (
    Site,
    existing_game,
    experiment_parameter,
    number_parameter,
    site_of,
    whole_number,
)
from plylab.store.queries.feed import (
    TAIL_EVENTS,
    UNAVAILABLE,
    Event,
    Topic,
    newest_event_id,
    oldest_event_id,
)

EVENT_STREAM = "text/event-stream"
GAP_HEADER = "Plylab-Missed-Before"
RECONNECT_MS = 1000
MOST_VIEWERS = 2000


class _Stream(EventSourceResponse):
    """Counts its viewer for exactly as long as the response lasts."""

    def __init__(self, site: Site, cursor: int, topic: Topic, headers: dict[str, str]) -> None:
        super().__init__(_frames(site, cursor, topic), headers=headers, sep="\n")
        self._attending = site.feed.attending(topic)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._attending:
            await super().__call__(scope, receive, send)


async def _stream(request: Request) -> Response:
    site = site_of(request)
    # A browser reconnects to the same address, so its header is newer than the query.
    asked = number_parameter(request, "after")
    if resumed := request.headers.get("last-event-id"):
        asked = whole_number(resumed, "Last-Event-ID")
    game_id = number_parameter(request, "game")
    if game_id is not None:
        await existing_game(site.pool, game_id)
    topic = Topic(await experiment_parameter(request, site.pool), game_id)
    newest = await newest_event_id(site.pool)
    # A cursor beyond the log comes from another database, and would wait in silence.
    cursor = newest if asked is None else min(asked, newest)
    headers = {}
    if cursor < newest and (oldest := await oldest_event_id(site.pool)) > cursor + 1:
        headers[GAP_HEADER] = str(oldest)
    if request.method == "HEAD":
        return Response(headers=headers, media_type=EVENT_STREAM)
    if site.feed.audience.total() >= MOST_VIEWERS:
        raise HTTPException(503, "Too many are watching. Try again soon.", {"Retry-After": "10"})
    return _Stream(site, cursor, topic, headers)


@lru_cache(maxsize=TAIL_EVENTS)
def _frame(sent: Event) -> bytes:
    return ServerSentEvent(sent.data, event=sent.kind, id=str(sent.id), sep="\n").encode()


async def _frames(site: Site, cursor: int, topic: Topic) -> AsyncIterator[bytes]:
    # With this id, a client that is cut off before its first event still resumes exactly.
    yield ServerSentEvent(id=str(cursor), retry=RECONNECT_MS, sep="\n").encode()
    # An outage ends the response; the client then resumes from its last id.
    with suppress(*UNAVAILABLE):
        async with aclosing(site.feed.follow(cursor, topic)) as batches:
            async for events in batches:
                yield b"".join(map(_frame, events))


async def _spectators(request: Request) -> Response:
    audience = site_of(request).feed.audience
    by_game: Counter[int] = Counter()
    for topic, viewers in audience.items():
        if topic.game_id is not None:
            by_game[topic.game_id] += viewers
    games = [{"id": game_id, "spectators": viewers} for game_id, viewers in by_game.most_common()]
    return JSONResponse({"total": audience.total(), "games": games})


ROUTES = [
    api_route(
        "/api/stream",
        _stream,
        f"Server-sent events, without end: {', '.join(KINDS)}.",
        query=[
            Parameter("after", "Begin after this event. By default, begin now.", integer()),
            Parameter("game", "Only the events of the game with this id.", integer()),
            Parameter("experiment", "Only the events of the experiment with this name.", TEXT),
        ],
        headers=[Parameter("Last-Event-ID", "Like `after`, which it overrides.", integer())],
        gives=event(*KINDS),
        media_type=EVENT_STREAM,
        errors={503: "The database is not answering, or too many are watching."},
    ),
    api_route(
        "/api/spectators",
        _spectators,
        "The streams open on this server: in all, and for each game that has one of its own.",
        gives=record(total=integer(), games=many(record(id=integer(), spectators=integer(1)))),
    ),
]

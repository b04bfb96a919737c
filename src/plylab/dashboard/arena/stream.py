"""Keeps a model's thoughts out of the event stream when its opponent is a person."""

import json
from dataclasses import replace
from weakref import WeakKeyDictionary

from plylab.dashboard.arena.view import without_summaries
from plylab.dashboard.site import Site
from plylab.store.arena import with_a_person
from plylab.store.feed import Event, Feed

GAMES_REMEMBERED = 10_000

# Who plays a game never changes, so a server asks once for each game and not for each event.
_HAS_PERSON: WeakKeyDictionary[Feed, dict[int | None, bool]] = WeakKeyDictionary()


async def discreet(site: Site, events: list[Event]) -> list[Event]:
    """The same events, where those of a person's game say which station ran and no more."""
    known = _HAS_PERSON.setdefault(site.feed, {})
    games = {each.game_id for each in events if each.kind == "chess_reasoning"}
    private = {game for game in games if known.get(game)}
    if new := {game for game in games if game is not None and game not in known}:
        private |= await with_a_person(site.pool, new)
        if len(known) > GAMES_REMEMBERED:
            known.clear()
        known.update({game: game in private for game in new})
    return [
        _stripped(each) if each.kind == "chess_reasoning" and each.game_id in private else each
        for each in events
    ]


def _stripped(event: Event) -> Event:
    data = json.loads(event.data)
    data["done"] = without_summaries(data.get("done", ()))
    return replace(event, data=json.dumps(data))

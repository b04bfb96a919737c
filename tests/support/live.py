"""A tournament played by hand, with the events that a worker would write, and a stream reader."""

import json
from dataclasses import dataclass

from plylab.agent.spec import AgentSpec
from tests.support import rows

_STATIONS = {"stations": AgentSpec(name="any", model="sim/club").stations}


@dataclass
class Match:
    """An experiment of two agents."""

    pool: object
    id: int
    white: int
    black: int

    @classmethod
    async def create(cls, pool, name="pilot", white="ada", black="bo", **columns):
        experiment = await rows.add_experiment(pool, name, **columns)
        first = await rows.add_agent(
            pool, experiment, white, model="sim/club", simulated=True, spec=_STATIONS
        )
        second = await rows.add_agent(pool, experiment, black, player="random")
        return cls(pool, experiment, first, second)

    async def game(self, result=None, **columns):
        return await rows.add_game(self.pool, self.id, self.white, self.black, result, **columns)

    async def announce(self, kind, game_id, db=None, **data):
        """Write an event, and return its id."""
        ids = {"experiment_id": self.id, "game_id": game_id}
        return (await rows.insert(db or self.pool, "events", kind=kind, data=data | ids, **ids))[0]

    async def move(self, game_id, san):
        async with self.pool.acquire() as conn, conn.transaction():
            await rows.add_moves(conn, game_id, san)
            move = await conn.fetchrow(
                "SELECT ply, uci, san, fen, source FROM chess.moves"
                " WHERE game_id = $1 ORDER BY ply DESC LIMIT 1",
                game_id,
            )
            return await self.announce("chess_move", game_id, conn, **move)

    async def end(self, game_id, result, termination):
        async with self.pool.acquire() as conn, conn.transaction():
            await conn.execute(
                "UPDATE chess.games SET status = 'finished', result = $2, termination = $3,"
                " finished_at = now() WHERE id = $1",
                *(game_id, result, termination),
            )
            ending = {"result": result, "termination": termination, "detail": None}
            return await self.announce("chess_game_end", game_id, conn, **ending)


async def read_events(response):
    """Yield (id, kind, data) for each event of a streamed httpx response."""
    assert response.status_code == 200
    fields = {}
    async for line in response.aiter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
            continue
        if "data" in fields:
            yield int(fields["id"]), fields["event"], json.loads(fields["data"])
        fields = {}

"""Starting and playing arena games, with no worker behind the routes."""

import asyncio

import jsonschema
import pytest
from aiohttp import web

from tests.support import rows
from tests.support.arena import MANY_GAMES, visiting
from tests.support.live import Match

ENDGAME = "4k3/P7/8/8/8/8/8/4K3 w - - 0 1"
GRADE = {
    "engine": "test",
    "depth": 1,
    "cp": 98700,
    "best_line": [],
    "refutation": [],
    "win_before": 0.5,
    "win_after": 1,
    "loss": 0,
    "loss_cp": 0,
    "accuracy": 100,
    "move_class": "best",
}


@pytest.fixture
async def visitor(database_url, tmp_path):
    async with visiting(database_url, tmp_path) as visitor:
        yield visitor


async def test_only_the_secret_moves_or_ends_a_game(visitor, pool):
    game, another = await visitor.start(), await visitor.start("small", "human")
    for secret in (another["secret"], "", None, "é"):
        for action, body in (("moves", {"move": "e4"}), ("stop", {}), ("resign", {})):
            assert (await visitor.send(game, action, secret=secret, **body)).status_code == 403
    assert game["secret"] not in str(await pool.fetch("SELECT a::text FROM chess.arena_games a"))
    assert len((await visitor.see(game))["arena"]["legal_moves"]) == 20

    for illegal in ("e5", "e2e5", "--", "0000", "", "\0", "resign"):
        assert (await visitor.send(game, "moves", move=illegal)).status_code == 422
    assert (await visitor.send(another, "moves", move="e4")).status_code == 409
    assert (await visitor.send(game, "choice", choice="claim")).status_code == 409
    both = await asyncio.gather(*(visitor.send(game, "moves", move=m) for m in ("e4", "e2e4")))
    assert sorted(each.status_code for each in both) == [200, 409]
    seen = (await visitor.see(game))["arena"]
    assert (seen["sent"], seen["your_turn"], seen["legal_moves"]) == ("e2e4", False, [])

    assert (await visitor.send(game, "stop")).json()["result"] is None
    assert (await visitor.send(another, "resign")).json()["result"] == "1-0"
    assert (await visitor.send(game, "resign")).status_code == 409
    ends = await pool.fetch(
        "SELECT data ->> 'termination', epoch FROM chess.events e"
        " JOIN chess.games g ON g.id = game_id WHERE kind = 'chess_game_end' ORDER BY e.id"
    )
    assert list(map(tuple, ends)) == [("stopped", 1), ("resignation", 1)]


async def test_only_what_is_on_offer_can_be_asked_for(database_url, tmp_path):
    program = '[[agents]]\nname = "cli"\nmodel = "claude-cli/claude-haiku-4-5"\nplayer = "guarded"'
    program += '\n[[agents]]\nname = "mixed"\nmodel = "sim/club"\n'
    program += 'models = { reflect = "claude-cli/claude-haiku-4-5" }'
    async with visiting(database_url, tmp_path, MANY_GAMES, program) as visitor:
        offer = await visitor.get("api/arena")
        assert [agent["name"] for agent in offer["agents"]] == ["small", "other"]
        for asked in [
            {"black": "cli"},
            {"black": "mixed"},
            {"black": {"agent": "cli"}},
            {"black": {"model": "claude-cli/claude-haiku-4-5"}},
            {"black": {"agent": "small", "base_url": "http://127.0.0.1:1"}},
            {"black": {"agent": "small", "effort": "frantic"}},
            {"black": {"agent": "small", "elo": 1500}},
            {"black": {"stockfish": True, "elo": 1500}},
            {"white": "small", "black": {"stockfish": True, "elo": 1500, "command": "true"}},
            {"white": "small", "black": {"stockfish": True, "elo": 1}},
            {"black": "human"},
            {"black": {}},
            {"black": 7},
            {"move_seconds": 4},
            {"move_seconds": 601},
            {"openings": "book.pgn"},
            {"fen": "8/8/8/8/8/8/8/8 w - - 0 1"},
            {"fen": "7k/5Q2/6K1/8/8/8/8/8 b - - 0 1"},
        ]:
            assert (await visitor.ask(**asked)).status_code == 422, asked
        assert (await visitor.get("api/games"))["total"] == 0


async def test_the_queue_is_ordered_and_bounded(database_url, tmp_path, pool):
    small = MANY_GAMES + "games_at_once = 1\nlongest_queue = 2"
    async with visiting(database_url, tmp_path, small) as visitor:
        asked = await asyncio.gather(*(visitor.ask() for _ in range(5)))
        assert sorted(each.status_code for each in asked) == [201] * 3 + [503] * 2
        games = sorted((each.json() for each in asked if each.is_success), key=lambda g: g["id"])
        places = [(await visitor.see(game))["arena"]["queue_position"] for game in games]
        assert places == [None, 1, 2]

        await visitor.send(games[0], "stop")
        queue = await visitor.get("api/arena/queue")
        assert [(each["id"], each["position"]) for each in queue["waiting"]] == [
            (games[2]["id"], 1)
        ]

        await pool.execute("UPDATE chess.experiments SET committed_usd = total_usd")
        assert "budget is spent" in (await visitor.ask()).json()["error"]
        assert (await visitor.get("api/arena"))["paused"]


async def test_openrouters_priced_models_are_listed_once(database_url, tmp_path, pool, monkeypatch):
    priced = {"prompt": "0.000001", "completion": "0.000005"}
    listed = [
        {"id": "acme/big", "pricing": priced, "supported_parameters": ["temperature"]},
        {"id": "acme/auto", "pricing": {"prompt": "-1", "completion": "-1"}},
        {"id": "acme/search", "pricing": priced | {"request": "0.01"}},
        {"id": "acme/unpriced"},
        {"id": "else/one", "pricing": priced},
        None,
    ]
    fetches = []

    async def models(request):
        fetches.append(request)
        return web.json_response({"data": listed})

    app = web.Application()
    app.router.add_get("/v1/models", models)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    monkeypatch.setenv("OPENROUTER_API_KEY", "test")
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    provider = f'[providers.openrouter]\napi = "openai"\nbase_url = "{url}"'
    try:
        async with visiting(database_url, tmp_path, "openrouter = true", provider) as visitor:
            found = await visitor.get("api/arena/models?q=ACME")
            assert [each["id"] for each in found["models"]] == ["acme/big"]
            for side in ({"model": "acme/auto"}, {"model": "else/one", "temperature": 1}):
                assert (await visitor.ask(black=side)).status_code == 422
            game = await visitor.start(black={"model": "acme/big", "temperature": 0.5})
            assert (await visitor.see(game))["black"]["name"] == "acme/big (temperature 0.5)"
    finally:
        await runner.cleanup()
    options = await pool.fetchval("SELECT options FROM chess.arena_games")
    assert options["black"]["price"] == {"input": 1, "output": 5}
    assert len(fetches) == 1


async def test_thoughts_are_hidden_until_a_persons_game_ends(visitor, pool):
    game = await visitor.start("small", "human")
    number, white = game["id"], (await visitor.see(game))["white"]["id"]
    match = Match(pool, visitor.setup.experiment_id, white, None)
    await pool.execute("UPDATE chess.games SET status = 'active', started_at = now()")
    await match.move(number, "e4")
    step = {"station": "plan", "summary": "cunning", "elapsed_ms": 1}
    await match.announce("chess_reasoning", number, ply=2, station="reflect", done=[step])
    await rows.add_turn(pool, number, 1, white, rationale="cunning", stations=[step])
    await pool.execute("INSERT INTO chess.talk VALUES ($1, 1, 'cunning', '', true)", number)
    await rows.insert(pool, "grades", game_id=number, ply=1, **GRADE)
    telling = [
        *(f"api/games/{number}{end}" for end in ("", "/plies/1", "/pgn")),
        *(f"games/{number}", f"embed/{number}", "api/dashboard", ""),
    ]
    others = [f"api/games/{number}/plies/2", "api/games", f"agents/{white}", f"api/agents/{white}"]

    for path in (*telling, *others, f"api/experiments/{match.id}", f"experiments/{match.id}"):
        text = (await visitor.client.get(path)).raise_for_status().text
        assert not any(sign in text for sign in ("cunning", "98700", "987.00")), path

    await visitor.send(game, "resign")
    for path in telling:
        assert "cunning" in (await visitor.client.get(path)).text, path
    assert (await visitor.see(game))["moves"][0]["grade"]["cp"] == 98700


async def test_the_leaderboard_joins_arenas_and_skips_unrated_games(
    visitor, database_url, tmp_path, pool
):
    for options in ({}, {}, {"chaos": True}, {"fen": ENDGAME}):
        await visitor.send(await visitor.start(**options), "resign")
    await visitor.send(await visitor.start(), "stop")
    await Match(pool, visitor.setup.experiment_id, None, None).end(
        (await visitor.start("small", "small"))["id"], "1-0", "checkmate"
    )
    async with visiting(database_url, tmp_path, name="second") as second:
        await second.send(await second.start("small", "human"), "resign")

    board = await visitor.get("api/arena/leaderboard")

    small, human = board["players"]
    assert (small["name"], small["wins"], small["simulated"]) == ("small", 3, True)
    assert (human["name"], human["losses"], board["rated_games"]) == ("Human", 3, 3)
    assert small["elo_low"] < small["elo"] == -human["elo"] < small["elo_high"]
    history = [point["elo"] for point in small["history"]]
    assert 0 < history[0] < history[1] < history[2] == small["elo"]
    paths = (await visitor.get("api/openapi.json"))["paths"]
    for path in ("/api/arena", "/api/arena/queue", "/api/arena/leaderboard", "/api/games/{id}"):
        schema = paths[path]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(await visitor.get(path[1:].format(id=1)), schema)


async def test_an_arena_does_not_take_the_home_page_from_an_experiment(visitor, pool):
    assert (await visitor.get("api/dashboard"))["report"] is None
    await (await Match.create(pool)).game("1-0")
    await visitor.start()

    assert (await visitor.get("api/dashboard"))["report"]["name"] == "pilot"
    assert (await visitor.get("api/dashboard?experiment=arena (arena)"))["report"][
        "games_scheduled"
    ] == 1

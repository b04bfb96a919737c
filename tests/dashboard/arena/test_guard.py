"""Limits, proxies, origins and bodies."""

import pytest
from starlette.requests import Request

from plylab.core.arena import ArenaSpec
from plylab.core.errors import BadInput
from plylab.dashboard.arena.limits import Limits
from tests.support.arena import visiting


async def test_without_a_file_the_dashboard_is_read_only_and_unlimited(client):
    for path in ("", "/1/moves", "/1/stop", "/1/resign", "/1/choice"):
        response = await client.post(f"api/games{path}", json={"secret": "x"})
        assert response.status_code == 403
        assert "--config" in response.json()["error"]
    offer = await client.get("api/arena")
    assert offer.json()["open"] is False
    assert "x-ratelimit-limit" not in offer.headers


async def test_each_kind_of_request_has_its_own_limit(database_url, tmp_path):
    limits = "reads_per_minute = 2\nstops_per_minute = 1\nstreams_per_minute = 1"
    async with visiting(database_url, tmp_path, limits) as visitor:
        client = visitor.client
        assert (await visitor.ask(fen="nonsense")).status_code == 422
        made = [await visitor.ask() for _ in range(6)]
        assert [each.status_code for each in made] == [201] * 5 + [429]
        assert [each.headers["x-ratelimit-remaining"] for each in made] == list("432100")
        assert made[-1].headers["x-ratelimit-limit"] == "5"
        assert 1 <= int(made[-1].headers["retry-after"]) <= 60

        # Nobody is a trusted proxy here, so a new forwarded address buys nothing.
        reads = [
            await client.get("api/arena", headers={"X-Forwarded-For": f"192.0.2.{n}"})
            for n in range(3)
        ]
        assert [each.status_code for each in reads] == [200, 200, 429]
        assert [(await client.head("api/stream")).status_code for _ in range(2)] == [200, 429]
        stops = [await visitor.send(each.json(), "stop") for each in made[:2]]
        assert [each.status_code for each in stops] == [200, 429]
        assert (await visitor.send(made[2].json(), "moves", move="e4")).status_code == 200
        assert (await client.get("health")).status_code == 200

        script = {"Sec-Fetch-Site": "same-origin"}
        assert (await client.get("api/arena", headers=script)).status_code == 200
        assert (await client.head("api/stream", headers=script)).status_code == 200
        await client.get("games")
        assert (await client.get("api/arena")).status_code == 429
        await client.get("games", headers={"Accept": "text/html"})
        assert (await client.get("api/arena")).status_code == 200
        assert (await visitor.ask()).status_code == 429


@pytest.mark.parametrize(
    ("peer", "forwarded", "cloudflare", "visitor"),
    [
        ("192.0.2.9", "192.0.2.1", "192.0.2.2", "192.0.2.9"),
        ("10.0.0.1", "192.0.2.7, 192.0.2.1, 10.0.0.2", None, "192.0.2.1"),
        ("10.0.0.1", "192.0.2.1", "192.0.2.2", "192.0.2.1"),
        ("10.0.0.1", None, "192.0.2.2", "192.0.2.2"),
        ("::ffff:10.0.0.1", "192.0.2.1:4711", None, "192.0.2.1"),
        ("10.0.0.1", "192.0.2.1, unknown", None, "10.0.0.1"),
        ("10.0.0.1", "[2001:db8::1:2]:80", None, "2001:db8::/64"),
        ("2001:db8::ffff", None, None, "2001:db8::/64"),
    ],
)
def test_only_a_trusted_proxy_names_the_visitor(peer, forwarded, cloudflare, visitor):
    given = {b"x-forwarded-for": forwarded, b"cf-connecting-ip": cloudflare}
    headers = [(name, value.encode()) for name, value in given.items() if value]
    request = Request({"type": "http", "client": (peer, 1), "headers": headers})

    assert Limits(ArenaSpec(trusted_proxies=["10.0.0.0/8"])).visitor(request) == visitor


def test_a_proxy_must_be_an_address():
    with pytest.raises(BadInput, match="trusted_proxies"):
        Limits(ArenaSpec(trusted_proxies=["nginx"]))


async def test_origins_and_bodies(database_url, tmp_path):
    listed = 'allowed_origins = ["https://Friend.example/"]'
    async with visiting(database_url, tmp_path, listed) as visitor:
        client = visitor.client

        async def post_from(origin):
            sides = {"white": "human", "black": "small"}
            return await client.post("api/games", json=sides, headers={"Origin": origin})

        for stranger in ("https://stranger.example", "null", "http://127.0.0.1:1"):
            refused = await post_from(stranger)
            assert refused.status_code == 403
            assert "access-control-allow-origin" not in refused.headers
        assert (await visitor.get("api/games"))["total"] == 0
        assert (await post_from(str(client.base_url).rstrip("/"))).status_code == 201
        friend = await post_from("https://friend.example")
        assert friend.status_code == 201
        assert friend.headers["access-control-allow-origin"] == "https://friend.example"
        asking = {
            "Origin": "https://friend.example",
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "content-type",
        }
        assert (await client.options("api/games", headers=asking)).status_code == 200

        async def chunks():
            for _ in range(20):
                yield b" " * 1000

        for body, status in [
            (b" " * 20_000, 413),
            (chunks(), 413),
            (b"\xff{", 400),
            (b"[" * 9000, 400),
            (b"[]", 422),
        ]:
            assert (await client.post("api/games", content=body)).status_code == status

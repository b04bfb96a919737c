"""Requests past their limits, sent to `plylab serve` under a cap on memory."""

import re
import socket
from contextlib import suppress

import httpx

from tests.support.arena import FILE, MANY_GAMES
from tests.support.capped import CAP, CAPPED


def sent_past_the_cap(port, start, piece):
    """The status that the server answers with, or None if it only hangs up."""
    with socket.create_connection(("127.0.0.1", port), timeout=60) as line:
        line.sendall(start)
        with suppress(ConnectionError):
            for _ in range(CAP // len(piece) + 1):
                line.sendall(piece)
        with suppress(ConnectionError):
            return int(line.recv(12)[9:] or 0) or None


def test_requests_past_the_limits_are_refused_and_the_server_goes_on(cli):
    (cli.folder / "arena.toml").write_text(FILE.format(name="a", arena=MANY_GAMES, more=""))
    server = cli.start("serve", "--port", "0", "--config", "arena.toml", **CAPPED)
    address = next(filter(None, (re.search(r"http://\S+:(\d+)/", line) for line in server.stderr)))
    port, filler = int(address[1]), b"x" * 2**16
    post = b"POST /api/%b HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"

    assert sent_past_the_cap(port, b"GET /", filler) in (400, None)
    assert sent_past_the_cap(port, b"GET / HTTP/1.1\r\n", b"A: %b\r\n" % filler[:99]) in (400, None)
    for route in (b"games", b"coach", b"a2a"):
        assert sent_past_the_cap(port, post % route, b"10000\r\n%b\r\n" % filler) == 413
    with httpx.Client(base_url=address[0], timeout=60, verify=False) as client:
        answers = [
            client.get("api/games", params={"q": "x" * 17_000}),
            client.get("api/games", headers={"Cookie": "x" * 33_000}),
            client.post("api/games", content=b" " * 17_000),
        ]
        assert [answer.status_code for answer in answers] == [414, 431, 413]
        assert all("KiB" in answer.json()["error"] for answer in answers)
        assert client.get("api/games").json()["games"] == []

"""Servers and programs that never stop writing, read under a cap on memory."""

import os
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.capped import capped_python, gzip_of_a_gigabyte
from tests.support.fake_claude import Endless, FakeClaude
from tests.support.provider_server import in_turn


class Flood(BaseHTTPRequestHandler):
    """Under /STATUS/plain/ the body never ends, and under /STATUS/gzip/ it holds a gigabyte."""

    def do_GET(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        _, status, form, *_ = self.path.split("/")
        self.send_response(int(status))
        self.send_header("Content-Encoding", "gzip" if form == "gzip" else "identity")
        self.end_headers()
        with suppress(ConnectionError):
            while form != "gzip":
                self.wfile.write(b" " * 2**16)
            self.wfile.write(gzip_of_a_gigabyte())

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def flood():
    with ThreadingHTTPServer(("127.0.0.1", 0), Flood) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


CALL_MODELS = """
import asyncio, os, sys
from decimal import Decimal
from plylab.llm.choice import Price, Provider, Settings, choose
from plylab.llm.model import CallFailed, Request
from plylab.llm.providers import open_model

async def call(name, providers):
    prices = {name: Price(Decimal(1), Decimal(1))}
    model = open_model(choose(name, Settings(), providers, prices), os.environ)
    try:
        await model.complete(Request("", "Your move.", 100))
    except CallFailed as failure:
        print(failure.kind, failure.cost_usd, failure)
    await model.aclose()

for api in ("openai", "anthropic"):
    for path in ("200/plain", "200/gzip", "500/plain", "400/gzip"):
        asyncio.run(call("own/m", {"own": Provider(api, f"{sys.argv[1]}/{path}")}))
for _ in ("stdout", "stderr"):
    asyncio.run(call("claude-cli/claude-sonnet-4-6", {}))
"""


def test_a_reply_past_the_limit_is_an_outage_of_unknown_cost(flood, tmp_path):
    with FakeClaude(tmp_path, in_turn(Endless("stdout"), Endless("stderr"))) as claude:
        said = capped_python(CALL_MODELS, flood, env={**os.environ, "PATH": claude.path})

    assert len(said) == 10
    assert all(line.startswith("passing None") and "over 8 MB" in line for line in said), said
    for seen in claude.seen:
        with pytest.raises(ProcessLookupError):
            os.kill(seen.body["pid"], 0)


POST_TRACES = """
import sys
from plylab.lab.tracing.sender import Sender
from plylab.lab.tracing.settings import Project

for form in ("plain", "gzip"):
    print(Sender(Project("public", "secret", f"{sys.argv[1]}/200/{form}")).send([]))
"""


def test_a_receipt_for_traces_is_not_kept(flood):
    assert capped_python(POST_TRACES, flood, env=os.environ) == ["None", "None"]


ASK_OTHERS = """
import asyncio, logging, sys
from plylab.engine.pool import EngineFailed, EnginePool
from plylab.engine.stockfish import Stockfish
from plylab.llm.catalogue import Catalogue, CatalogueUnavailable
import chess.engine

logging.basicConfig(stream=sys.stdout)

async def ask(url, at_start, in_search):
    for form in ("plain", "gzip"):
        try:
            await Catalogue(f"{url}/200/{form}").models()
        except CatalogueUnavailable:
            pass
    for program in (at_start, in_search):
        player = EnginePool([program], {}, 1, 60)
        analyst = Stockfish(program, threads=1, hash_mb=1, size=1, idle=False)
        move = player.play(chess.Board(), chess.engine.Limit(depth=1))
        for question in (move, analyst.search(chess.STARTING_FEN, 1, ())):
            try:
                await question
            except EngineFailed as failure:
                print(failure)

asyncio.run(ask(*sys.argv[1:]))
"""
SEARCHES_FOR_EVER = """#!/bin/sh
while read -r word rest; do
  case $word in uci) echo uciok;; isready) echo readyok;; go) cat /dev/zero;; esac
done
"""


def test_a_list_of_models_and_an_engines_answer_are_cut_off(flood, tmp_path):
    engines = {tmp_path / "a": "#!/bin/sh\ncat /dev/zero\n", tmp_path / "b": SEARCHES_FOR_EVER}
    for path, script in engines.items():
        path.write_text(script)
        path.chmod(0o755)

    plain, packed, *failures = capped_python(ASK_OTHERS, flood, *engines, env=os.environ)

    assert "over 16 MB" in plain
    assert "could not be read" in packed
    assert ["wrote over 16 MB" in failure for failure in failures] == [True] * 4, failures

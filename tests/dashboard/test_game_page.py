"""The game page and the embed in Chromium. Launching it is the dear part, so they share one."""

import asyncio
import re
from urllib.parse import urlsplit

import chess
from aiohttp import web
from playwright.async_api import expect

from plylab.dashboard.server import serving
from tests.support import rows
from tests.support.browser import open_page
from tests.support.lab import agent, board_of, experiment, station_of
from tests.support.live import Match
from tests.support.provider_server import Hang, default_script

MARKUP = "<img src=x onerror=alert(1)>"
# Gives the number of black rooks, when the capture of one is taken back while it fades.
TAKE_BACK_A_CAPTURE = """async (address) => {
  const { createBoard, showPosition } = await import(`${address}static/board.js`);
  const frame = () => new Promise(requestAnimationFrame);
  const element = document.body.appendChild(document.createElement("div"));
  const before = "r3k3/8/8/8/8/8/8/R3K3 w";
  const board = createBoard(element, { fen: before });
  const ahead = performance.now() + 500;
  performance.now = () => ahead;
  showPosition(board, "R3k3/8/8/8/8/8/8/4K3 b");
  await frame();
  showPosition(board, before);
  await frame();
  delete performance.now;
  while (board.state.animation.current) await frame();
  await frame();
  return element.querySelectorAll("piece.black.rook").length;
}"""


async def test_a_game_is_watched_replayed_and_embedded(database_url, pool, lab, server):
    expect.set_options(timeout=30_000)
    async with open_page() as (page, problems):
        async with serving(database_url, "127.0.0.1", 0, "/chess") as address:
            await watch_a_worker_think(page, address, lab, server)
            match = await Match.create(pool, "by hand", white=MARKUP)
            replay = await scrub_a_replay(page, address, match)
            assert await page.evaluate(TAKE_BACK_A_CAPTURE, address) == 1
            assert problems == []
            await frame_from_another_origin(page, address, replay, problems)
            game = await match.game(moves="f3 e5 g4")
            await page.goto(f"{address}games/{game}")
            await expect(page.locator("#connection")).to_contain_text("Connected")
        await expect(page.locator("#connection")).to_contain_text("Reconnecting")
        await match.move(game, "Qh4#")
        await match.end(game, "0-1", "checkmate")
        async with serving(database_url, "127.0.0.1", urlsplit(address).port, "/chess"):
            await expect(page.locator("#outcome")).to_contain_text("Black wins")
            await add_blunder(pool, game, 3, "d2d4")
            await expect(page.locator("#moves .glyph")).to_have_text("??")
            await expect(page.locator("#moves .san")).to_have_text(["f3", "e5", "g4", "Qh4#"])
            assert [text for text in problems if "net::ERR_" not in text] == []


async def watch_a_worker_think(page, address, lab, server):
    def script(seen):
        reply = default_script(seen).replace("It looks sound.", MARKUP)
        stalls = station_of(seen) == "reflect" and board_of(seen).fullmove_number == 2
        return Hang(reply) if stalls else reply

    server.script = script
    data = experiment(server, agent("ada", "pipeline"), agent("bo", "random"), max_plies=6)
    experiment_id = await lab.submit(data)
    game = next(game["id"] for game in await lab.games() if game["white"] == "ada")
    await page.goto(f"{address}games/{game}")
    await expect(page.locator("#outcome")).to_have_text("Not started")
    working = asyncio.create_task(lab.work(experiment_id))
    try:
        await expect(page.locator("#moves .san")).to_have_count(2)
        await expect(page.locator("#stations .running")).to_contain_text("Reflect")
        await page.reload()
        await expect(page.locator("#stations :is(.done, .off)")).to_have_count(7)
        await expect(page.locator(".candidates li").first).to_contain_text(MARKUP)
        await expect(page.locator("#board .cg-shapes line")).to_have_count(3)
        await page.click('[data-station="plan"]')
        await expect(page.locator('[data-key="reply 0"] pre')).to_contain_text(MARKUP)

        live = page.locator('[data-action="live"]')
        await page.keyboard.press("ArrowLeft")
        await expect(live).to_have_attribute("aria-pressed", "false")
        await live.click()
        await expect(page.locator("#stations .running")).to_contain_text("Reflect")
        await page.click('#moves [data-ply="1"]')
    finally:
        server.release()
        await working
    await expect(page.locator("#moves .san")).to_have_count(6)
    await expect(page.locator("#moves [aria-current]")).to_have_attribute("data-ply", "1")
    assert await page.locator("main img").count() == 0


async def add_blunder(pool, game, ply, best):
    search = {"engine": "test", "depth": 1, "cp": -300, "best_line": [best], "refutation": []}
    loss = {"win_before": 0.5, "win_after": 0.2, "loss": 0.3, "loss_cp": 300, "accuracy": 20}
    await rows.insert(pool, "grades", game_id=game, ply=ply, move_class="blunder", **search, **loss)


async def scrub_a_replay(page, address, match):
    """Of 400 plies, from a position with Black to move, with a pass among them."""
    pool, fen = match.pool, chess.STARTING_FEN.replace(" w ", " b ")
    moves = "e5 d4 exd4 -- " + "Nf6 Nf3 Ng8 Ng1 " * 99
    game = await match.game("1/2-1/2", start_fen=fen, moves=moves)
    await add_blunder(pool, game, 2, "e2e4")
    shelf = await rows.insert(pool, "slices", name="shelf")
    lesson = await rows.insert(
        pool, "lessons", slice_id=shelf["id"], about="opponent", opponent="bo", text=MARKUP
    )
    output = {"lessons": [lesson["id"]], "matches": ["opponent"], "times": [1]}
    recall = {"station": "recall_opponent", "output": output}
    await rows.add_turn(pool, game, 2, match.white, rationale=MARKUP, stations=[recall])

    await page.goto(f"{address}games/{game}?move=9999")
    await expect(page).to_have_url(re.compile(r"move=400$"))
    for key, ply, said in [
        ("ArrowLeft", 399, "black, knight g8"),
        ("Home", 0, "First position"),
        ("ArrowRight", 1, "Move 1, black, e5"),
        ("End", 400, "white, knight g1"),
        ("m", 2, "Move 2, white, d4, blunder"),
    ]:
        await page.keyboard.press(key)
        await expect(page).to_have_url(re.compile(rf"move={ply}$"))
        await expect(page.locator("#announcer")).to_contain_text(said)
    for place in ("h1", "#thought blockquote", ".lessons p"):
        await expect(page.locator(place)).to_contain_text(MARKUP)
    await expect(page.locator(".judgement")).to_contain_text("Best was e4")
    assert await page.locator("main img").count() == 0
    for key in ("f", "ArrowRight", "ArrowRight"):
        await page.keyboard.press(key)
    await expect(page.locator("#announcer")).to_contain_text("white, passes")
    await expect(page.locator("#board")).to_have_class(re.compile("orientation-black"))
    await expect(page.locator("#black .taken")).to_have_attribute("aria-label", "Captured: pawn")
    return game


async def frame_from_another_origin(page, address, game, problems):
    async def blog(request):
        frame = f'<iframe width="360" height="460" src="{address}{request.query["path"]}"></iframe>'
        return web.Response(
            text=f'<link rel="icon" href="data:,">{frame}', content_type="text/html"
        )

    runner = web.ServerRunner(web.Server(blog), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        elsewhere = f"http://127.0.0.1:{runner.addresses[0][1]}/?path="
        await page.goto(f"{elsewhere}embed/{game}%3Fmove=1")
        frame = page.frame_locator("iframe")
        await expect(frame.locator("#caption")).to_have_text("1… e5")
        await frame.get_by_label("Next move").click()
        await expect(frame.locator("#caption")).to_have_text("2. d4??")
        assert problems == []

        async with page.expect_console_message(lambda said: "frame-ancestors" in said.text):
            await page.goto(f"{elsewhere}games/{game}")
        assert await frame.locator("#board").count() == 0
        problems.clear()
    finally:
        await runner.cleanup()

"""Everything that Plylab stores and shows, as text to search for secrets."""

import io
import re
import zipfile

import httpx
import zstandard

from plylab.dashboard.server import serving
from plylab.exchange.archive.writing import export_archive


async def tables(pool):
    texts = {}
    for (name,) in await pool.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'chess'"):
        texts[name] = await pool.fetchval(f"SELECT string_agg(t::text, '') FROM chess.{name} t")
    packed = await pool.fetch("SELECT packed FROM chess.transcripts")
    texts["transcripts"] = "".join(zstandard.decompress(each).decode() for (each,) in packed)
    return texts


async def pages(database_url, pool):
    """A page of each kind that links lead to, and each game's data."""
    waiting = ["/", "/api/dashboard", "/api/games", "/metrics"]
    for (game,) in await pool.fetch("SELECT id FROM chess.games"):
        waiting += [f"/games/{game}", f"/api/games/{game}", f"/api/games/{game}/plies/1"]
    texts, kinds = {}, set()
    async with (
        serving(database_url, "127.0.0.1", 0) as address,
        httpx.AsyncClient(base_url=address, timeout=60, verify=False) as client,
    ):
        while waiting:
            path = waiting.pop()
            texts[path] = text = (await client.get(path)).text
            for link in re.findall(r'href="(/(?!static)[^"#]*)', text):
                if (kind := re.sub(r"\d+|\?.*", "", link)) not in kinds:
                    kinds.add(kind)
                    waiting.append(link.replace("&amp;", "&"))
    return texts


async def archive(pool, experiment_id):
    out = io.BytesIO()
    await export_archive(pool, experiment_id, out, {})
    return members(out)


def members(file):
    with zipfile.ZipFile(file) as packed:
        return {name: packed.read(name).decode() for name in packed.namelist()}


def holding(texts, *secrets):
    """The names of the texts that hold any of these."""
    return sorted(name for name, text in texts.items() if any(s in (text or "") for s in secrets))

"""Record each engine agent's program, and mask the tokens of addresses in stored text.

An experiment's own settings keep their token until its file is next submitted, because its
workers have no other copy. No page or export shows them.
"""

import re
from typing import Any

import zstandard
from yoyo import step  # type: ignore[import-untyped]

MASK = "<secret>"
# What plylab.core.secrets took for a token when this was written. A migration must not change.
_NAME = re.compile(
    r"(?:(?:(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,6})(?:\d{1,2}(?:[bB]|alpha\d?|beta\d?)?)?"
    r"|[A-Za-z]?\d{1,4}[A-Za-z]?|\dx\d+[bB]|20\d{6}|)(?:[-_.]|$))++"
)
_TOKEN = re.compile(
    r"(?i:secret.|.secret|token.|.token|.key|^(?:sk|tok|key)[-_])|[b-df-hj-np-tv-xz]{5}|^\D{24,}$"
)

# Requests, replies and lessons change alike, so games still replay.
_COLUMNS = {
    "experiments": ("pause_reason",),
    "games": ("detail",),
    "generations": ("detail", "reasoning"),
    "calls": ("error", "request", "reply", "thinking"),
    "turns": ("rationale", "stations"),
    "lessons": ("text",),
    "events": ("data",),
    "notices": ("text",),
    "providers": ("reason",),
    "talk": ("remark", "narration"),
    "workers": ("doing",),
    "versions": ("value",),
}
_JSON = ("stations", "data", "doing")
# An address in an experiment's settings or file, or in the error for a server that is down.
_ADDRESS = re.compile(r"""(?:base_url"?\s*[=:]\s*["']+|reached at |Check )(https?://[^\s"']+)""")
_SOURCES = """
SELECT id, spec::text FROM chess.experiments
UNION SELECT id, pause_reason FROM chess.experiments WHERE pause_reason IS NOT NULL
UNION SELECT experiment_id, value FROM chess.versions WHERE what = 'file'
UNION SELECT experiment_id, error FROM chess.calls WHERE strpos(error, '://') > 0
"""


def _mask_tokens(conn: Any) -> None:
    models = [name for (name,) in conn.execute("SELECT DISTINCT model FROM chess.agents") if name]
    found = {
        (experiment_id, token)
        for experiment_id, text in conn.execute(_SOURCES)
        for address in _ADDRESS.findall(text)
        for token in address.rstrip(".").split("/")[3:]
        if len(token) >= 8 and token != MASK and not any(token in model for model in models)
        if _TOKEN.search(token) or not _NAME.fullmatch(token)
    }
    if not found:
        return
    tokens = sorted({token for _, token in found}, key=len, reverse=True)
    conn.execute("ALTER TABLE chess.lessons DISABLE TRIGGER guard")
    conn.execute("DROP INDEX chess.versions_once")
    for token in tokens:
        for table, columns in _COLUMNS.items():
            for column in columns:
                kind = "jsonb" if column in _JSON else "text"
                # In JSON, a token of digits alone could also be part of a number.
                if kind == "text" or not token.isdigit():
                    conn.execute(
                        f"UPDATE chess.{table} SET {column} = replace({column}::text, %s, %s)"
                        f"::{kind} WHERE strpos({column}::text, %s) > 0",
                        (token, MASK, token),
                    )
    # Two copies of a file that differed only in their tokens are now one.
    conn.execute(
        """
        DELETE FROM chess.versions a USING chess.versions b
        WHERE (a.experiment_id, a.what, a.value) = (b.experiment_id, b.what, b.value)
          AND (a.first_used_at, a.ctid) > (b.first_used_at, b.ctid);
        CREATE UNIQUE INDEX versions_once ON chess.versions (experiment_id, what, md5(value));
        ALTER TABLE chess.lessons ENABLE TRIGGER guard
        """
    )
    _mask_transcripts(conn, [each for each, _ in found], [t for t in tokens if not t.isdigit()])


def _mask_transcripts(conn: Any, experiment_ids: list[int], tokens: list[str]) -> None:
    games = "SELECT id FROM chess.games WHERE experiment_id = ANY(%s)"
    for (game_id,) in conn.execute(games, (experiment_ids,)).fetchall():
        query = "SELECT packed FROM chess.transcripts WHERE game_id = %s"
        for (packed,) in conn.execute(query, (game_id,)).fetchall():
            masked = text = zstandard.decompress(packed)
            for token in tokens:
                masked = masked.replace(token.encode(), MASK.encode())
            if masked != text:
                conn.execute(
                    "UPDATE chess.transcripts SET packed = %s WHERE game_id = %s",
                    (zstandard.ZstdCompressor(write_checksum=True).compress(masked), game_id),
                )


steps = [
    # One line for the engine's own name, and one for each of its files. Null until it is started.
    step("ALTER TABLE chess.agents ADD program text"),
    step(_mask_tokens),
]

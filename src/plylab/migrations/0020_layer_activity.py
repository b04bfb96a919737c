"""Count the turns on which a tool gave advice, and those on which a lesson was recalled."""

import json
from contextlib import suppress
from typing import Any

import zstandard
from yoyo import step  # type: ignore[import-untyped]

# A station's `notes` are the lines that its tools added to the request.
_ADVICE = """'$[*] ? (@.station == "research" || @.station == "verify").output.notes[0]'"""

# A trigger, so that a turn from an archive is marked as a played one is.
_COLUMN = f"""
ALTER TABLE chess.turns ADD advised boolean NOT NULL DEFAULT false;

CREATE FUNCTION chess.mark_advised() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.advised := true;
    RETURN NEW;
END
$$;
CREATE TRIGGER mark_advised BEFORE INSERT ON chess.turns
    FOR EACH ROW WHEN (NEW.stations @? {_ADVICE}) EXECUTE FUNCTION chess.mark_advised();

UPDATE chess.turns SET advised = true WHERE stations @? {_ADVICE}
"""

# Migration 0014's function, with the measures `advised` and `recalled`.
_MEASURES = """
CREATE OR REPLACE FUNCTION chess.measures_of(game bigint) RETURNS jsonb
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    g chess.games;
    graded chess.graded_games;
BEGIN
    SELECT * INTO g FROM chess.games WHERE id = game AND counted;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    SELECT * INTO graded FROM chess.graded_games WHERE game_id = game;
    RETURN (SELECT jsonb_agg(jsonb_build_array(agent_id, measure, trim_scale(total), n)) FROM (
        SELECT agent_id, measure, total::numeric, n
        FROM (SELECT agent_id, count(*) AS n, sum(rejected) AS rejected,
                     count(*) FILTER (WHERE rejected > 0) AS illegal
              FROM chess.turns WHERE game_id = game GROUP BY agent_id) t,
        LATERAL (VALUES ('rejected', rejected), ('illegal', illegal)) AS part (measure, total)
        UNION ALL
        -- A move's FEN is the position after it, so Black to move means that White made it.
        SELECT CASE split_part(fen, ' ', 2) WHEN 'b' THEN g.white_id ELSE g.black_id END,
               'fallback', count(*), 1
        FROM chess.moves WHERE game_id = game AND source = 'fallback' GROUP BY 1
        UNION ALL
        SELECT agent_id, station, count(*) FILTER (WHERE hits > 0), count(*)
        FROM chess.memory_events WHERE game_id = game AND station <> 'debrief' GROUP BY 1, 2
        UNION ALL
        SELECT agent_id, 'advised', count(*), 1
        FROM chess.turns WHERE game_id = game AND advised GROUP BY 1
        UNION ALL
        SELECT agent_id, 'recalled', count(DISTINCT ply), 1
        FROM chess.memory_events
        WHERE game_id = game AND station <> 'debrief' AND hits > 0 GROUP BY 1
        UNION ALL
        SELECT agent_id, 'book_exit', min(ply), 1
        FROM chess.book_exits WHERE game_id = game GROUP BY 1
        UNION ALL
        SELECT CASE color WHEN 'white' THEN g.white_id ELSE g.black_id END, part.*
        FROM chess.graded_sides, LATERAL (VALUES
            ('accuracy', accuracy::text::numeric, 1),
            ('loss_cp', average_loss_cp::text::numeric * moves, moves),
            ('best', best, moves), ('good', good, moves), ('inaccuracies', inaccuracies, moves),
            ('mistakes', mistakes, moves), ('blunders', blunders, moves),
            ('candidates', candidates_loss::text::numeric * split_moves, split_moves),
            ('reflect', reflect_loss::text::numeric * split_moves, split_moves),
            ('engine ' || graded.engine, 1, 1), ('depth ' || graded.depth, 1, 1)
        ) AS part (measure, total, n)
        WHERE game_id = game AND n > 0 AND total IS NOT NULL
        UNION ALL
        -- plylab.store.findings names these two limits for the report's method.
        SELECT CASE split_part(fen, ' ', 2) WHEN 'w' THEN g.white_id ELSE g.black_id END,
               CASE WHEN length(translate(split_part(fen, ' ', 1), 'KkPp12345678/', '')) <= 6
                    THEN 'endgame'
                    WHEN split_part(fen, ' ', 6)::numeric <= 10 THEN 'opening'
                    ELSE 'middlegame' END,
               sum(loss::text::numeric), count(*)
        FROM (SELECT ply, source, lag(fen, 1, g.start_fen) OVER (ORDER BY ply) AS fen
              FROM chess.moves WHERE game_id = game) m
        JOIN chess.grades r USING (ply)
        WHERE graded.game_id IS NOT NULL AND graded.problem IS NULL
          AND r.game_id = game AND source <> 'opening' GROUP BY 1, 2
    ) AS m (agent_id, measure, total, n));
END
$$
"""

_PACKED_WITH_TOOLS = """
SELECT g.id FROM chess.games g JOIN chess.transcripts t ON t.game_id = g.id
WHERE EXISTS (SELECT FROM chess.agents
              WHERE id IN (g.white_id, g.black_id) AND spec -> 'tools' <> '[]')
"""

# If a game cannot be summed, the next worker sums the others. Until then reading is only slower.
_SUM_AGAIN = """
INSERT INTO chess.unsummed_games
SELECT id, experiment_id FROM chess.games
WHERE counted AND id IN (SELECT game_id FROM chess.turns WHERE advised
                         UNION SELECT game_id FROM chess.memory_events WHERE hits > 0);
DO $$ BEGIN
    WHILE chess.sum_games(500) LOOP END LOOP;
EXCEPTION WHEN data_exception THEN NULL;
END $$
"""


def _mark_packed_turns(conn: Any) -> None:
    for (game_id,) in conn.execute(_PACKED_WITH_TOOLS).fetchall():
        query = "SELECT packed FROM chess.transcripts WHERE game_id = %s"
        [(packed,)] = conn.execute(query, (game_id,)).fetchall()
        # One damaged transcript must not keep the whole database from opening.
        with suppress(zstandard.ZstdError):
            turns = json.loads(zstandard.decompress(packed))["stations"] or {}
            plies = [int(ply) for ply, records in turns.items() if any(map(_advises, records))]
            conn.execute(
                "UPDATE chess.turns SET advised = true WHERE game_id = %s AND ply = ANY (%s)",
                (game_id, plies),
            )


def _advises(record: dict[str, Any]) -> bool:
    return record["station"] in ("research", "verify") and bool(record["output"].get("notes"))


steps = [step(_COLUMN), step(_MEASURES), step(_mark_packed_turns), step(_SUM_AGAIN)]

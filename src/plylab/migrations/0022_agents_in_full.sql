-- Stored agents are spelled out with the defaults that were in force, so that those can change.

CREATE FUNCTION chess.spelled_out(agent jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN jsonb_typeof(agent) <> 'object' OR NOT agent ? 'player' THEN agent ELSE
        jsonb_build_object('reply', 'json', 'samples', 1,
                           'sees_engine', agent ->> 'player' = 'assisted')
        || CASE
            WHEN agent ->> 'player' = 'pipeline' THEN '{
                "stations": ["observe", "recall_position", "recall_opponent", "research", "plan",
                             "candidates", "verify", "reflect", "commit"],
                "observe": ["fen", "diagram", "recent_moves", "material", "legal_moves",
                            "check_marks"]}'
            WHEN agent ->> 'player' IN ('guarded', 'assisted')
                THEN '{"observe": ["fen", "recent_moves", "legal_moves", "check_marks"]}'
            ELSE '{}'
        END::jsonb || agent END
$$;

-- An import calls this too, for an archive from before agents were spelled out.
CREATE FUNCTION chess.spell_out_agents(experiment integer) RETURNS void LANGUAGE sql AS $$
    UPDATE chess.agents SET spec = chess.spelled_out(spec)
    WHERE experiment_id = experiment AND NOT spec ? 'sees_engine';
    -- A player in an imported PGN has no other spec.
    UPDATE chess.agents SET spec = spec || '{"sees_engine": true}'
    WHERE experiment_id = experiment AND player = 'assisted' AND NOT spec ? 'sees_engine';
    UPDATE chess.experiments SET spec = jsonb_set(spec, '{agents}', (
        SELECT coalesce(jsonb_agg(chess.spelled_out(agent) ORDER BY place), '[]')
        FROM jsonb_array_elements(spec -> 'agents') WITH ORDINALITY AS a (agent, place)
    ))
    WHERE id = experiment AND jsonb_typeof(spec -> 'agents') = 'array';
$$;

DO $$ BEGIN PERFORM chess.spell_out_agents(id) FROM chess.experiments; END $$;

ALTER TABLE chess.games
    ADD white_state text,  -- the agent's `ctx.state` after its last ply, as JSON
    ADD black_state text,
    ADD recorded jsonb;    -- the results of `ctx.recorded` in the ply that is being played

-- The state of a side in a game whose turns were stored without one.
CREATE FUNCTION chess.state_from_turns(game bigint, white boolean, before_ply integer) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT jsonb_strip_nulls(jsonb_build_object(
        'left_book', nullif(bool_or(t.left_book), false),
        'engine_checks', nullif(count(*) FILTER (
            WHERE t.stations @> '[{"station": "verify", "output": {"notes": []}}]'), 0),
        'strategy', (array_agg(t.stations #>> '{0,output,strategy}' ORDER BY t.ply DESC)
                     FILTER (WHERE t.stations #>> '{0,output,strategy}' IS NOT NULL))[1]
    ))::text
    FROM chess.turns t JOIN chess.games g ON g.id = t.game_id
    WHERE g.id = game AND t.ply < before_ply
      AND ((t.ply % 2 = 1) = (split_part(g.start_fen, ' ', 2) = 'w')) = white
$$;

UPDATE chess.games
SET white_state = chess.state_from_turns(id, true, ply + 1),
    black_state = chess.state_from_turns(id, false, ply + 1)
WHERE status IN ('active', 'set_aside');

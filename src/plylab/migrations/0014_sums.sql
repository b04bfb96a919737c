-- Running sums, so that a page or a report need not read every game, move and call.
--
-- Each is read as its table plus whatever has not been summed yet. So it equals the rows at every
-- moment, and summing late only makes reading slower. None adds a write to a ply.

-- Games ------------------------------------------------------------------------------------------

-- How many games there are of each kind: sum `games`. The triggers only ever add rows, of +1 or
-- -1, so workers never wait for one another here. chess.sum_games merges them.
CREATE TABLE chess.game_counts (
    experiment_id integer NOT NULL,
    gate          boolean NOT NULL,
    phase         text NOT NULL,
    white_id      integer NOT NULL,
    black_id      integer NOT NULL,
    status        text NOT NULL,
    result        text,
    termination   text,
    counted       boolean NOT NULL,
    games         integer NOT NULL,
    merged        boolean NOT NULL DEFAULT false
);
CREATE INDEX game_counts_experiment ON chess.game_counts (experiment_id);
CREATE INDEX game_counts_unmerged ON chess.game_counts (experiment_id) WHERE NOT merged;

-- Games whose measures may differ from those summed. One may be listed more than once.
CREATE TABLE chess.unsummed_games (
    game_id       bigint NOT NULL,
    experiment_id integer NOT NULL
);

CREATE FUNCTION chess.count_game() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO chess.game_counts
        VALUES (OLD.experiment_id, OLD.gate_id IS NOT NULL, OLD.phase, OLD.white_id, OLD.black_id,
                OLD.status, OLD.result, OLD.termination, OLD.counted, -1);
    END IF;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO chess.game_counts
        VALUES (NEW.experiment_id, NEW.gate_id IS NOT NULL, NEW.phase, NEW.white_id, NEW.black_id,
                NEW.status, NEW.result, NEW.termination, NEW.counted, 1);
    END IF;
    IF OLD.counted OR NEW.counted THEN
        INSERT INTO chess.unsummed_games
        VALUES (coalesce(NEW.id, OLD.id), coalesce(NEW.experiment_id, OLD.experiment_id));
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER count_new AFTER INSERT OR DELETE ON chess.games
    FOR EACH ROW EXECUTE FUNCTION chess.count_game();
CREATE TRIGGER count_changed AFTER UPDATE ON chess.games FOR EACH ROW
    WHEN ((OLD.status, OLD.result, OLD.termination, OLD.counted, OLD.phase, OLD.white_id,
           OLD.black_id, OLD.gate_id)
          IS DISTINCT FROM (NEW.status, NEW.result, NEW.termination, NEW.counted, NEW.phase,
                            NEW.white_id, NEW.black_id, NEW.gate_id))
    EXECUTE FUNCTION chess.count_game();

-- Grading changes a finished game's measures, and so would correcting its rows by hand.
CREATE FUNCTION chess.sum_again() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO chess.unsummed_games
    SELECT id, experiment_id FROM chess.games
    WHERE id = coalesce(NEW.game_id, OLD.game_id);
    RETURN NULL;
END
$$;
CREATE TRIGGER sum_again AFTER INSERT OR UPDATE OR DELETE ON chess.graded_games
    FOR EACH ROW EXECUTE FUNCTION chess.sum_again();
CREATE TRIGGER sum_again AFTER UPDATE OF source OR DELETE ON chess.moves
    FOR EACH ROW EXECUTE FUNCTION chess.sum_again();
CREATE TRIGGER sum_again AFTER UPDATE OF rejected OR DELETE ON chess.turns
    FOR EACH ROW EXECUTE FUNCTION chess.sum_again();

CREATE VIEW chess.game_totals AS
SELECT experiment_id, gate, phase, white_id, black_id, status, result, termination, counted,
       sum(games) AS games
FROM chess.game_counts GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9 HAVING sum(games) <> 0;

-- One definition of an experiment's state, for the runner, the report and the dashboard.
CREATE VIEW chess.progress AS
SELECT e.id AS experiment_id, g.*,
       CASE WHEN g.games_finished = g.games_scheduled AND NOT d.owed THEN 'finished'
            WHEN e.pause_reason IS NOT NULL THEN 'paused'
            ELSE 'running' END AS state
FROM chess.experiments e,
LATERAL (SELECT coalesce(sum(games), 0) AS games_scheduled,
                coalesce(sum(games) FILTER (WHERE status = 'finished'), 0) AS games_finished,
                coalesce(sum(games) FILTER (WHERE status = 'active'), 0) AS games_active,
                coalesce(sum(games) FILTER (WHERE status = 'set_aside'), 0) AS games_set_aside
         FROM chess.game_counts WHERE experiment_id = e.id AND NOT gate) g,
LATERAL (SELECT EXISTS (SELECT FROM chess.debriefs d JOIN chess.agents a ON a.id = d.agent_id
                        WHERE a.experiment_id = e.id AND NOT d.done)
             OR EXISTS (SELECT FROM chess.generations n JOIN chess.agents a ON a.id = n.agent_id
                        WHERE a.experiment_id = e.id AND n.state IN ('due', 'gating'))
             OR EXISTS (SELECT FROM chess.matches WHERE experiment_id = e.id AND verdict IS NULL)
             OR EXISTS (SELECT FROM chess.schedules
                        WHERE experiment_id = e.id AND next_at IS NOT NULL)
             AS owed) d;

-- For the latest few games of an experiment or an agent. A move changes none of these columns.
DROP INDEX chess.games_white, chess.games_black;
CREATE INDEX games_white ON chess.games (white_id, started_at DESC NULLS LAST, id DESC);
CREATE INDEX games_black ON chess.games (black_id, started_at DESC NULLS LAST, id DESC);
CREATE INDEX games_begun ON chess.games (experiment_id, started_at) WHERE started_at IS NOT NULL;
CREATE INDEX games_ended ON chess.games (experiment_id, finished_at DESC NULLS LAST)
    WHERE status = 'finished';
CREATE INDEX games_in_hand ON chess.games (experiment_id) WHERE status IN ('active', 'set_aside');

-- For counting an agent's lessons without reading them.
DROP INDEX chess.lessons_slice;
CREATE INDEX lessons_slice ON chess.lessons (slice_id, id) INCLUDE (agent_id);
CREATE INDEX memory_events_stored ON chess.memory_events (agent_id) INCLUDE (hits)
    WHERE station = 'debrief';

-- Measures of counted games ----------------------------------------------------------------------

-- What one game says of its agents: a list of [agent, measure, total, number of observations].
-- Totals are numeric, so that their sums are the same in any order and can be taken back. A
-- float goes through text, which keeps all its digits.
CREATE FUNCTION chess.measures_of(game bigint) RETURNS jsonb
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
$$;

-- What each game has added to measure_sums, to be taken back when it is graded again.
CREATE TABLE chess.summed_games (
    game_id  bigint PRIMARY KEY,
    measures jsonb NOT NULL
);

-- The squares and products give the scatter between games, and so the intervals.
CREATE TABLE chess.measure_sums (
    agent_id      integer NOT NULL,
    measure       text NOT NULL,
    games         bigint NOT NULL,
    total         numeric NOT NULL,
    n             numeric NOT NULL,
    total_squared numeric NOT NULL,
    total_by_n    numeric NOT NULL,
    n_squared     numeric NOT NULL,
    PRIMARY KEY (agent_id, measure)
);

-- The rows to add to measure_sums when a game's measures change.
CREATE FUNCTION chess.measure_changes(was jsonb, is_now jsonb) RETURNS SETOF chess.measure_sums
LANGUAGE sql IMMUTABLE ROWS 30 AS $$
    SELECT (m ->> 0)::integer, m ->> 1, sign::bigint, sign * total, sign * n,
           sign * total * total, sign * total * n, sign * n * n
    FROM (VALUES (-1, was), (1, is_now)) AS side (sign, measures), jsonb_array_elements(measures) m,
    LATERAL (SELECT (m -> 2)::numeric AS total, (m -> 3)::numeric AS n) v
$$;

-- An experiment's measures as they stand. `scatter` is the sum over games of (total - mean * n)^2.
CREATE FUNCTION chess.measures(experiment integer)
RETURNS TABLE (agent_id integer, measure text, games bigint, total float8, n bigint, scatter float8)
LANGUAGE sql STABLE SET jit = off AS $$
    WITH unsummed AS MATERIALIZED (
        SELECT (SELECT measures FROM chess.summed_games WHERE game_id = u.game_id) AS was,
               chess.measures_of(game_id) AS is_now
        FROM (SELECT DISTINCT game_id FROM chess.unsummed_games WHERE experiment_id = experiment) u
    )
    SELECT agent_id, measure, sum(games)::bigint, sum(total)::float8, sum(n)::bigint,
           (sum(total_squared) * sum(n) * sum(n) - 2 * sum(total) * sum(total_by_n) * sum(n)
            + sum(total) * sum(total) * sum(n_squared))::float8 / (sum(n) * sum(n))::float8
    FROM (SELECT s.* FROM chess.measure_sums s JOIN chess.agents a ON a.id = s.agent_id
          WHERE a.experiment_id = experiment
          UNION ALL
          SELECT c.* FROM unsummed, chess.measure_changes(was, is_now) c) parts
    GROUP BY 1, 2 HAVING sum(games) > 0
$$;

-- Sum up to `most` games, and merge the counts. Says whether to call it again.
CREATE FUNCTION chess.sum_games(most integer) RETURNS boolean
LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    touched integer[];
BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtext('plylab'), hashtext('sums')) THEN
        RETURN false;
    END IF;

    -- One statement, so a game graded meanwhile keeps the row that says so.
    WITH taken AS (
        DELETE FROM chess.unsummed_games
        WHERE game_id IN (SELECT game_id FROM chess.unsummed_games LIMIT most) RETURNING *
    ), changed AS MATERIALIZED (
        SELECT game_id, (SELECT measures FROM chess.summed_games WHERE game_id = u.game_id) AS was,
               chess.measures_of(game_id) AS is_now
        FROM (SELECT DISTINCT game_id FROM taken) u
    ), kept AS (
        INSERT INTO chess.summed_games
        SELECT game_id, coalesce(is_now, '[]') FROM changed WHERE was IS DISTINCT FROM is_now
        ON CONFLICT (game_id) DO UPDATE SET measures = excluded.measures
    ), summed AS (
        INSERT INTO chess.measure_sums AS old
        SELECT agent_id, measure, sum(games), sum(total), sum(n), sum(total_squared),
               sum(total_by_n), sum(n_squared)
        FROM changed, chess.measure_changes(was, is_now) GROUP BY 1, 2
        ON CONFLICT (agent_id, measure) DO UPDATE
        SET games = old.games + excluded.games, total = old.total + excluded.total,
            n = old.n + excluded.n, total_squared = old.total_squared + excluded.total_squared,
            total_by_n = old.total_by_n + excluded.total_by_n,
            n_squared = old.n_squared + excluded.n_squared
    )
    SELECT array_agg(DISTINCT experiment_id) INTO touched FROM taken;

    WITH taken AS (
        DELETE FROM chess.game_counts WHERE experiment_id = ANY (ARRAY(
            SELECT experiment_id FROM chess.game_counts WHERE NOT merged
            -- Rewritten for a game that was only graded too: plylab.store.stamps watches them.
            UNION SELECT unnest(touched)
        )) RETURNING *
    )
    INSERT INTO chess.game_counts
    SELECT experiment_id, gate, phase, white_id, black_id, status, result, termination, counted,
           sum(games), true
    FROM taken GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9 HAVING sum(games) <> 0;

    RETURN EXISTS (SELECT FROM chess.unsummed_games);
END
$$;

-- Calls ------------------------------------------------------------------------------------------

-- Each call as it is summed.
CREATE VIEW chess.call_terms AS
SELECT c.experiment_id, c.agent_id, c.generation_id, c.model, c.station, c.prompt_hash,
       (c.sent_at AT TIME ZONE 'UTC')::date AS day,
       c.game_id IS NOT NULL AS in_game,
       -- play: for a move in a game that will count, if it gets a result.
       CASE WHEN c.generation_id IS NOT NULL OR c.station = 'debrief' OR g.phase = 'train'
            THEN 'learning'
            WHEN g.phase IN ('play', 'test') AND g.white_id <> g.black_id THEN 'play' END AS purpose,
       -- The whole of a training game is the learner's cost, its sparring partner's calls included.
       CASE WHEN g.phase IS DISTINCT FROM 'train' THEN c.agent_id
            WHEN (SELECT arm ->> 'repeat' FROM chess.agents WHERE id = g.white_id) IS NULL
            THEN g.black_id ELSE g.white_id END AS charged_id,
       c.id AS first_id,
       1::bigint AS calls,
       -- A failed call costs nothing on any model, so its zero is no sign that the model has a price.
       (reserved_usd IS NOT NULL OR cost_usd IS NOT NULL AND c.state <> 'failed')::integer::bigint
           AS priced_calls,
       (cost_usd IS NULL AND reserved_usd IS NULL)::integer::bigint AS unpriced_calls,
       (cost_usd IS NULL AND reserved_usd IS NOT NULL)::integer::bigint AS reserved_calls,
       (c.state = 'failed')::integer::bigint AS failed_calls,
       CASE WHEN cost_usd IS NULL THEN coalesce(reserved_usd, 0) ELSE 0 END AS reserved_usd,
       coalesce(cost_usd, 0) AS cost_usd,
       CASE WHEN notional THEN coalesce(cost_usd, 0) ELSE 0 END AS notional_usd,
       coalesce(input_tokens, 0)::bigint AS fresh_tokens,
       coalesce(cache_read_tokens, 0)::bigint AS cache_read_tokens,
       coalesce(cache_write_tokens, 0)::bigint AS cache_write_tokens,
       coalesce(output_tokens, 0)::bigint AS output_tokens,
       c.game_id,
       c.elapsed_ms IS NOT NULL AS settled,
       -- To two significant figures. Rounding keeps the order, so a percentile is the true one, rounded.
       CASE WHEN c.state <> 'answered' THEN NULL WHEN c.elapsed_ms < 100 THEN round(c.elapsed_ms)
            ELSE round(c.elapsed_ms / 10 ^ floor(log(c.elapsed_ms) - 1))
                 * 10 ^ floor(log(c.elapsed_ms) - 1) END AS ms
FROM chess.calls c LEFT JOIN chess.games g ON g.id = c.game_id;

-- The sums hold the calls up to `summed_to`, except those in `unsettled`. A settled call never
-- changes; one given up as unknown may yet be answered, and so waits here.
CREATE TABLE chess.summed_calls (
    only_row  boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    summed_to bigint NOT NULL DEFAULT 0,
    unsettled bigint[] NOT NULL DEFAULT '{}'
);
INSERT INTO chess.summed_calls DEFAULT VALUES;

CREATE TABLE chess.call_sums (
    experiment_id      integer NOT NULL REFERENCES chess.experiments ON DELETE CASCADE,
    agent_id           integer,
    generation_id      integer,
    model              text NOT NULL,
    station            text NOT NULL,
    prompt_hash        text NOT NULL,
    day                date NOT NULL,
    in_game            boolean NOT NULL,
    purpose            text,
    charged_id         integer,
    first_id           bigint NOT NULL,
    calls              bigint NOT NULL,
    priced_calls       bigint NOT NULL,
    unpriced_calls     bigint NOT NULL,
    reserved_calls     bigint NOT NULL,
    failed_calls       bigint NOT NULL,
    reserved_usd       numeric NOT NULL,
    cost_usd           numeric NOT NULL,
    notional_usd       numeric NOT NULL,
    fresh_tokens       bigint NOT NULL,
    cache_read_tokens  bigint NOT NULL,
    cache_write_tokens bigint NOT NULL,
    output_tokens      bigint NOT NULL,
    CONSTRAINT call_sums_key UNIQUE NULLS NOT DISTINCT (
        experiment_id, agent_id, generation_id, model, station, prompt_hash, day, in_game, purpose,
        charged_id
    )
);

-- How many answered calls took each time.
CREATE TABLE chess.time_sums (
    experiment_id integer NOT NULL REFERENCES chess.experiments ON DELETE CASCADE,
    agent_id      integer,
    model         text NOT NULL,
    station       text NOT NULL,
    day           date NOT NULL,
    ms            double precision NOT NULL,
    calls         integer NOT NULL,
    CONSTRAINT time_sums_key
        UNIQUE NULLS NOT DISTINCT (experiment_id, agent_id, model, station, day, ms)
);

-- Plylab never alters a settled call. If someone corrects one by hand, all are summed again.
CREATE FUNCTION chess.sum_calls_again() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('plylab'), hashtext('sums'));
    UPDATE chess.summed_calls SET summed_to = 0, unsettled = '{}' WHERE summed_to > 0;
    IF FOUND THEN
        DELETE FROM chess.call_sums;
        DELETE FROM chess.time_sums;
    END IF;
    RETURN NULL;
END
$$;
CREATE TRIGGER sum_again
    AFTER UPDATE OF cost_usd, reserved_usd, notional, input_tokens, cache_read_tokens,
                    cache_write_tokens, output_tokens, model, sent_at, elapsed_ms ON chess.calls
    FOR EACH ROW WHEN (OLD.elapsed_ms IS NOT NULL) EXECUTE FUNCTION chess.sum_calls_again();

-- The calls up to this id that the sums lack. Its settings keep it to the index, whatever the
-- planner guesses about how many there are.
CREATE FUNCTION chess.unsummed_calls(up_to bigint DEFAULT 9223372036854775807)
RETURNS SETOF chess.call_terms
LANGUAGE plpgsql STABLE ROWS 500 SET enable_seqscan = off SET enable_mergejoin = off
SET enable_hashjoin = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    mark chess.summed_calls;
BEGIN
    SELECT * INTO mark FROM chess.summed_calls;
    RETURN QUERY SELECT * FROM chess.call_terms WHERE first_id = ANY (mark.unsettled);
    RETURN QUERY SELECT * FROM chess.call_terms WHERE first_id > mark.summed_to AND first_id <= up_to;
END
$$;

-- The whole ledger, in few rows. Sum its columns.
CREATE VIEW chess.call_totals AS
SELECT * FROM chess.call_sums
UNION ALL
SELECT experiment_id, agent_id, generation_id, model, station, prompt_hash, day, in_game, purpose,
       charged_id, first_id, calls, priced_calls, unpriced_calls, reserved_calls, failed_calls,
       reserved_usd, cost_usd, notional_usd, fresh_tokens, cache_read_tokens, cache_write_tokens,
       output_tokens
FROM chess.unsummed_calls();

CREATE VIEW chess.time_totals AS
SELECT * FROM chess.time_sums
UNION ALL
SELECT experiment_id, agent_id, model, station, day, ms, 1
FROM chess.unsummed_calls() WHERE ms IS NOT NULL;

-- Sum up to `most` new calls. Every call up to `committed_to` must have been committed or rolled
-- back. Says whether to call it again.
CREATE FUNCTION chess.sum_calls(committed_to bigint, most integer) RETURNS boolean
LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    up_to bigint;
BEGIN
    IF NOT pg_try_advisory_xact_lock(hashtext('plylab'), hashtext('sums')) THEN
        RETURN false;
    END IF;
    SELECT greatest(summed_to, least(committed_to, summed_to + most)) INTO up_to
    FROM chess.summed_calls;

    WITH taken AS MATERIALIZED (
        SELECT * FROM chess.unsummed_calls(up_to)
    ), summed AS (
        INSERT INTO chess.call_sums AS old
        SELECT experiment_id, agent_id, generation_id, model, station, prompt_hash, day, in_game,
               purpose, charged_id, min(first_id), sum(calls), sum(priced_calls),
               sum(unpriced_calls), sum(reserved_calls), sum(failed_calls), sum(reserved_usd),
               sum(cost_usd), sum(notional_usd), sum(fresh_tokens), sum(cache_read_tokens),
               sum(cache_write_tokens), sum(output_tokens)
        FROM taken WHERE settled GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
        ON CONFLICT ON CONSTRAINT call_sums_key DO UPDATE
        SET first_id = least(old.first_id, excluded.first_id),
            calls = old.calls + excluded.calls,
            priced_calls = old.priced_calls + excluded.priced_calls,
            unpriced_calls = old.unpriced_calls + excluded.unpriced_calls,
            reserved_calls = old.reserved_calls + excluded.reserved_calls,
            failed_calls = old.failed_calls + excluded.failed_calls,
            reserved_usd = old.reserved_usd + excluded.reserved_usd,
            cost_usd = old.cost_usd + excluded.cost_usd,
            notional_usd = old.notional_usd + excluded.notional_usd,
            fresh_tokens = old.fresh_tokens + excluded.fresh_tokens,
            cache_read_tokens = old.cache_read_tokens + excluded.cache_read_tokens,
            cache_write_tokens = old.cache_write_tokens + excluded.cache_write_tokens,
            output_tokens = old.output_tokens + excluded.output_tokens
    ), timed AS (
        INSERT INTO chess.time_sums AS old
        SELECT experiment_id, agent_id, model, station, day, ms, count(*)
        FROM taken WHERE settled AND ms IS NOT NULL GROUP BY 1, 2, 3, 4, 5, 6
        ON CONFLICT ON CONSTRAINT time_sums_key DO UPDATE SET calls = old.calls + excluded.calls
    )
    UPDATE chess.summed_calls
    SET summed_to = up_to, unsettled = ARRAY(SELECT first_id FROM taken WHERE NOT settled)
    WHERE summed_to < up_to OR EXISTS (SELECT FROM taken WHERE settled);

    RETURN up_to < committed_to;
END
$$;

-- The games that are already there ---------------------------------------------------------------

INSERT INTO chess.game_counts
SELECT experiment_id, gate_id IS NOT NULL, phase, white_id, black_id, status, result, termination,
       counted, count(*), true
FROM chess.games GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9;
INSERT INTO chess.unsummed_games SELECT id, experiment_id FROM chess.games WHERE counted;

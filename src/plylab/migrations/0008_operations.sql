-- Running unattended: schedules, pace, the finer budgets, providers' limits and notices.

-- The clock that schedules, pace and daily budgets go by. Tests replace it.
CREATE FUNCTION chess.now() RETURNS timestamptz LANGUAGE sql STABLE AS 'SELECT now()';

ALTER TABLE chess.experiments
    ADD timezone     text NOT NULL DEFAULT 'UTC',  -- in which its days begin
    ADD per_move_usd numeric,
    ADD per_game_usd numeric,
    ADD per_day_usd  numeric,
    ADD day          date,  -- of its latest paid call
    ADD day_usd      numeric NOT NULL DEFAULT 0,  -- the part of committed_usd from that day
    -- The experiment whose budgets this one draws on, if not its own.
    ADD payer_id     integer REFERENCES chess.experiments ON DELETE CASCADE,
    ADD retry_at     timestamptz;  -- when a pause for an outage lifts by itself

ALTER TABLE chess.games
    ADD crashes     integer NOT NULL DEFAULT 0,  -- since its last move
    ADD board       text,
    ADD admitted_at timestamptz;  -- when the pace let it begin
CREATE INDEX games_admitted ON chess.games (experiment_id, admitted_at)
    WHERE admitted_at IS NOT NULL;

ALTER TABLE chess.calls ADD provider text, ADD day date;

ALTER TABLE chess.workers
    ADD host       text,
    ADD pid        integer,
    ADD started_at timestamptz NOT NULL DEFAULT now(),
    ADD doing      jsonb NOT NULL DEFAULT '[]';  -- a list of plylab.store.workers.Duty

-- Just after a restart nobody holds a lock, and the workers get a moment to come back.
CREATE VIEW chess.live_workers AS
SELECT * FROM chess.workers w
WHERE pg_postmaster_start_time() > greatest(seen_at, now() - interval '12 seconds')
   OR seen_at > now() - interval '20 seconds' AND EXISTS (
       SELECT FROM pg_locks
       WHERE locktype = 'advisory' AND objsubid = 2 AND objid = w.id
         AND classid = hashtext('plylab worker')::oid
         AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
   );

CREATE TABLE chess.schedules (
    experiment_id  integer PRIMARY KEY REFERENCES chess.experiments ON DELETE CASCADE,
    occurrences    integer NOT NULL,
    pairs          integer NOT NULL,  -- for each pairing, over all occurrences so far
    next_at        timestamptz,       -- null once there will be no more
    calibration_at timestamptz,
    book           jsonb              -- the user's openings, which workers cannot read from a file
);

CREATE TABLE chess.providers (
    name          text PRIMARY KEY,
    blocked_until timestamptz,
    reason        text,
    recent        timestamptz[] NOT NULL DEFAULT '{}'  -- calls of the last minute, under a limit
);

-- What the webhook is to be told. `key` tells one occasion from another of the same kind.
CREATE TABLE chess.notices (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    experiment_id integer NOT NULL REFERENCES chess.experiments ON DELETE CASCADE,
    kind          text NOT NULL CHECK (kind IN ('finished', 'paused', 'drift')),
    key           text,
    text          text NOT NULL,
    at            timestamptz NOT NULL DEFAULT now(),
    next_try_at   timestamptz DEFAULT now(),  -- null once delivered
    UNIQUE (experiment_id, kind, key)
);

-- Let one game begin, if the pace allows. `boards` is a list of {"name", "games_per_hour"}.
CREATE FUNCTION chess.admit(game bigint, boards jsonb, games_per_day integer)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    e chess.experiments;
    free_board text;
BEGIN
    SELECT * INTO e FROM chess.experiments
    WHERE id = (SELECT experiment_id FROM chess.games WHERE id = game) FOR NO KEY UPDATE;
    IF EXISTS (SELECT FROM chess.games WHERE id = game AND admitted_at IS NOT NULL) THEN
        RETURN true;
    END IF;
    IF games_per_day <= (
        SELECT count(*) FROM chess.games
        WHERE experiment_id = e.id AND admitted_at >= date_trunc('day', chess.now(), e.timezone)
    ) THEN
        RETURN false;
    END IF;
    SELECT b.name INTO free_board
    FROM jsonb_to_recordset(boards) AS b (name text, games_per_hour float)
    WHERE NOT EXISTS (
        SELECT FROM chess.games
        WHERE experiment_id = e.id AND board = b.name AND status IN ('scheduled', 'active')
    ) AND NOT EXISTS (
        SELECT FROM chess.games
        WHERE experiment_id = e.id AND board = b.name
          AND admitted_at > chess.now() - interval '1 hour' / b.games_per_hour
    ) LIMIT 1;
    IF free_board IS NULL AND boards <> '[]' THEN
        RETURN false;
    END IF;
    UPDATE chess.games SET board = free_board, admitted_at = chess.now() WHERE id = game;
    RETURN true;
END
$$;

-- Reserve calls, each in turn, against every cap and limit. An order that is refused says by
-- what, and how much of it is used. It is a function so that all of this is one statement: a
-- worker that freezes holds no lock. Orders must come sorted by provider, or two could deadlock.
CREATE FUNCTION chess.reserve(experiment integer, worker integer, orders jsonb)
RETURNS TABLE (place integer, call_id bigint, refusal text, used numeric, cap numeric, note text)
LANGUAGE plpgsql AS $$
DECLARE
    own chess.experiments;
    payer chess.experiments;
    source chess.providers;
    o record;
    job text;
    game_usd numeric;
    move_usd numeric;
    coming_usd numeric;
    today date;
    added_usd numeric := 0;
BEGIN
    SELECT * INTO own FROM chess.experiments WHERE id = experiment;
    IF orders @? '$[*].reserved_usd.double() ? (@ > 0)' THEN
        SELECT * INTO payer FROM chess.experiments
        WHERE id = coalesce(own.payer_id, own.id) FOR NO KEY UPDATE;
        today := (chess.now() AT TIME ZONE payer.timezone)::date;
        IF payer.day IS DISTINCT FROM today THEN
            payer.day_usd := 0;
        END IF;
    END IF;

    FOR o IN SELECT * FROM jsonb_to_recordset(orders) AS x (
        place integer, again boolean, game_id bigint, epoch integer, generation_id integer,
        agent_id integer, ply integer, station text, model text, key text, prompt_hash text,
        request text, max_tokens integer, reserved_usd numeric, notional boolean, provider text,
        calls_at_once integer, calls_per_minute integer
    ) LOOP
        place := o.place;
        call_id := NULL;
        refusal := NULL;
        <<checks>> BEGIN
            -- The connection broke during an earlier try, which may have been committed.
            IF o.again THEN
                SELECT id INTO call_id FROM chess.calls
                WHERE experiment_id = experiment AND state = 'pending' AND worker_id = worker
                  AND key = o.key AND (game_id, generation_id, agent_id)
                      IS NOT DISTINCT FROM (o.game_id, o.generation_id, o.agent_id);
                EXIT checks WHEN call_id IS NOT NULL;
            END IF;
            IF o.epoch <> (SELECT epoch FROM chess.games WHERE id = o.game_id) THEN
                refusal := 'lost';
                EXIT checks;
            END IF;
            -- Learning has no epoch. It may be paid for by the worker that has its job.
            job := CASE WHEN o.station = 'debrief' THEN 'debrief ' || o.game_id || ' ' || o.agent_id
                        WHEN o.game_id IS NULL THEN 'generation ' || o.generation_id END;
            IF job IS NOT NULL AND NOT EXISTS (
                SELECT FROM chess.pgqueuer
                WHERE dedupe_key = job AND status = 'picked'
                  AND queue_manager_id = lpad(to_hex(worker), 32, '0')::uuid
            ) THEN
                refusal := 'lost';
                EXIT checks;
            END IF;

            IF o.reserved_usd > 0 AND o.game_id IS NOT NULL AND o.ply IS NOT NULL
               AND coalesce(payer.per_move_usd, payer.per_game_usd) IS NOT NULL THEN
                SELECT coalesce(sum(usd), 0), coalesce(sum(usd) FILTER (WHERE c.ply = o.ply), 0)
                INTO game_usd, move_usd
                FROM chess.calls c, coalesce(cost_usd, reserved_usd) AS usd
                WHERE game_id = o.game_id AND c.ply IS NOT NULL;
                -- `claude -p` must reserve many times what it uses, and bills nothing, so these
                -- two caps stop it once they are passed.
                coming_usd := CASE WHEN o.notional THEN 0 ELSE o.reserved_usd END;
                IF move_usd + coming_usd > payer.per_move_usd THEN
                    SELECT 'move', move_usd, payer.per_move_usd INTO refusal, used, cap;
                ELSIF game_usd + coming_usd > payer.per_game_usd THEN
                    SELECT 'game', game_usd, payer.per_game_usd INTO refusal, used, cap;
                END IF;
                EXIT checks WHEN refusal IS NOT NULL;
            END IF;

            IF o.reserved_usd > 0 THEN
                IF payer.committed_usd + added_usd + o.reserved_usd > payer.total_usd THEN
                    SELECT 'total', payer.committed_usd, payer.total_usd INTO refusal, used, cap;
                ELSIF payer.day_usd + added_usd + o.reserved_usd > payer.per_day_usd THEN
                    SELECT 'day', payer.day_usd, payer.per_day_usd INTO refusal, used, cap;
                END IF;
                -- The money is not gone until the calls in flight have shown what they cost.
                IF refusal IS NOT NULL AND EXISTS (
                    SELECT FROM chess.calls c JOIN chess.experiments e ON e.id = c.experiment_id
                    WHERE payer.id IN (e.id, e.payer_id) AND state = 'pending' AND reserved_usd > 0
                ) THEN
                    refusal := 'settling';
                END IF;
                EXIT checks WHEN refusal IS NOT NULL;
            END IF;

            IF coalesce(o.calls_at_once, o.calls_per_minute) IS NULL THEN
                SELECT * INTO source FROM chess.providers WHERE name = o.provider;
            ELSE
                INSERT INTO chess.providers AS p (name) VALUES (o.provider)
                ON CONFLICT (name) DO UPDATE SET recent = ARRAY(
                    SELECT at FROM unnest(p.recent) at WHERE at > chess.now() - interval '1 minute'
                ) RETURNING * INTO source;
            END IF;
            IF source.blocked_until > chess.now() THEN
                SELECT 'blocked', extract(epoch FROM source.blocked_until - chess.now()),
                       source.reason INTO refusal, used, note;
            ELSIF cardinality(source.recent) >= o.calls_per_minute THEN
                SELECT 'per_minute', o.calls_per_minute INTO refusal, cap;
            ELSIF o.calls_at_once IS NOT NULL AND o.calls_at_once <= (
                SELECT count(*) FROM chess.calls WHERE state = 'pending' AND provider = o.provider
            ) THEN
                SELECT 'at_once', o.calls_at_once INTO refusal, cap;
            END IF;
            EXIT checks WHEN refusal IS NOT NULL;

            IF o.calls_per_minute IS NOT NULL THEN
                UPDATE chess.providers SET recent = recent || chess.now() WHERE name = o.provider;
            END IF;
            added_usd := added_usd + coalesce(o.reserved_usd, 0);
            INSERT INTO chess.calls (experiment_id, worker_id, game_id, generation_id, agent_id, ply,
                                     station, model, provider, key, prompt_hash, request,
                                     max_tokens, reserved_usd, notional, day)
            VALUES (experiment, worker, o.game_id, o.generation_id, o.agent_id, o.ply, o.station,
                    o.model, o.provider, o.key, o.prompt_hash, o.request, o.max_tokens,
                    o.reserved_usd, o.notional, today)
            RETURNING id INTO call_id;
        END;
        RETURN NEXT;
    END LOOP;

    IF added_usd > 0 THEN
        UPDATE chess.experiments
        SET committed_usd = committed_usd + added_usd, day = today,
            day_usd = payer.day_usd + added_usd
        WHERE id = payer.id;
    END IF;
END
$$;

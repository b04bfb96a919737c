-- Experiments, their games, and everything that was thought, paid and learned in them.

CREATE SCHEMA IF NOT EXISTS chess;

CREATE TABLE chess.experiments (
    id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name          text NOT NULL UNIQUE,
    kind          text NOT NULL DEFAULT 'tournament',  -- or study, match, imported, arena, uci
    spec          jsonb NOT NULL,  -- the checked experiment file, defaults filled in
    total_usd     numeric,
    -- What counts against total_usd: each call's cost, or its reservation while that is unknown.
    committed_usd numeric NOT NULL DEFAULT 0,
    pause_reason  text,
    created_at    timestamptz NOT NULL DEFAULT now()
);

-- Each experiment file, code version and engine that an experiment has been run with.
CREATE TABLE chess.versions (
    experiment_id integer NOT NULL REFERENCES chess.experiments ON DELETE CASCADE,
    what          text NOT NULL CHECK (what IN ('file', 'code', 'engine')),
    value         text NOT NULL,
    first_used_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX versions_once ON chess.versions (experiment_id, what, md5(value));

-- A sequential match. Only its first open_pairs pairs may be played before its next look.
CREATE TABLE chess.matches (
    experiment_id integer PRIMARY KEY REFERENCES chess.experiments ON DELETE CASCADE,
    open_pairs    integer NOT NULL DEFAULT 0,
    -- Of the file's first agent: stronger by elo1, or not stronger than by elo0.
    verdict       text CHECK (verdict IN ('stronger', 'not_stronger', 'undecided')),
    record        jsonb  -- plylab.core.generations.GateRecord, at the last look
);

CREATE TABLE chess.slices (
    id   integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE
);

CREATE TABLE chess.agents (
    id            integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    experiment_id integer NOT NULL REFERENCES chess.experiments ON DELETE CASCADE,
    name          text NOT NULL,
    player        text NOT NULL,  -- as in the experiment file; also human
    model         text,           -- provider/id; null for a player without a model
    simulated     boolean NOT NULL DEFAULT false,
    spec          jsonb NOT NULL DEFAULT '{}',
    arm           jsonb,  -- plylab.core.study.Arm; null outside a study
    slice_id      integer REFERENCES chess.slices,  -- null without memory
    -- The newest lesson that the slice held when this agent was created.
    inherited_to  bigint NOT NULL DEFAULT 0,
    UNIQUE (experiment_id, name)
);

-- An agent's prompts. Number 0 holds the ones it started with. Each later row is one attempt to
-- improve them, which is due once the agent has finished round `after_round`.
CREATE TABLE chess.generations (
    id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    agent_id    integer NOT NULL REFERENCES chess.agents ON DELETE CASCADE,
    number      integer NOT NULL,
    after_round integer NOT NULL,
    parent_id   integer REFERENCES chess.generations ON DELETE CASCADE,
    -- due and gating are still open. no_challenger: nothing got as far as the gate.
    state       text NOT NULL DEFAULT 'due' CHECK (state IN (
        'initial', 'due', 'gating', 'promoted', 'rejected', 'undecided', 'no_challenger'
    )),
    prompts     jsonb,  -- by station: {"instructions", "reply", "version"}
    hash        text,   -- of the prompts
    reasoning   text,   -- the proposer's
    detail      text,   -- the verdict, in a sentence
    screen      jsonb,  -- plylab.core.generations.Screen
    gate        jsonb,  -- plylab.core.generations.GateRecord
    decided_at  timestamptz,
    UNIQUE (agent_id, number)
);

-- The generation whose prompts the agent plays with in a round.
CREATE FUNCTION chess.generation_in(agent integer, round integer) RETURNS integer
LANGUAGE sql STABLE AS $$
    SELECT id FROM chess.generations
    WHERE agent_id = agent AND after_round < round AND state IN ('initial', 'promoted')
    ORDER BY number DESC LIMIT 1
$$;

CREATE TABLE chess.games (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    experiment_id integer NOT NULL REFERENCES chess.experiments ON DELETE CASCADE,
    -- Set for a game between that generation's prompts and its parent's, which has the same agent
    -- on both sides. Such a game is in the budget, and in no standings.
    gate_id       integer REFERENCES chess.generations ON DELETE CASCADE,
    number        integer NOT NULL,  -- place in the experiment's schedule or the gate's, from 1
    round         integer NOT NULL,  -- from 1
    pair          integer,           -- shared by the two games of one opening and pairing
    phase         text NOT NULL DEFAULT 'play',  -- plylab.core.study.Phase
    repeat        integer,           -- of a study's learning runs, from 1
    white_id      integer NOT NULL REFERENCES chess.agents ON DELETE CASCADE,
    black_id      integer NOT NULL REFERENCES chess.agents ON DELETE CASCADE,
    -- The prompts in use, pinned when the game begins. Null for a player that has none.
    white_generation_id integer,
    black_generation_id integer,
    seed          bigint NOT NULL DEFAULT 0,
    start_fen     text NOT NULL,
    opening_moves text[] NOT NULL DEFAULT '{}',  -- UCI, played by the referee
    eco           text,
    opening_name  text,
    status        text NOT NULL DEFAULT 'scheduled'
                  CHECK (status IN ('scheduled', 'active', 'set_aside', 'finished')),
    result        text CHECK (result IN ('1-0', '0-1', '1/2-1/2')),
    termination   text,  -- plylab.core.rules.Termination
    detail        text,  -- why it was forfeited or set aside
    unrated       text,  -- why its result says nothing of strength, if it does not
    -- The one definition of the games that standings and findings rest on.
    counted       boolean NOT NULL GENERATED ALWAYS AS (
                      status = 'finished' AND result IS NOT NULL AND unrated IS NULL
                      AND phase IN ('play', 'test') AND white_id <> black_id
                  ) STORED,
    ply           integer NOT NULL DEFAULT 0,  -- moves stored so far, the opening's included
    fen           text NOT NULL,               -- the position after them
    epoch         integer NOT NULL DEFAULT 0,  -- raised by each worker that takes the game
    unpacked      boolean NOT NULL DEFAULT false,  -- its texts await their transcript
    started_at    timestamptz,
    finished_at   timestamptz,
    UNIQUE NULLS NOT DISTINCT (experiment_id, gate_id, number)
);
CREATE INDEX games_open ON chess.games (experiment_id, number) WHERE status <> 'finished';
CREATE INDEX games_to_pack ON chess.games (id) WHERE unpacked AND status = 'finished';
CREATE INDEX games_gate ON chess.games (gate_id) WHERE gate_id IS NOT NULL;
CREATE INDEX games_white ON chess.games (white_id);
CREATE INDEX games_black ON chess.games (black_id);

CREATE TABLE chess.moves (
    game_id bigint NOT NULL REFERENCES chess.games ON DELETE CASCADE,
    ply     integer NOT NULL,  -- from 1, counted from start_fen
    uci     text NOT NULL,
    san     text NOT NULL,
    fen     text NOT NULL,  -- after the move
    -- opening: given by the schedule; forced: the only legal move; fallback: a random move
    -- played for an agent that ran out of tries; capped: the first legal candidate of an agent that
    -- reached a spending cap; chaos: an illegal move that was forced onto the board, after which
    -- only the rows' FENs can replay the game; proxy: a move that a person made for a model.
    source  text NOT NULL CHECK (
        source IN ('opening', 'player', 'forced', 'fallback', 'capped', 'chaos', 'proxy')
    ),
    PRIMARY KEY (game_id, ply)
);

-- One row each time an agent was asked to move. A forfeit has a turn and no move.
CREATE TABLE chess.turns (
    game_id    bigint NOT NULL REFERENCES chess.games ON DELETE CASCADE,
    ply        integer NOT NULL,
    agent_id   integer NOT NULL,
    elapsed_ms real NOT NULL,
    rejected   smallint NOT NULL,  -- answers that were not a legal move
    loose      boolean NOT NULL,   -- the move was understood, but loosely written
    rationale  text NOT NULL,
    left_book  boolean NOT NULL DEFAULT false,
    stations   jsonb,  -- a list of plylab.core.player.StationRecord; null once in a transcript
    PRIMARY KEY (game_id, ply)
);

-- A worker is alive while it holds the advisory lock on its id and keeps seen_at fresh.
CREATE TABLE chess.workers (
    id      integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    seen_at timestamptz NOT NULL DEFAULT now()
);

-- The stable part of a request, stored once however often it is sent.
CREATE TABLE chess.prompts (
    hash text PRIMARY KEY,
    text text NOT NULL
);

-- The ledger. A row is written before its call is sent.
CREATE TABLE chess.calls (
    id                 bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    experiment_id      integer NOT NULL REFERENCES chess.experiments ON DELETE CASCADE,
    agent_id           integer,
    game_id            bigint,
    generation_id      integer,  -- set for proposing, screening and gate games
    ply                integer,
    station            text NOT NULL,  -- a station, or guarded, debrief, probe, propose
    model              text NOT NULL,
    key                text,  -- of the whole request; an answered call with this key is reused
    worker_id          integer NOT NULL,
    -- pending: in flight; unknown: sent, and its outcome never learned.
    state              text NOT NULL DEFAULT 'pending'
                       CHECK (state IN ('pending', 'answered', 'failed', 'unknown')),
    prompt_hash        text NOT NULL,
    -- The part after the prompt. Null, with reply and thinking, once they are in a transcript.
    request            text,
    max_tokens         integer NOT NULL,
    reply              text,
    thinking           text,
    stop               text,  -- end, cut_off, refusal
    error              text,
    input_tokens       integer,  -- without the cached ones
    cache_read_tokens  integer,
    cache_write_tokens integer,
    output_tokens      integer,
    reserved_usd       numeric,  -- null for a model without a price
    cost_usd           numeric,  -- null while unknown, when reserved_usd counts in its place
    notional           boolean NOT NULL,  -- on a subscription: counted, but not billed
    elapsed_ms         real,
    sent_at            timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX calls_ply ON chess.calls (game_id, ply);
CREATE INDEX calls_agent ON chess.calls (experiment_id, agent_id);
CREATE INDEX calls_generation ON chess.calls (generation_id) WHERE generation_id IS NOT NULL;
CREATE INDEX calls_pending ON chess.calls (experiment_id) WHERE state = 'pending';

-- A finished game's texts: plylab.store.transcripts.Transcript, as JSON under Zstandard.
CREATE TABLE chess.transcripts (
    game_id bigint PRIMARY KEY REFERENCES chess.games ON DELETE CASCADE,
    packed  bytea NOT NULL
);
ALTER TABLE chess.transcripts ALTER packed SET STORAGE EXTERNAL;

-- A row that is packed leaves a dead one many times its size, which should be reused soon.
ALTER TABLE chess.calls SET (autovacuum_vacuum_scale_factor = 0.01);
ALTER TABLE chess.turns SET (autovacuum_vacuum_scale_factor = 0.01);

-- The lessons that an agent owes for a game. Its later rounds wait until they are written.
CREATE TABLE chess.debriefs (
    game_id  bigint NOT NULL REFERENCES chess.games ON DELETE CASCADE,
    agent_id integer NOT NULL REFERENCES chess.agents ON DELETE CASCADE,
    done     boolean NOT NULL DEFAULT false,
    PRIMARY KEY (game_id, agent_id)
);
CREATE INDEX debriefs_owed ON chess.debriefs (agent_id) WHERE NOT done;

-- The log behind the live stream. `kind` is also the NOTIFY channel, whose payload is the id.
CREATE SEQUENCE chess.event_ids;
CREATE TABLE chess.events (
    id            bigint PRIMARY KEY,
    kind          text NOT NULL,
    experiment_id integer NOT NULL,
    game_id       bigint,
    data          jsonb NOT NULL,
    at            timestamptz NOT NULL DEFAULT now()
);

-- Ids are drawn under a lock that is held to commit, so they become visible in order and a
-- reader that asks for `id > cursor` misses nothing. Insert events last in a transaction.
CREATE FUNCTION chess.announce() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('plylab'), hashtext('events'));
    NEW.id := nextval('chess.event_ids');
    PERFORM pg_notify(NEW.kind, NEW.id::text);
    RETURN NEW;
END
$$;
CREATE TRIGGER announce BEFORE INSERT ON chess.events
    FOR EACH ROW EXECUTE FUNCTION chess.announce();


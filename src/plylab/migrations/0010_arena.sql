-- Games that visitors start. Each is a row of chess.games with the phase 'arena', in an experiment
-- of the kind 'arena', so it is counted in no findings and owes no debrief.

CREATE TABLE chess.arena_games (
    game_id     bigint PRIMARY KEY REFERENCES chess.games ON DELETE CASCADE,
    secret_hash text NOT NULL,
    options     jsonb NOT NULL,  -- plylab.core.arena.GameOptions
    -- While the worker waits for the person: when the game is lost on time, or abandoned.
    deadline    timestamptz,
    -- Why the model to move is out of tries, while the person chooses what happens next.
    stuck       text,
    -- Once the day's budget is spent: when the game may have a board again.
    resumes_at  timestamptz,
    created_at  timestamptz NOT NULL DEFAULT now()
);

-- What the person has sent. A ply takes one move, which may come before the worker asks for it.
CREATE TABLE chess.arena_inputs (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    game_id bigint NOT NULL REFERENCES chess.games ON DELETE CASCADE,
    ply     integer NOT NULL,
    kind    text NOT NULL CHECK (kind IN ('move', 'ask_again', 'move_for', 'claim')),
    uci     text
);
CREATE INDEX arena_inputs_ply ON chess.arena_inputs (game_id, ply);
CREATE UNIQUE INDEX arena_inputs_once ON chess.arena_inputs (game_id, ply) WHERE kind <> 'ask_again';

-- Table talk. `engine_informed` marks words from a player that was shown evaluations.
CREATE TABLE chess.talk (
    game_id         bigint NOT NULL REFERENCES chess.games ON DELETE CASCADE,
    ply             integer NOT NULL,
    remark          text NOT NULL,
    narration       text NOT NULL,
    engine_informed boolean NOT NULL,
    PRIMARY KEY (game_id, ply)
);

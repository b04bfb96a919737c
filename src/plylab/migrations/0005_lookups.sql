-- What the tools look up: Lichess's answers and its pace, and where agents left the book.

CREATE TABLE chess.lichess_answers (
    service    text NOT NULL,  -- explorer, cloud_eval or tablebase
    key        text NOT NULL,  -- a hash of the server's address, then the position
    answer     jsonb,          -- checked moves and numbers; null when Lichess had nothing
    expires_at timestamptz,    -- set for a null answer only
    PRIMARY KEY (service, key)
);

-- One row, which a worker leases for each request. A dead worker's lease runs out by itself.
CREATE TABLE chess.lichess_lease (
    only_row      boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    number        bigint NOT NULL DEFAULT 0,  -- of the latest lease
    free_at       timestamptz NOT NULL DEFAULT now(),
    resting_until timestamptz NOT NULL DEFAULT now()  -- after a 429
);
INSERT INTO chess.lichess_lease DEFAULT VALUES;

CREATE INDEX turns_left_book ON chess.turns (game_id) INCLUDE (ply, agent_id) WHERE left_book;
CREATE VIEW chess.book_exits AS SELECT game_id, ply, agent_id FROM chess.turns WHERE left_book;

-- What has been delivered to Langfuse.

ALTER TABLE chess.turns
    ADD stored_at timestamptz NOT NULL DEFAULT now(),
    ADD traced    boolean NOT NULL DEFAULT false;
CREATE INDEX turns_untraced ON chess.turns (game_id, ply) WHERE NOT traced;

-- The state in which it was delivered. A call given up as unknown may yet be answered.
ALTER TABLE chess.calls ADD traced_as text NOT NULL DEFAULT 'pending';
CREATE INDEX calls_untraced ON chess.calls (game_id, id) WHERE traced_as <> state;

-- One row, which a worker leases for each batch. A dead worker's lease runs out by itself.
CREATE TABLE chess.tracing (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Part of every trace's id, so that many databases can share a Langfuse project.
    origin   text NOT NULL DEFAULT left(md5(gen_random_uuid()::text), 12),
    holder   integer,
    free_at  timestamptz NOT NULL DEFAULT now()
);
INSERT INTO chess.tracing DEFAULT VALUES;

-- Who answered each call, and stopping one model's games while the others go on.

ALTER TABLE chess.calls
    -- The server's own word for how the reply ended. Null for a reply stored before it was checked.
    ADD finish       text,
    ADD answered_by  text,  -- the model that the reply names
    ADD host         text,
    ADD reply_format text;  -- plylab.llm.providers.formats.ReplyFormat; null without a schema
CREATE INDEX calls_refused ON chess.calls (experiment_id, agent_id) WHERE stop = 'refusal';

-- Each value that an experiment has seen of one of its models: plylab.llm.identity.Fact.
CREATE TABLE chess.model_facts (
    experiment_id integer NOT NULL REFERENCES chess.experiments ON DELETE CASCADE,
    model         text NOT NULL,
    fact          text NOT NULL CHECK (fact IN ('answered_by', 'stranger', 'host', 'reply_format')),
    value         text NOT NULL,
    first_seen_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (experiment_id, model, fact, value)
);

-- While an agent has a hold_reason, none of its work is begun. A probe of its model lifts the
-- hold. It is due at probe_at, which is null while a person is needed.
ALTER TABLE chess.agents
    ADD hold_reason text,
    ADD probe_at    timestamptz,
    ADD holds       integer NOT NULL DEFAULT 0;  -- outages in quick succession; each doubles the wait

-- Set once the side to move has run out of tries before it ever made a legal move. True while the
-- game waits to see whether that is chess or a fault in the set-up.
ALTER TABLE chess.games ADD forfeit_waits boolean;
CREATE INDEX games_forfeit_waits ON chess.games (experiment_id) WHERE forfeit_waits IS NOT NULL;

CREATE FUNCTION chess.to_move(game chess.games) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE split_part(game.fen, ' ', 2) WHEN 'w' THEN game.white_id ELSE game.black_id END
$$;

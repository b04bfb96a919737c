-- When a worker first had a webhook. Notices from a day before then are owed to it, however long
-- it takes until a worker can deliver them.
CREATE TABLE chess.webhook (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    since    timestamptz NOT NULL DEFAULT now()
);

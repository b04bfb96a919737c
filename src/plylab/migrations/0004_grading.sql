-- What the engine made of positions, moves and games.

-- The cache of searches. Emptying it loses nothing but time.
CREATE TABLE chess.evaluations (
    engine   text COLLATE "C" NOT NULL,  -- its name and version
    search   text COLLATE "C" NOT NULL,  -- depth, threads and hash
    question text COLLATE "C" NOT NULL,  -- a FEN, then the moves to rank, if any
    lines    jsonb NOT NULL,             -- [cp, mate, "uci uci ..."] for each, best first
    PRIMARY KEY (question, engine, search)
);

-- One row for each graded move. The deep pass replaces the quick pass's rows.
CREATE TABLE chess.grades (
    game_id         bigint NOT NULL REFERENCES chess.games ON DELETE CASCADE,
    ply             integer NOT NULL,
    engine          text NOT NULL,
    depth           smallint NOT NULL,
    -- After the move, in White's view. Checkmate is mate 0, with cp 1000 or -1000.
    cp              integer,
    mate            smallint,
    best_line       text[] NOT NULL,  -- UCI, from the position before the move
    refutation      text[] NOT NULL,  -- UCI, from the position after it
    win_before      double precision NOT NULL,  -- the mover's, 0 to 1
    win_after       double precision NOT NULL,
    loss            double precision NOT NULL,  -- of win probability
    loss_cp         smallint NOT NULL,
    accuracy        double precision NOT NULL,  -- 0 to 100
    move_class      text NOT NULL
                    CHECK (move_class IN ('best', 'good', 'inaccuracy', 'mistake', 'blunder')),
    candidates_loss double precision,  -- with reflect_loss, the parts of a pipeline's loss
    reflect_loss    double precision,
    PRIMARY KEY (game_id, ply)
);

-- A game has a row here once its deep pass is done.
CREATE TABLE chess.graded_games (
    game_id        bigint PRIMARY KEY REFERENCES chess.games ON DELETE CASCADE,
    engine         text NOT NULL,
    depth          smallint NOT NULL,
    search         text NOT NULL,
    critical_plies integer[] NOT NULL,
    problem        text  -- why the game has no grades
);

-- Over one side's own moves, so without the referee's opening. A side that made none has no row.
CREATE TABLE chess.graded_sides (
    game_id         bigint NOT NULL REFERENCES chess.graded_games ON DELETE CASCADE,
    color           text NOT NULL CHECK (color IN ('white', 'black')),
    moves           integer NOT NULL,
    accuracy        double precision NOT NULL,
    average_loss_cp double precision NOT NULL,
    best            integer NOT NULL,
    good            integer NOT NULL,
    inaccuracies    integer NOT NULL,
    mistakes        integer NOT NULL,
    blunders        integer NOT NULL,
    split_moves     integer NOT NULL,  -- those whose loss is split; the next two are their means
    candidates_loss double precision,
    reflect_loss    double precision,
    PRIMARY KEY (game_id, color)
);

-- Who is grading what, or probing an experiment's models: see plylab.store.leases.
CREATE TABLE chess.leases (
    work   text PRIMARY KEY,
    holder uuid NOT NULL,
    until  timestamptz NOT NULL
);

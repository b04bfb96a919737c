-- The turns to ask Lichess and to send traces are rows of chess.leases.

-- The nil holder stands for a rest that Lichess asked for.
INSERT INTO chess.leases
SELECT 'lichess', '00000000-0000-0000-0000-000000000000', resting_until
FROM chess.lichess_lease WHERE resting_until > now();
DROP TABLE chess.lichess_lease;
ALTER TABLE chess.tracing DROP holder, DROP free_at;

-- Stored experiments keep the design that they were created with, so it is written down.

UPDATE chess.experiments SET spec = '{"shared_openings": true}' || spec WHERE spec ? 'pairs';
UPDATE chess.experiments
SET spec = jsonb_set(spec, '{study}', '{"training": "apart", "split_pairs": false}' || (spec -> 'study'))
WHERE spec ? 'study';

-- True once an arm has been given the lessons and prompts that others trained for it.
ALTER TABLE chess.agents ADD handed_over boolean NOT NULL DEFAULT false;

"""Games that were played elsewhere, read from PGN into an experiment."""

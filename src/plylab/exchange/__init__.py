"""PGN, archives and tables, in and out."""

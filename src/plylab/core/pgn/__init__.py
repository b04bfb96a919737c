"""Reading PGN, FEN and EPD."""

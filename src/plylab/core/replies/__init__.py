"""What the readers of moves, candidates and notes share in taking a reply apart."""

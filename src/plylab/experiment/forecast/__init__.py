"""What an experiment will cost and what it can show, worked out before anything is spent."""

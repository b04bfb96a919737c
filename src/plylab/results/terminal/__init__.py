"""Results laid out for an 80-column terminal."""

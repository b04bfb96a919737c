"""One game, as a page and as JSON."""

"""The arena: games that visitors start, on the same worker, referee and store as tournaments."""

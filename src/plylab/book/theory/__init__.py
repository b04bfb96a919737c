"""Notes on opening positions, and the files they are read from."""

"""An agent as an engine, for software that speaks the Universal Chess Interface."""

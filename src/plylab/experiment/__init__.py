"""An experiment before it is played: its file, its design and its forecast."""

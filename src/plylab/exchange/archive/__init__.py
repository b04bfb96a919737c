"""All of an experiment as one file, and back."""

"""A document, or one of its tables or figures, in each format."""

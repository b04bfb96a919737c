"""Findings laid out as one document, and that document in each format."""

"""Rows on their way in from files and out to them."""

"""Lessons, generations of prompts, grades and theory."""

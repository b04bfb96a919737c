"""The coach's page and routes."""

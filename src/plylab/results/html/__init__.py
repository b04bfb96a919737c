"""The report as one page to publish."""

"""The arena's page and routes, through which visitors start and play games."""

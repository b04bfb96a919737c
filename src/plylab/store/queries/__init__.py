"""What reports, pages, forecasts and replays read."""

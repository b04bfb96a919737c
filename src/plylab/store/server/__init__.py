"""The server itself: finding, starting, migrating and backing it up, and connections to it."""

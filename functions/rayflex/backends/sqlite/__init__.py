"""The embedded store and queue: one SQLite file."""

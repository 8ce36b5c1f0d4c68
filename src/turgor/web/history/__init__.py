"""The page's record of readings, in SQLite."""

"""Upgrading a history of schema version 2."""

import sqlite3

_CHANGES = (
    "ALTER TABLE models ADD other_line TEXT",
    "ALTER TABLE readings ADD watered INTEGER NOT NULL DEFAULT 0",
    # Version 1 had no such table.
    "CREATE TABLE IF NOT EXISTS sends (key TEXT PRIMARY KEY) WITHOUT ROWID",
    "ALTER TABLE sends ADD undone INTEGER NOT NULL DEFAULT 0",
)


def upgrade(database: sqlite3.Connection) -> None:
    for statement in _CHANGES:
        database.execute(statement)

"""Histories of schema version 1: upgrading the file, and placing the models that it left without a family."""

import sqlite3
from itertools import groupby

from pydantic import TypeAdapter

from turgor.core.target import Target
from turgor.design.names import name_key
from turgor.model.decisions.policy import training_size
from turgor.model.manifest import Manifest
from turgor.web.history.records import StoredModel

_CHANGES = (
    "ALTER TABLE models ADD family TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE models ADD data_sha256 TEXT",
    "ALTER TABLE models ADD ready_made TEXT",
    "ALTER TABLE models ADD learnt_from TEXT",
    "ALTER TABLE models ADD comparison TEXT",
    "ALTER TABLE models ADD replaced_by TEXT",
    "ALTER TABLE readings ADD day TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE readings ADD send TEXT",
    "ALTER TABLE readings ADD file INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE readings ADD in_training INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE readings ADD distance REAL",
    "ALTER TABLE readings ADD send_drift TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE readings ADD day_drift TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE readings ADD circumstances TEXT NOT NULL DEFAULT '{}'",
    "DROP INDEX readings_of_plant",
    "UPDATE models SET family = id",
    "UPDATE readings SET plant_key = name_key(plant), day = substr(taken, 1, 10)",
)


def upgrade(database: sqlite3.Connection) -> None:
    database.create_function("name_key", 1, name_key)
    for statement in _CHANGES:
        database.execute(statement)
    rows = database.execute("SELECT id, model, name FROM readings ORDER BY id").fetchall()
    for _, rows_of_file in groupby(rows, _file_of):
        ids = [row[0] for row in rows_of_file]
        database.execute("UPDATE readings SET file = ? WHERE id BETWEEN ? AND ?", [ids[0], ids[0], ids[-1]])
    for key, target in database.execute("SELECT id, json_extract(rule, '$.target') FROM models").fetchall():
        # Version 1 drew a line through `low` and `high` even where they were amounts of water.
        if TypeAdapter(Target).validate_json(target).direction_unknown:
            database.execute("UPDATE models SET rule = json_set(rule, '$.line', NULL) WHERE id = ?", [key])


def _file_of(row: tuple[int, str, str]) -> tuple[str, str | int]:
    """A table's rows were named file:row, and have consecutive ids. Any other reading is a file by itself."""
    number, model, name = row
    table, colon, _ = name.partition(":")
    return model, table if colon else number


def may_join_a_family(stored: StoredModel) -> bool:
    """Version 1 kept no families, so an adapted model that it left without a line may still find its own."""
    return stored.data_sha256 is None and stored.policy.threshold is None


def had_training_data_of(stored: StoredModel, model: Manifest) -> bool:
    """For a model that version 1 stored. It kept no digest of the data, but only its size, within the scope."""
    return stored.data_sha256 is None and training_size(model) in stored.scope

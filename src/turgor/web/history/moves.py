"""Giving stored readings to another plant or day."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import Any

from turgor.design.names import name_key
from turgor.web.history.derived import earlier_copy, renew_after
from turgor.web.history.plant_names import longer_names
from turgor.web.history.records import StoredReading
from turgor.web.history.rows import select_models, select_readings
from turgor.web.history.watered import watered_plant_keys

_UNMARK_IF_GONE = "DELETE FROM watered_plants WHERE key = ? AND key NOT IN (SELECT plant_key FROM readings)"


def tell_namesakes_apart(database: Connection, send: str, new: Sequence[StoredReading]) -> list[StoredReading]:
    """Returns the readings whose names it changed, as they were and as they are."""
    names = longer_names(database, new)
    readings = select_readings(database, "id IN (SELECT value FROM json_each(?))", json.dumps(list(names)))
    renamed = [replace(reading, plant=names[reading.id]) for reading in readings]
    _store_moves(database, readings, renamed)

    # A mark was given to the plant that was known by that name, and not to its new namesake.
    marked_keys = watered_plant_keys(database)
    (first_new_id,) = database.execute("SELECT min(id) FROM readings WHERE send = ?", [send]).fetchone()
    for old, now in zip(readings, renamed, strict=True):
        if old.id < first_new_id and name_key(old.plant) in marked_keys:
            database.execute(_UNMARK_IF_GONE, [name_key(old.plant)])
            database.execute("INSERT OR IGNORE INTO watered_plants VALUES (?)", [name_key(now.plant)])
    return readings + renamed


def move_readings(database: Connection, readings: Sequence[StoredReading], changes: Mapping[str, Any]) -> None:
    moved = [replace(reading, **changes) for reading in readings]
    _store_moves(database, readings, moved)
    renew_after(database, [*readings, *moved])


def _store_moves(database: Connection, readings: Sequence[StoredReading], moved: Sequence[StoredReading]) -> None:
    models = select_models(database)
    for old, new in zip(readings, moved, strict=True):
        key = name_key(new.plant)
        copy_of = old.copy_of
        if key != name_key(old.plant) or new.day != old.day:
            (sketch,) = database.execute("SELECT sketch FROM inputs WHERE reading = ?", [new.id]).fetchone()
            copy_of = earlier_copy(database, models[new.model].kind, new, sketch)
        database.execute(
            "UPDATE readings SET plant = ?, plant_key = ?, taken = ?, day = ?, copy_of = ? WHERE id = ?",
            [new.plant, key, new.taken, new.day, copy_of, new.id],
        )

"""Giving stored readings to another plant or day."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from sqlite3 import Connection
from typing import Any

from turgor.design.names import name_key
from turgor.web.history.derived import earlier_copy, renew_after
from turgor.web.history.records import StoredReading
from turgor.web.history.rows import select_models


def move_readings(database: Connection, readings: Sequence[StoredReading], changes: Mapping[str, Any]) -> None:
    moved = [replace(reading, **changes) for reading in readings]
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
    renew_after(database, [*readings, *moved])

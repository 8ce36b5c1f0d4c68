"""What the history works out from its readings and keeps up to date: copies, each day's drift, and standings."""

import json
from collections.abc import Collection, Iterable, Sequence
from sqlite3 import Connection

import numpy as np
from pydantic import TypeAdapter

from turgor.core.modality import Kind
from turgor.design.names import name_key
from turgor.kinds import modality_of
from turgor.model.decisions.decision import MIN_USABLE_SHARE
from turgor.model.drift import Drift
from turgor.web.formats import FORMATS
from turgor.web.history.courses import Courses, courses
from turgor.web.history.records import StoredReading
from turgor.web.history.references import compared, plants_compared_with
from turgor.web.history.rows import select_models, select_readings
from turgor.web.history.standing import Standing, standing
from turgor.web.history.watered import renew_references, watered_plant_keys

MAX_ID = 2**63 - 1
_COMPARED_VIEWS = 12
standing_adapter = TypeAdapter(Standing)


def plant_keys(readings: Iterable[StoredReading]) -> set[str]:
    names = {reading.plant for reading in readings}
    return {name_key(name) for name in names}


def select_courses(database: Connection, keys: Collection[str] | None, last_id: int = MAX_ID) -> Courses:
    """Of the plants with these keys, or of all, from the readings up to an id."""
    if keys is None:
        readings = select_readings(database, "id <= ?", last_id)
    else:
        # The + keeps SQLite from searching by id, which would go through every plant's readings.
        where = "plant_key IN (SELECT value FROM json_each(?)) AND +id <= ?"
        readings = select_readings(database, where, json.dumps(list(keys)), last_id)
    models = select_models(database).values()
    return courses(models, compared(database, models, readings), watered_plant_keys(database))


def renew_standings(database: Connection, keys: Collection[str] | None = None) -> Courses:
    """Store the standings of the plants with these keys, or of all, and return their courses."""
    found = select_courses(database, keys)
    database.executemany("DELETE FROM plants WHERE key = ?", [[key] for key in keys or ()])
    for name, course in found.items():
        plant = standing(name, course)
        as_json = standing_adapter.dump_json(plant).decode()
        row = name_key(name), plant.read_on, plant.result.decision, plant.result.urgency, as_json
        database.execute("INSERT OR REPLACE INTO plants VALUES (?, ?, ?, ?, ?)", row)
    return found


def outdated_standings(database: Connection) -> list[str]:
    """The keys of those that an earlier turgor stored, which knew neither `doubt` nor all of today's doubts."""
    rows = database.execute("SELECT key FROM plants WHERE json_type(standing, '$.result.doubt') IS NULL")
    return [key for (key,) in rows]


def renew_after(database: Connection, changed: Sequence[StoredReading]) -> Courses:
    """Judge the drift of these readings' days again, and renew every plant that they or that drift concern."""
    keys = plant_keys(changed) | renew_references(database)
    keys |= plants_compared_with(database, select_models(database).values(), changed)
    for model, day in {(reading.model, reading.day) for reading in changed}:
        keys.update(_renew_drift(database, model, day))
    return renew_standings(database, keys)


def _renew_drift(database: Connection, model: str, day: str) -> list[str]:
    """The keys of the plants whose readings it changed. Only the files that are mostly usable are judged."""
    of_day = "model = :model AND day = :day"
    sound_files = f"SELECT file FROM readings WHERE {of_day} GROUP BY file HAVING avg(status = 'ok') >= :share"
    values = {"model": model, "day": day, "share": MIN_USABLE_SHARE}
    distances = database.execute(f"SELECT distance FROM readings WHERE {of_day} AND file IN ({sound_files})", values)
    values["reason"] = Drift.of(np.array(distances.fetchall(), float).ravel()).reason
    # The reason counts the day's inputs. One that was given stays, or each reading would renew all plants.
    differs = f"{of_day} AND (day_drift = '') != (:reason = '')"
    keys = [key for (key,) in database.execute(f"SELECT plant_key FROM readings WHERE {differs}", values)]
    database.execute(f"UPDATE readings SET day_drift = :reason WHERE {differs}", values)
    return keys


def earlier_copy(database: Connection, kind: Kind, reading: StoredReading, sketch: bytes) -> int | None:
    """The id of the first reading of that plant and day that shows the same view."""
    if reading.status != "ok":
        return None
    earlier = database.execute(
        "SELECT coalesce(copy_of, id) AS first, sketch, min(id) FROM readings INDEXED BY readings_of_plant "
        "JOIN inputs ON reading = id WHERE plant_key = ? AND day = ? AND model = ? AND status = 'ok' "
        "GROUP BY first ORDER BY first DESC LIMIT ?",
        [name_key(reading.plant), reading.day, reading.model, _COMPARED_VIEWS],
    ).fetchall()
    if not earlier:
        return None
    ids, sketches, _ = zip(*earlier, strict=True)
    *earlier_views, own_view = modality_of(kind).views(FORMATS[kind].unpack_sketches([*sketches, sketch]))
    return ids[earlier_views.index(own_view)] if own_view in earlier_views else None

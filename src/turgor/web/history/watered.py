"""The readings and plants that the grower has marked as well watered, and which of them are a day's reference."""

import json
from collections import defaultdict
from collections.abc import Collection
from datetime import date
from sqlite3 import Connection

from turgor.model.reference.reference import Kind, Reference
from turgor.web.history.kinds import kinds_by_id
from turgor.web.history.records import StoredModel, StoredReading
from turgor.web.history.rows import select_models, select_readings, upsert_model

# To a Comparer, the marks are a treatment column with one control in it.
MARK_COLUMN, MARK = "marked on the page", "watered"
_REFERENCE_LASTS_DAYS = 7
# The + keeps SQLite to the few marked readings, where it would otherwise go through all of a model's.
_MARKED = """
    id IN (SELECT id FROM readings WHERE watered UNION SELECT id FROM readings WHERE plant_key IN watered_plants)
    AND +model = ? AND status IN ('ok', 'uncalibrated')
"""


def takes_marks(model: StoredModel) -> bool:
    """Whether it is ready-made, and was started with no reference."""
    reference = model.policy.reference
    return reference is not None and (reference.source == "none" or uses_marks(model))


def uses_marks(model: StoredModel) -> bool:
    reference = model.policy.reference
    return reference is not None and reference.treatment == MARK_COLUMN


def reference_by_marks(database: Connection, model: StoredModel) -> Reference | None:
    """Marks are a model's reference from its first marked reading on."""
    reference = model.policy.reference
    if reference is None or not takes_marks(model):
        return reference
    if database.execute(f"SELECT 1 FROM readings WHERE {_MARKED}", [model.id]).fetchone():
        return Reference(reference.model, "control", control=MARK, treatment=MARK_COLUMN)
    return Reference(reference.model)


def renew_references(database: Connection) -> set[str]:
    """Give each model the reference that the marks now make. Returns the keys of the plants that this concerns."""
    keys: set[str] = set()
    for model in select_models(database).values():
        reference = reference_by_marks(database, model)
        if reference != model.policy.reference:
            upsert_model(database, model.with_reference(reference))
            rows = database.execute("SELECT DISTINCT plant_key FROM readings WHERE model = ?", [model.id])
            keys.update(key for (key,) in rows)
    return keys


def watered_plant_keys(database: Connection) -> set[str]:
    return {key for (key,) in database.execute("SELECT key FROM watered_plants")}


def marked_references(
    database: Connection, model_id: str, days: Collection[str]
) -> dict[tuple[str, Kind], list[StoredReading]]:
    """For each day and kind of plant, its usable marked readings, or else the latest from the week before."""
    weeks = {day: _week_from(day, step=-1) for day in days}
    candidate_days = {each for week in weeks.values() for each in week}
    where = f"{_MARKED} AND day IN (SELECT value FROM json_each(?))"
    marked = select_readings(database, where, model_id, json.dumps(list(candidate_days)))
    kinds = kinds_by_id(database, marked)
    by_day_and_kind: dict[str, dict[Kind, list[StoredReading]]] = defaultdict(lambda: defaultdict(list))
    for reading in marked:
        by_day_and_kind[reading.day][kinds[reading.id]].append(reading)

    references: dict[tuple[str, Kind], list[StoredReading]] = {}
    for day, week in weeks.items():
        for earlier_day in week:
            for kind, readings in by_day_and_kind[earlier_day].items():
                references.setdefault((day, kind), readings)
    return references


def days_served_by(day: str) -> list[str]:
    """Those for which a marked reading of this day may be the reference."""
    return _week_from(day, step=1)


def _week_from(day: str, step: int) -> list[str]:
    """The day itself comes first. One that is no date has no others around it."""
    if day.count("-") != 2:
        return [day]
    first = date.fromisoformat(day).toordinal()
    ordinals = [first + step * days for days in range(_REFERENCE_LASTS_DAYS + 1)]
    return [str(date.fromordinal(each)) for each in ordinals if 1 <= each <= date.max.toordinal()]

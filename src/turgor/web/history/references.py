"""Stored readings against their model's reference. They keep their own scores, since the reference may change."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from sqlite3 import Connection

import numpy as np
import pandas as pd

from turgor.design.days import MIDNIGHT_1970
from turgor.design.names import name_key
from turgor.model.assessment import Assessment
from turgor.model.reference.compare import Comparer, Setting
from turgor.model.reference.reference import Kind, Reference
from turgor.web.history.kinds import kinds_by_id, taking_kind_from
from turgor.web.history.records import StoredModel, StoredReading
from turgor.web.history.rows import select_readings
from turgor.web.history.watered import (
    MARK,
    MARK_COLUMN,
    days_served_by,
    marked_references,
    uses_marks,
    watered_plant_keys,
)


def compared(
    database: Connection, models: Iterable[StoredModel], readings: Sequence[StoredReading]
) -> list[StoredReading]:
    """The same readings, with `from_reference` and scores that follow it where their model has a reference."""
    changed: dict[int, StoredReading] = {}
    for model in models:
        own = [reading for reading in readings if reading.model == model.id]
        reference = model.policy.reference
        if not own or reference is None or not model.policy.has_reference:
            continue
        if uses_marks(model):
            changed |= _compare_with_marked(database, reference, own)
        else:
            with_context = _with_context(database, reference, own)
            changed |= _compare(reference, with_context, _setting(with_context, kinds_by_id(database, with_context)))
    return [changed.get(reading.id, reading) for reading in readings]


def plants_compared_with(
    database: Connection, models: Iterable[StoredModel], readings: Sequence[StoredReading]
) -> set[str]:
    """The keys of the plants for which any of these readings may be a control."""
    watered_plants = watered_plant_keys(database)
    keys = set()
    for model in models:
        if not model.policy.reference or model.policy.reference.source != "control":
            continue
        own = [reading for reading in readings if reading.model == model.id]
        own += taking_kind_from(database, own)
        if uses_marks(model):
            marked_days = {each.day for each in own if each.watered or name_key(each.plant) in watered_plants}
            days = {day for marked_day in marked_days for day in days_served_by(marked_day)}
        else:
            days = {reading.day for reading in own}
        keys |= {name_key(reading.plant) for reading in _select_in(database, model.id, "day", days)}
    return keys


def _compare_with_marked(
    database: Connection, reference: Reference, own: list[StoredReading]
) -> dict[int, StoredReading]:
    """The marked readings are the controls, and each other reading is taken to be of their day."""
    references = marked_references(database, own[0].model, {reading.day for reading in own})
    marked = {each.id: each for controls in references.values() for each in controls}
    readings = list((marked | {reading.id: reading for reading in own}).values())
    kinds = kinds_by_id(database, readings)
    days = []
    for reading in readings:
        controls = references.get((reading.day, kinds[reading.id]))
        days.append(controls[0].day if controls else reading.day)
    marks = [MARK if reading.id in marked else "" for reading in readings]
    setting = _setting(readings, kinds)
    setting = replace(setting, days=days, columns=setting.columns.assign(**{MARK_COLUMN: marks}))
    return _compare(reference, readings, setting)


def _with_context(database: Connection, reference: Reference, own: list[StoredReading]) -> list[StoredReading]:
    """With the other readings that their comparison rests on."""
    if reference.source == "control":
        return _select_in(database, own[0].model, "day", {reading.day for reading in own})
    if reference.source == "self":
        return _select_in(database, own[0].model, "plant_key", {name_key(reading.plant) for reading in own})
    return own


def _select_in(database: Connection, model_id: str, column: str, values: Collection[str]) -> list[StoredReading]:
    where = f"model = ? AND {column} IN (SELECT value FROM json_each(?))"
    return select_readings(database, where, model_id, json.dumps(list(values)))


def _setting(readings: Sequence[StoredReading], kinds: Mapping[int, Kind]) -> Setting:
    # Of several columns with one role, the first is used.
    roles = dict.fromkeys((role for kind in kinds.values() for role, _ in kind), "")
    rows = [roles | each.circumstances | dict(kinds[each.id]) | {"plant": each.plant} for each in readings]
    columns = pd.DataFrame(rows, dtype="str")
    since_1970 = [datetime.fromisoformat(reading.taken) - MIDNIGHT_1970 for reading in readings]
    return Setting(
        plants=[name_key(reading.plant) for reading in readings],
        days=[reading.day for reading in readings],
        times=np.array([time / timedelta(days=1) for time in since_1970]),
        columns=columns.fillna(""),
    )


def _compare(reference: Reference, readings: Sequence[StoredReading], setting: Setting) -> dict[int, StoredReading]:
    if not readings:
        return {}
    count = len(readings)
    assessment = Assessment(
        scores=np.array([reading.scores for reading in readings]),
        status=np.array([reading.status for reading in readings], dtype=object),
        reasons=np.array([reading.reason for reading in readings], dtype=object),
        distances=np.zeros(count),
        in_training=np.zeros(count, bool),
        from_reference=np.empty((count, 0)),
    )
    comparer = Comparer(reference)
    found = comparer.compare(assessment, setting)
    label_percents = _label_percents(comparer, readings, setting)
    changed = {}
    for row, reading in enumerate(readings):
        changed[reading.id] = replace(
            reading,
            scores=found.scores[row].tolist(),
            status=found.status[row],
            reason=found.reasons[row],
            from_reference=found.from_reference[row].tolist(),
            label_percent=label_percents.get(reading.id),
        )
    return changed


def _label_percents(comparer: Comparer, readings: Sequence[StoredReading], setting: Setting) -> dict[int, float]:
    """By id, each measured leaf water as a percentage of the watered plants that the comparer has been given."""
    if comparer.reference.model != "leaf-water" or not any(reading.label for reading in readings):
        return {}
    water_g_m2 = np.array([float(reading.label or "nan") for reading in readings])
    # With this status, a label is compared with the controls but doesn't become one.
    status = np.full(len(readings), "unfamiliar", dtype=object)
    percents = comparer.changes(water_g_m2, status, setting)[:, 0].tolist()
    return {each.id: percent for each, percent in zip(readings, percents, strict=True) if np.isfinite(percent)}

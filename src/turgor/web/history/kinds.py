"""Each reading's species, genotype and site, which decide the watered plants that it is compared with."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from sqlite3 import Connection

import pandas as pd

from turgor.design.names import name_key
from turgor.model.reference.reference import Kind, kinds_of
from turgor.web.history.records import StoredReading
from turgor.web.history.rows import select_readings

_OF_PLANTS = "+model = ? AND plant_key != '' AND plant_key IN (SELECT value FROM json_each(?))"


def kinds_by_id(database: Connection, readings: Sequence[StoredReading]) -> dict[int, Kind]:
    """Of one model's readings. A file that names no species has its plant's, if the plant's tables name just one."""
    stated = _stated_kinds(readings)
    others = _of_plants(database, readings)
    stated_by_others = _stated_kinds(others)
    names: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for other in others:
        for role, name in stated_by_others[other.id]:
            names[name_key(other.plant)][role].add(name)

    kinds = {}
    for reading in readings:
        of_plant = {role: min(found) for role, found in names[name_key(reading.plant)].items() if len(found) == 1}
        kinds[reading.id] = tuple(sorted((of_plant | dict(stated[reading.id])).items()))
    return kinds


def taking_kind_from(database: Connection, readings: Sequence[StoredReading]) -> list[StoredReading]:
    """The stored readings whose kind may depend on these, which are of one model."""
    stated = _stated_kinds(readings)
    stating = [reading for reading in readings if stated[reading.id]]
    roles = {role for kind in stated.values() for role, _ in kind}
    others = _of_plants(database, stating)
    stated_by_others = _stated_kinds(others)
    return [other for other in others if not roles <= dict(stated_by_others[other.id]).keys()]


def _of_plants(database: Connection, readings: Sequence[StoredReading]) -> list[StoredReading]:
    if not readings:
        return []
    keys = {name_key(name) for name in {reading.plant for reading in readings}}
    return select_readings(database, _OF_PLANTS, readings[0].model, json.dumps(list(keys)))


def _stated_kinds(readings: Collection[StoredReading]) -> dict[int, Kind]:
    """Table by table, since one may say `Species` and the next `species`."""
    with_headings: dict[tuple[str, ...], list[StoredReading]] = defaultdict(list)
    for reading in readings:
        with_headings[tuple(reading.circumstances)].append(reading)
    kinds: dict[int, Kind] = {}
    for alike in with_headings.values():
        columns = pd.DataFrame([reading.circumstances for reading in alike], dtype="str")
        kinds.update(zip((reading.id for reading in alike), kinds_of(columns), strict=True))
    return kinds

"""Plants' names. Where plants are numbered afresh, the name says where, as in `1, block A`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from sqlite3 import Connection

from turgor.core.errors import InputError
from turgor.design.columns import column_called, key_for, role_of
from turgor.design.names import name_key
from turgor.design.plants import CHANGING
from turgor.web.history.records import StoredReading
from turgor.web.history.rows import select_readings

MAX_NAME_CHARACTERS = 100
# A null, or half of a surrogate pair, which no output could encode.
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def plant_name(typed: str) -> str:
    name = " ".join(typed.split())
    if len(name) > MAX_NAME_CHARACTERS or _NOT_TEXT.search(name):
        raise InputError(f"A plant's name must be text of up to {MAX_NAME_CHARACTERS} characters.")
    return name


def longer_names(database: Connection, new: Sequence[StoredReading]) -> dict[int, str]:
    """By id, for the readings that need one, among those that were just stored and their namesakes.

    All are judged together, so it doesn't matter how the rows were split among uploads.
    """
    columns_of_plant: dict[str, list[str]] = {}
    for reading in new:
        if reading.plant and reading.design_columns:
            key = name_key(reading.plant)
            columns_of_plant[key] = list(dict.fromkeys([*columns_of_plant.get(key, []), *reading.design_columns]))
    numbered_within = {column for reading in new for column in reading.numbered_within}
    names: dict[int, str] = {}
    for key, columns in columns_of_plant.items():
        namesakes = select_readings(database, "plant_key = ?", key)
        names.update(_longer_names(database, namesakes[-1].plant, namesakes, columns, numbered_within))
    return names


def place_of(reading: StoredReading) -> dict[str, str]:
    """Its bench, batch and whatever else a plant may change between days, as keys of headings and cells."""
    columns = [column for column in reading.circumstances if role_of(column) in CHANGING]
    levels = {name_key(column): _level(reading, column) for column in columns}
    return {column: level for column, level in levels.items() if level}


def _level(reading: StoredReading, column: str) -> str:
    """Its block, bench or the like, equal for all spellings, and "" if it has none."""
    return key_for(role_of(column))(_cell(reading, column))


def _longer_names(
    database: Connection, name: str, readings: list[StoredReading], columns: list[str], numbered_within: set[str]
) -> Iterator[tuple[int, str]]:
    """One column is added at a time, so a reading may come again with a still longer name."""
    # A column that is in its namesakes' names comes first, so that a known plant keeps its name.
    needed = [column for column in columns if _begins_a_name(database, f"{name}, {column}")]
    needed += [column for column in columns if _are_several_plants(readings, column, numbered_within)]
    if not needed:
        return
    column = needed[0]
    readings_of_level: dict[str, list[StoredReading]] = defaultdict(list)
    for reading in readings:
        readings_of_level[_level(reading, column)].append(reading)
    other_columns = [other for other in columns if other != column]
    for level, of_level in readings_of_level.items():
        if not level:
            yield from _longer_names(database, name, of_level, other_columns, numbered_within)
            continue
        longer = plant_name(f"{name}, {column} {_cell(of_level[0], column)}")
        yield from ((reading.id, longer) for reading in of_level)
        known = select_readings(database, "plant_key = ?", name_key(longer))
        yield from _longer_names(database, longer, known + of_level, other_columns, numbered_within)


def _are_several_plants(readings: Sequence[StoredReading], column: str, numbered_within: set[str]) -> bool:
    """By the rule of `numbered_afresh`: a pot may change its bench between days, but never its block."""
    may_change = role_of(column) in CHANGING and column not in numbered_within
    levels: dict[str, set[str]] = defaultdict(set)
    for reading in readings:
        levels[reading.day if may_change else ""].add(_level(reading, column))
    return any(len(found - {""}) > 1 for found in levels.values())


def _begins_a_name(database: Connection, start: str) -> bool:
    query = "SELECT 1 FROM plants WHERE key > :start AND key < :start || char(0x10FFFF)"
    return bool(database.execute(query, {"start": name_key(start)}).fetchone())


def _cell(reading: StoredReading, column: str) -> str:
    heading = column_called(reading.circumstances, column)
    return reading.circumstances[heading] if heading else ""

"""Which stored plant a row is of, where plants are numbered afresh. No stored plant is ever renamed for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from sqlite3 import Connection

from turgor.design.names import name_key
from turgor.web.history.places import Cells, differ, level, levels_of, places_in, under_headings
from turgor.web.history.plant_names import plant_name
from turgor.web.history.records import StoredReading
from turgor.web.history.rows import select_readings

RecordedLevels = Callable[[str, tuple[str, ...], str], set[str]]
"""From a stored name, a table's headings and one of them, to the levels that the plant's readings have there."""


@dataclass(frozen=True)
class _StoredName:
    name: str
    places: Cells
    """Those that it adds to the plant's own name: `1, block A` has {"block": "A"}."""


def with_known_names(database: Connection, readings: Sequence[StoredReading]) -> list[StoredReading]:
    """Block A's plant 1 may be stored as `1` or as `1, block A`, whichever of those this table calls it."""
    stored_names = cache(partial(_stored_names, database))

    @cache
    def recorded_levels(name: str, headings: tuple[str, ...], column: str) -> set[str]:
        stored = select_readings(database, "plant_key = ?", name_key(name))
        return set(levels_of([each.circumstances for each in stored], headings, column))

    named = []
    for reading in readings:
        own_name, *places = list(reading.name_cells.values()) or [reading.plant]
        if not reading.plant or not (places or reading.design_columns):
            named.append(reading)
            continue
        cells = reading.circumstances | reading.name_cells
        namesakes = stored_names(own_name)
        name, columns = _full_name(reading, namesakes)
        same = [each for each in namesakes if _is_same_plant(each, cells, columns, recorded_levels)]
        fullest = max(same, key=lambda each: len(each.places), default=None)
        is_stored_as_named = any(not each.places for each in stored_names(name))
        if fullest and (len(fullest.places) > len(columns) or not is_stored_as_named):
            name = fullest.name
        named.append(replace(reading, plant=name))
    return named


def _full_name(reading: StoredReading, namesakes: Sequence[_StoredName]) -> tuple[str, list[str]]:
    """Its name with the places by which its namesakes are told apart, and the columns of all places in that name."""
    cells = reading.circumstances | reading.name_cells
    name, columns = reading.plant, list(reading.name_cells)[1:]
    for column in reading.design_columns:
        if not level(column, cells.get(column, "")):
            continue
        so_far = {each: cells[each] for each in columns}
        nearby = (each for each in namesakes if not differ(so_far, each.places))
        if any(column in under_headings(each.places, like=cells) for each in nearby):
            name = plant_name(f"{name}, {column} {cells[column]}")
            columns.append(column)
    return name, columns


def _is_same_plant(stored: _StoredName, cells: Cells, columns: Sequence[str], recorded_levels: RecordedLevels) -> bool:
    """The row has each place in the stored name, and the stored plant has each place in the row's name."""
    in_name = under_headings(stored.places, like=cells)
    if len(in_name) < len(stored.places):
        return False
    if any(level(column, cell) != level(column, cells[column]) for column, cell in in_name.items()):
        return False
    # A plant with readings of two blocks may be two plants, and must not take in the rows of both.
    others = [column for column in columns if column not in in_name]
    return all(recorded_levels(stored.name, tuple(cells), each) == {level(each, cells[each])} for each in others)


def _stored_names(database: Connection, start: str) -> list[_StoredName]:
    """`start` itself if it is stored, and the names that add only places to it. The oldest comes first."""
    query = (
        "SELECT plant, min(id) AS first FROM readings WHERE plant_key = :key "
        "OR (plant_key > :prefix AND plant_key < :prefix || char(0x10FFFF)) GROUP BY plant_key ORDER BY first"
    )
    found = []
    for name, _ in database.execute(query, {"key": name_key(start), "prefix": name_key(f"{start},")}):
        if name_key(name) == name_key(start):
            found.append(_StoredName(name, {}))
        elif places := places_in(name.split(",", start.count(",") + 1)[-1]):
            found.append(_StoredName(name, places))
    return found

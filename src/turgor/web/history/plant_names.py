"""Plants' names. Where plants are numbered afresh, the name says where, as in `1, block A`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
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


def with_known_names(database: Connection, readings: Sequence[StoredReading]) -> list[StoredReading]:
    """A table of one block calls its plant `1`, which the history may know as `1, block A`."""
    begins_a_name = cache(partial(_begins_a_name, database))
    named = []
    for reading in readings:
        name = reading.plant
        for column in reading.design_columns:
            if name and _level(reading, column) and begins_a_name(f"{name}, {column}"):
                name = plant_name(f"{name}, {column} {_cell(reading, column)}")
        named.append(reading if name == reading.plant else replace(reading, plant=name))
    return named


def refuse_namesakes(database: Connection, readings: Sequence[StoredReading], watered_keys: set[str]) -> None:
    """Else block B's wet plant 1 would hide block A's dry one. Only the grower knows whether they are two."""
    stored_readings = cache(partial(select_readings, database, "plant_key = ?"))

    @cache
    def known_levels(key: str, column: str, day: str | None) -> dict[str, str]:
        """A plant's levels, each as it was written, on one day or on all."""
        earlier = [each for each in stored_readings(key) if day is None or each.day == day]
        return {_level(each, column): _cell(each, column) for each in earlier if _level(each, column)}

    for reading in readings:
        key = name_key(reading.plant)
        for column in reading.design_columns:
            role, level = role_of(column), _level(reading, column)
            if not key or not level or role in ("batch", "year"):
                continue
            # A pot may change its bench or treatment between days, unless it is to be watered always.
            may_change = role == "tray" or (role == "treatment" and key not in watered_keys)
            known = known_levels(key, column, reading.day if may_change else None)
            if known and level not in known:
                raise InputError(
                    f"The plant {reading.plant!r} is known with {column} {min(known.values())!r}, but here it has "
                    f"{_cell(reading, column)!r}. If it is the same plant, correct the table. If each {column} "
                    f"numbers its own plants, name both columns, as in plant,{column}. Give them as `by=`."
                )


def place_of(reading: StoredReading) -> dict[str, str]:
    """Its bench, batch and whatever else a plant may change between days, as keys of headings and cells."""
    columns = [column for column in reading.circumstances if role_of(column) in CHANGING]
    levels = {name_key(column): _level(reading, column) for column in columns}
    return {column: level for column, level in levels.items() if level}


def _level(reading: StoredReading, column: str) -> str:
    """Its block, bench or the like, equal for all spellings, and "" if it has none."""
    return key_for(role_of(column))(_cell(reading, column))


def _begins_a_name(database: Connection, start: str) -> bool:
    query = "SELECT 1 FROM readings WHERE plant_key > :start AND plant_key < :start || char(0x10FFFF)"
    return bool(database.execute(query, {"start": name_key(start)}).fetchone())


def _cell(reading: StoredReading, column: str) -> str:
    heading = column_called(reading.circumstances, column)
    return reading.circumstances[heading] if heading else ""

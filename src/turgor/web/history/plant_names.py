"""Plants' names. Where plants are numbered afresh, the name says where, as in `1, block A`."""

import re
from collections.abc import Sequence
from functools import cache, partial
from sqlite3 import Connection

from turgor.core.errors import InputError
from turgor.design.columns import role_of
from turgor.design.names import name_key
from turgor.web.history.places import level, levels_of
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


def refuse_namesakes(database: Connection, readings: Sequence[StoredReading], watered_keys: set[str]) -> None:
    """Else block B's wet plant 1 would hide block A's dry one. Only the grower knows whether they are two."""
    stored_readings = cache(partial(select_readings, database, "plant_key = ?"))

    @cache
    def known_levels(key: str, headings: tuple[str, ...], column: str, day: str | None) -> dict[str, str]:
        """A plant's levels in one column of a table, each as it was written, on one day or on all."""
        earlier = [each for each in stored_readings(key) if day is None or each.day == day]
        return levels_of([each.circumstances for each in earlier], headings, column)

    for reading in readings:
        key, cells = name_key(reading.plant), reading.circumstances
        for column in reading.design_columns:
            role, own_level = role_of(column), level(column, cells.get(column, ""))
            if not key or not own_level or role in ("batch", "year"):
                continue
            # A pot may change its bench or treatment between days, unless it is to be watered always.
            may_change = role == "tray" or (role == "treatment" and key not in watered_keys)
            known = known_levels(key, tuple(cells), column, reading.day if may_change else None)
            if known and own_level not in known:
                columns = ",".join([*reading.plant_columns, column])
                raise InputError(
                    f"The plant {reading.plant!r} is known with {column} {min(known.values())!r}, but here it has "
                    f"{cells[column]!r}. If it is the same plant, correct the table. If each {column} "
                    f"numbers its own plants, name that column too, as in {columns}. Give them as `by=`."
                )

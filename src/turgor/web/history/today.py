"""Today's list and the next plant to measure, from the stored standings alone."""

import re
import unicodedata
from dataclasses import dataclass, replace
from sqlite3 import Connection

from turgor.design.names import name_key
from turgor.web import clock
from turgor.web.history.derived import standing_adapter
from turgor.web.history.standing import URGENT_FIRST, Standing, fresh_from


@dataclass(frozen=True)
class Today:
    counts: dict[str, int]
    """How many of all plants are `irrigate`, `check`, `wait` and `measure_again`."""
    plants: list[Standing]
    """The most urgent first, and then those to measure again, the latest read first."""
    more: bool


def select_today(database: Connection, search: str, limit: int, offset: int) -> Today:
    database.create_function("without_accents", 1, _without_accents)
    fresh = fresh_from()
    values = {"fresh": fresh, "search": _without_accents(name_key(search)), "limit": limit + 1, "offset": offset}
    state = "CASE WHEN read_on < :fresh THEN 'measure_again' ELSE decision END"
    # The order is found from the index alone, and only then are the listed plants' standings read.
    listing = f"""
        SELECT key FROM plants INDEXED BY plants_by_day WHERE :search = '' OR instr(without_accents(key), :search)
        ORDER BY min(read_on, :fresh) DESC, instr('{" ".join(URGENT_FIRST)}', decision), urgency DESC, key
        LIMIT :limit OFFSET :offset
    """
    counts = dict.fromkeys([*URGENT_FIRST, "measure_again"], 0)
    counts.update(database.execute(f"SELECT {state}, count(*) FROM plants GROUP BY 1", values))
    plants = []
    for (key,) in database.execute(listing, values).fetchall():
        plant = _stored_standing(database, key)
        plants.append(replace(plant, measure_again=plant.read_on < fresh))
    return Today(counts, plants[:limit], more=len(plants) > limit)


def select_next_plant(database: Connection, after: str) -> str | None:
    """The first after this name, in natural order and wrapping round, that has no usable reading today."""
    # Measuring again would not calibrate an instrument.
    unmeasured = """
        SELECT key FROM plants WHERE key != '' AND (read_on < ? OR json_extract(standing, '$.result.usable') = 0
        AND json_extract(standing, '$.result.doubt') != 'uncalibrated')
    """
    keys = [key for (key,) in database.execute(unmeasured, [str(clock.today())])]
    if not keys:
        return None
    start = _natural_order(name_key(after))
    later = [key for key in keys if _natural_order(key) > start]
    return _stored_standing(database, min(later or keys, key=_natural_order)).plant


def _stored_standing(database: Connection, key: str) -> Standing:
    (as_json,) = database.execute("SELECT standing FROM plants WHERE key = ?", [key]).fetchone()
    return standing_adapter.validate_json(as_json)


def _natural_order(key: str) -> tuple[list[str | int], str]:
    """P2 comes before P10. Text and numbers alternate, so two names compare like with like."""
    parts = re.split(r"([0-9]{1,100})", _without_accents(key))
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], key


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    return "".join(letter for letter in unicodedata.normalize("NFD", text) if not unicodedata.combining(letter))

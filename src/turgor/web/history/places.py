"""A plant's block, bench, species and the like, compared between tables that may head them differently."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from turgor.design.columns import HEADINGS, column_called, columns_like, is_room, key_for, role_of
from turgor.design.plants import CHANGING, LASTING
from turgor.web.history.records import StoredReading

Cells = Mapping[str, str]
"""Of one row, by their headings."""


def level(column: str, cell: str) -> str:
    """Equal for all spellings of a block or the like, and "" for a blank."""
    return key_for(role_of(column))(cell)


def place_of(reading: StoredReading) -> dict[str, str]:
    """Its bench, batch and whatever else a plant may change between days."""
    return {column: cell for column, cell in reading.circumstances.items() if role_of(column) in CHANGING}


def places_in(end_of_name: str) -> dict[str, str]:
    """Of `site North, Block No 2`, each heading with its cell. Nothing if a part is no place, as `tree 12` isn't."""
    places = {}
    for part in end_of_name.split(","):
        words = part.split()
        starts = [" ".join(words[:count]) for count in range(1, len(words))]
        headings = [start for start in starts if role_of(start) in (*LASTING, *CHANGING)]
        if not headings:
            return {}
        places[headings[-1]] = part.strip().removeprefix(headings[-1]).strip()
    return places


def under_headings(cells: Cells, like: Collection[str]) -> dict[str, str]:
    """Those cells that a table with the headings `like` has too, under its headings. Blanks are left out."""
    pairs = _paired_headings(tuple(like), tuple(cells))
    return {column: cells[heading] for column, heading in pairs.items() if level(column, cells[heading])}


def levels_of(rows: Iterable[Cells], headings: Collection[str], column: str) -> dict[str, str]:
    """The levels that rows of other tables have in one column of a table with `headings`, each as it was written."""
    cells = {under_headings(row, like=headings).get(column, "") for row in rows}
    return {level(column, cell): cell for cell in sorted(cells) if cell}


def differ(first: Cells, second: Cells) -> bool:
    """What only one of them states doesn't count."""
    for column, cell in under_headings(second, like=first).items():
        if level(column, first[column]) not in ("", level(column, cell)):
            return True
    return False


@lru_cache(maxsize=1024)
def _paired_headings(ours: tuple[str, ...], theirs: tuple[str, ...]) -> dict[str, str]:
    """Equal headings first, as a table may have both `site` and `trial`. Then by role: `block` with `Block No`."""
    pairs = {column: heading for column in ours if (heading := column_called(theirs, column))}
    for role in (*LASTING, *CHANGING):
        for column in columns_like(ours, HEADINGS[role]):
            for heading in columns_like(theirs, HEADINGS[role]):
                is_free = column not in pairs and heading not in pairs.values()
                # A greenhouse has the role of a bench, but holds benches.
                if is_free and is_room(column) == is_room(heading):
                    pairs[column] = heading
    return pairs

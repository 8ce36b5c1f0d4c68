"""Rows of a text table that lack cells.

Some programs leave out the blank cells at a row's end, so a short row isn't always a damaged one.
"""

import re
from collections.abc import Sequence
from statistics import median_high

from turgor.core.numbers import is_number
from turgor.io.tables.text import CELL, SAMPLE_ROWS, Row

CELLS_MISSING = "has cells missing, so the rest may be in the wrong columns. Put them back, even if they are blank"
CUT_OFF = (
    "has cells missing, and seems to be cut off. Copy the file again, or put the cells back even if they are blank"
)


def rows_with_cells_missing(header: Sequence[str], rows: Sequence[Row], above: Sequence[Row]) -> list[int]:
    """The numbers of the short ones among `rows`, unless all that they can lack is a remark or a label at their end."""
    step = len(rows) // SAMPLE_ROWS + 1
    sample = [row.split(CELL) for _, row in [*above, *rows[::step]]]
    width = max(len(header), median_high(len(cells) for cells in sample))
    last_needed = _last_needed_column(header, sample)
    ends_in_bands = _ends_in_bands(header[: last_needed + 1])

    damaged = []
    for number, row in rows:
        if row.count(CELL) + 1 >= width:
            continue
        cells = row.rstrip(CELL + " ").split(CELL)
        last_filled = len(cells) - 1
        if last_filled >= last_needed:
            continue
        lacking = range(last_filled + 1, last_needed + 1)
        lacks_numbers = ends_in_bands or any(_has_numbers(sample, column) for column in lacking)
        # A number that ends the row in a column of numbers was not moved there from a column of words.
        in_place = is_number(cells[-1]) and all(is_number(cell) for cell in _entries(sample, last_filled))
        if lacks_numbers or not in_place:
            damaged.append(number)
    return damaged


def last_row_is_short(header: Sequence[str], rows: Sequence[Row]) -> bool:
    """Whether the last of `rows` has fewer cells than the header and than every row above it."""
    *above, last = [row.count(CELL) + 1 for _, row in rows]
    return bool(above) and last < min(len(header), *above)


def _last_needed_column(header: Sequence[str], sample: list[list[str]]) -> int:
    """To its right are only columns that most rows leave blank."""
    for column in reversed(range(len(header))):
        if _ends_in_bands(header[: column + 1]) or 2 * len(_entries(sample, column)) >= len(sample):
            return column
    return 0


def _entries(sample: list[list[str]], column: int) -> list[str]:
    return [cells[column] for cells in sample if column < len(cells) and cells[column].strip()]


def _has_numbers(sample: list[list[str]], column: int) -> bool:
    return any(is_number(cell) for cell in _entries(sample, column))


def _ends_in_bands(header: Sequence[str]) -> bool:
    """Whether the last four headings differ only in their number."""
    names = header[-4:]
    without_numbers = {re.sub(r"[\d.,]+", "0", name) for name in names}
    return len(names) == 4 and all(names) and len(without_numbers) == 1

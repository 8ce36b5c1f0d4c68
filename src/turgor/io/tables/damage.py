"""Rows of a text table that lost something: a cell, or the end of their last one.

Text declares no length, so the only evidence is how the other rows are written. Whole tables look much the same:
some programs leave out blank cells at a row's end, zeros at a number's end, or the last line break.
"""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_high

import numpy as np

from turgor.core.numbers import is_number
from turgor.io.tables.text import CELL, SAMPLE_ROWS, Row

CELLS_MISSING = "has cells missing, so the rest may be in the wrong columns. Put them back, even if they are blank"
CUT_OFF = "seems to be cut off. Copy the file again or, if the row is whole, add a line break after it"
_UNFINISHED = re.compile(r"[-+−]?\d+([.,]\d*)?([.,eE]|[eE][-+])")
_NEIGHBOURS = 12


def rows_with_cells_missing(header: Sequence[str], rows: Sequence[Row], above: Sequence[Row]) -> dict[int, str]:
    """The short ones among `rows`, unless all that they can lack is a remark or a label at their end."""
    sample = [row.split(CELL) for _, row in [*above, *rows[:: len(rows) // SAMPLE_ROWS + 1]]]
    width = max(len(header), median_high(map(len, sample)))

    def entries(column: int) -> list[str]:
        return [row[column] for row in sample if column < len(row) and row[column].strip()]

    # Further right are only columns that most rows leave blank.
    columns = reversed(range(len(header)))
    last = next((c for c in columns if _in_bands(header[: c + 1]) or len(entries(c)) * 2 >= len(sample)), 0)
    holds_numbers = _in_bands(header[: last + 1]) or any(map(is_number, entries(last)))
    damaged = {}
    for number, row in rows:
        filled = row.rstrip(CELL + " ")
        if row.count(CELL) + 1 < width and (end := filled.count(CELL)) < last:
            # A number that ends the row in a column of numbers was not moved there from a column of words.
            in_place = is_number(filled.rpartition(CELL)[2]) and all(map(is_number, entries(end)))
            if holds_numbers or not in_place or any(any(map(is_number, entries(c))) for c in range(end + 1, last)):
                damaged[number] = CELLS_MISSING
    return damaged


def is_cut_off(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether the last of `rows`, which has no line break after it, stops before its end."""
    *above, row = rows
    column, cell = len(row) - 1, row[-1].strip()
    others = [text for other in above if column < len(other) and (text := other[column].strip())]
    if column >= len(header):
        return False
    if above and len(row) < min(len(header), *map(len, above)):
        return True
    if _in_bands(header[: column + 1]):
        if not cell:
            return len(others) == len(above) and bool(row[-2].strip())
        return _is_cut_band(cell, [text.strip() for text in row[-_NEIGHBOURS:-1]], others)
    if any(map(is_number, others)) and not all(map(str.isdecimal, [cell, *others])):
        return is_cut_number(cell, others)
    # A label, a name or a date that no other row has, and that is the start of one that several have.
    longer = (count for other, count in Counter(others).items() if other.startswith(cell))
    return bool(cell) and cell not in others and (max(longer, default=0) > 1 or is_cut_number(cell, others))


def is_cut_number(cell: str, others: Sequence[str]) -> bool:
    """Whether the cell is written with fewer digits than chance allows, beside `others` of its kind."""
    numbers = list(filter(is_number, others))
    if _UNFINISHED.fullmatch(cell) or cell in ("-", "−"):
        return bool(numbers) and cell not in others and not any(other.endswith(cell[-1]) for other in others)
    if not is_number(cell) or not numbers:
        return False
    return _lacks_padding(cell, numbers) or (len(numbers) > 2 and _digits_short(cell, numbers) > 1)


def _is_cut_band(cell: str, before: list[str], others: list[str]) -> bool:
    """A spectrum is smooth, so its other bands say what the last should be, even in a table of one row."""
    if not all(map(is_number, [cell, *before])):
        return is_cut_number(cell, [*before, *others])
    numbers = [*before, *filter(is_number, others)]
    if _UNFINISHED.fullmatch(cell) or _lacks_padding(cell, numbers):
        return is_cut_number(cell, numbers)
    values = np.array([float(text.replace(",", ".")) for text in [*before, cell]])
    bends, most_lost = np.abs(np.diff(values, 2)), 10.0 ** -len(_decimals(cell))
    if _digits(cell) >= median_high(map(_digits, numbers)) or most_lost < 0.003 * abs(values[-1]):
        return False
    tolerance = 2 * bends[:-1].max() + 2 * 10.0 ** -median_high(len(_decimals(text)) for text in numbers)
    # Where chance hardly explains so short a number, the spectrum must bear it out closely.
    return bool(bends[-1] > (min(tolerance, most_lost / 5) if _digits_short(cell, numbers) > 1 else tolerance))


def _in_bands(header: Sequence[str]) -> bool:
    """Whether the last headings differ only in their number."""
    names = header[-4:]
    return len(names) == 4 and all(names) and len({re.sub(r"[\d.,]+", "0", name) for name in names}) == 1


def _lacks_padding(cell: str, numbers: list[str]) -> bool:
    """A program that writes 0.50 never writes 0.5."""
    longer = [decimals for decimals in map(_decimals, numbers) if len(decimals) > len(_decimals(cell))]
    padded = any(decimals.endswith("0") for decimals in longer) or all("e" in decimals.lower() for decimals in longer)
    return padded and len(longer) == len(numbers)


def _digits_short(cell: str, numbers: list[str]) -> int:
    """Of the usual count; 0 unless that is rare. By chance, each further zero is dropped from one number in ten."""
    counts = np.array(list(map(_digits, numbers)))
    return int(median_high(counts)) - _digits(cell) if np.mean(counts <= _digits(cell)) <= 0.05 else 0


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def _decimals(text: str) -> str:
    return text.replace(",", ".").partition(".")[2]

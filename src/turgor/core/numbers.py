"""From cells to numbers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from turgor.core.errors import InputError

BLANKS = ("", "-", "--", ".", "–", "—", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "<na>", "nd", "n.d.")
SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")
NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
LARGEST_MEASUREMENT = 1e30
"""Anything larger marks a missing value, as -1.23e34 does in the USGS's spectral libraries."""
LOGGERS_BLANK = -9999
_NOT_FINITE = ("inf", "-inf", "+inf", "infinity", "-infinity", "∞", "-∞", "nan(ind)", "-nan(ind)", "nan(snan)")
_MISSING = frozenset({*BLANKS, *SPREADSHEET_ERRORS, *_NOT_FINITE})
_HUNDREDS = re.compile(r"[-−]?[1-9]\d\d([.,]\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[-−]?[1-9][.,]\d{3}", re.ASCII)
_DIGIT = re.compile("[0-9]")


class NotANumber(InputError):
    """Whoever knows where the cell at `position` lies can word a better message."""

    def __init__(self, position: int, text: str) -> None:
        super().__init__(f"{text[:40]!r} is not a number")
        self.position = position


def is_number(text: str) -> bool:
    return NUMBER.fullmatch(text.strip()) is not None


def parse_numbers(cells: Sequence[str]) -> np.ndarray:
    """Float64, with NaN for a blank. A comma is a decimal mark."""
    values = []
    for position, cell in enumerate(cells):
        try:
            values.append(_parse_number(cell))
        except ValueError:
            raise NotANumber(position, cell) from None
    return _finite(np.array(values, float))


def _parse_number(cell: str) -> float:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    text = cell.strip().replace(",", ".").lower()
    if text in _MISSING:
        return np.nan
    # Python would read 1_2, which is a name, as 12.
    if "_" in text or not text.isascii():
        raise ValueError(text)
    # A spreadsheet saves a cell that is formatted as a percentage with its sign.
    if text[-1] == "%":
        return float(text.rstrip("% ")) / 100
    return float(text)


def parse_tidy_rows(
    rows: Iterable[str], separator: str | None, columns: Sequence[int] | None = None
) -> np.ndarray | None:
    """As parse_numbers, but several times as fast, or None unless the rows are all alike and hold plain numbers.

    There must be a row, and none may be empty. Without a `separator`, white space is one.
    """
    with_points = (row.replace(",", ".") for row in rows)
    try:
        return _finite(np.loadtxt(with_points, delimiter=separator, usecols=columns, comments=None, ndmin=2))
    except ValueError:
        return None


def _finite(values: np.ndarray) -> np.ndarray:
    values[np.isinf(values)] = np.nan
    return values


def numbers(series: pd.Series) -> np.ndarray:
    """A column of text as floats, with NaN for a blank."""
    cells = series.astype("str").to_numpy(object, na_value="").tolist()
    ambiguous = _with_thousands_mark(cells)
    if ambiguous:
        raise InputError(
            f"Column {series.name!r}: the mark in {ambiguous!r} could be a decimal or a thousands one. "
            "Save the numbers without thousands marks."
        )
    try:
        return parse_numbers(cells)
    except NotANumber as error:
        raise InputError(
            f"Column {series.name!r}, data row {error.position + 1}: {error}. Correct the cell or leave it blank."
        ) from None


def _with_thousands_mark(cells: Sequence[str]) -> str | None:
    """Beside 950, a cell such as 1,650 or 1.650, if every cell with that mark is like it."""
    for mark in ",.":
        marked = (cell.strip() for cell in cells if mark in cell and _DIGIT.search(cell))
        first = next(marked, "")
        if not _THOUSANDS.fullmatch(first) or not all(_THOUSANDS.fullmatch(cell) for cell in marked):
            continue
        if any(_HUNDREDS.fullmatch(cell.strip()) for cell in cells if mark not in cell):
            return first
    return None

"""From cells to numbers."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from turgor.core.errors import InputError

BLANKS = ("", "-", "--", ".", "–", "—", "na", "n/a", "n.a.", "nan", "-nan", "null", "none", "<na>", "nd", "n.d.")
SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")
NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"
_NUMBER_PATTERN = re.compile(NUMBER, re.ASCII)
_MISSING = pa.array([*BLANKS, *SPREADSHEET_ERRORS, "inf", "-inf", "+inf", "infinity", "-infinity", "∞", "-∞"])


class NotANumber(InputError):
    """Whoever knows where the cell at `position` lies can word a better message."""

    def __init__(self, position: int, text: str) -> None:
        super().__init__(f"{text[:40]!r} is not a number")
        self.position = position


def is_number(text: str) -> bool:
    return _NUMBER_PATTERN.fullmatch(text.strip()) is not None


def parse_numbers(cells: pa.Array) -> np.ndarray:
    """Float64, with NaN for a blank. A comma is a decimal mark."""
    try:
        # Tidy cells take this path, which is four times as fast.
        values = pc.cast(pc.if_else(pc.equal(cells, ""), None, cells), pa.float64())
    except pa.ArrowInvalid:
        values = _parse_untidy(cells)
    array = values.to_numpy(zero_copy_only=False, writable=True)
    array[np.isinf(array)] = np.nan
    return array


def _parse_untidy(cells: pa.Array) -> pa.Array:
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC"))
    text = pc.replace_substring(text, ",", ".")
    text = pc.replace_substring(text, "−", "-")
    # A spreadsheet saves a cell that is formatted as a percentage with its sign.
    divisor = pc.if_else(pc.ends_with(text, "%"), 100.0, 1.0)
    is_missing = pc.is_in(pc.ascii_lower(text), _MISSING)
    text = pc.if_else(is_missing, None, pc.utf8_rtrim(text, "% "))
    try:
        return pc.divide(pc.cast(text, pa.float64()), divisor)
    except pa.ArrowInvalid:
        position = pc.index(pc.match_substring_regex(text, f"^{NUMBER}$"), False).as_py()
        raise NotANumber(position, cells[position].as_py()) from None


def numbers(series: pd.Series) -> np.ndarray:
    """A column of text as floats, with NaN for a blank."""
    cells = series.astype("str").fillna("")
    ambiguous = _with_thousands_mark(cells)
    if ambiguous:
        raise InputError(
            f"Column {series.name!r}: the mark in {ambiguous!r} could be a decimal or a thousands one. "
            "Save the numbers without thousands marks."
        )
    try:
        return parse_numbers(pa.array(cells.tolist(), pa.string()))
    except NotANumber as error:
        raise InputError(
            f"Column {series.name!r}, data row {error.position + 1}: {error}. Correct the cell or leave it blank."
        ) from None


def _with_thousands_mark(cells: pd.Series) -> str | None:
    """Beside 950, a cell such as 1,650 or 1.650, if every cell with that mark is like it."""
    cells = cells.str.strip()
    hundreds = cells.str.fullmatch(r"[-−]?[1-9]\d\d([.,]\d+)?")
    for mark in ",.":
        marked = cells.str.contains(mark, regex=False) & cells.str.contains(r"\d")
        if not marked.any() or not hundreds[~marked].any():
            continue
        if cells[marked].str.fullmatch(r"[-−]?[1-9][.,]\d{3}").all():
            return str(cells[marked].iloc[0])
    return None

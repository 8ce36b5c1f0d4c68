"""What every instrument reader gives, and the parts that the text formats share."""

import csv
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.numbers import NotANumber, parse_numbers, parse_tidy_rows
from turgor.core.samples import Spectra
from turgor.io.tables.text import lines, separator_of
from turgor.spectra.bands import to_nanometres
from turgor.spectra.grid import on_wavelengths

MAX_TEXT_BYTES = 20_000_000
_LINES_FOR_SEPARATOR = 40
_MOST_DETECTOR_JOINS = 8
_FEWEST_ROWS = 3


@dataclass(frozen=True, eq=False)
class Scans:
    """One file's spectra, a row each, with the bands in the file's order."""

    wavelengths_nm: np.ndarray
    signal: np.ndarray
    """What the detector saw of the target, or the stored values where the file has nothing else."""
    values: np.ndarray | None
    """Of `quantity`; None if the file has only counts or radiance."""
    quantity: str
    """What the file says it holds, as io.quantities names it."""
    instrument: str
    times: Sequence[str]
    """As written."""
    comments: Sequence[str]
    error_codes: str = ""
    exposure: str = ""
    """Given where `signal` depends on it, so that scans with different ones are never divided by each other."""
    names: Sequence[str] = ()
    full_scale: float | None = 1
    """The value that stands for 100%; None if the file doesn't say."""
    states_quantity: bool = True
    """False where the format doesn't say its quantity, and reflectance is only the likeliest."""
    quantity_as_written: str = ""
    """The file's own word for the quantity, if that is another."""
    date_order: str | None = None
    """Where the format fixes it."""
    usual_date_order: str | None = None
    joins_nm: Sequence[float] = ()
    """Where one detector ends and the next begins, if the header says."""

    def spectra(self, values: np.ndarray) -> Spectra:
        """`values` on one ascending grid."""
        kept = _without_overlaps(self.wavelengths_nm)
        return on_wavelengths(values[:, kept], self.wavelengths_nm[kept])

    def joins(self) -> Sequence[float]:
        return self.joins_nm or [middle for _, middle in _overlaps(self.wavelengths_nm)]


@dataclass(frozen=True, eq=False)
class TextExport:
    """A text file of settings, then named columns beside one of wavelengths."""

    header: list[str]
    """Each line's cells, with a space between them."""
    wavelengths_nm: np.ndarray
    columns: list[tuple[str, np.ndarray]]

    def setting(self, label: str) -> str:
        """The rest of the first line that starts with this pattern."""
        for line in self.header:
            if match := re.match(label, line):
                return line[match.end() :].strip()
        return ""


def read_text_export(path: Path, first_heading: str) -> TextExport:
    """`first_heading` is a pattern."""
    rows = text_cells(path)
    start = _headings_row(path, rows, first_heading)
    names = rows[start]

    # A row of units is in square brackets, and a footer starts with asterisks.
    below = [row for row in rows[start + 1 :] if row and not row[0].startswith("[")]
    data = list(takewhile(lambda row: not row[0].startswith("***"), below))
    width = len(names)
    if data and width > 3 and len(data[0]) == width - 1:
        width -= 1  # AvaSoft heads a last column that it leaves empty.
    positions, *columns = parsed_columns(path, data, width)
    header = [" ".join(cell for cell in row if cell) for row in rows[:start] if row]
    return TextExport(header or [""], in_nanometres(path, positions), list(zip(names[1:], columns, strict=False)))


def text_cells(path: Path) -> list[list[str]]:
    """The cells of each line, with any separator, since spreadsheets save such files again."""
    text = [line.replace("\0", "") for line in text_lines(path)]
    last_data_lines = [f"{line}\n" for line in text[-_LINES_FOR_SEPARATOR:] if re.match(r'"?\d', line)]
    separator = separator_of(last_data_lines)
    return [_cells(line, separator) for line in text]


def _headings_row(path: Path, rows: list[list[str]], first_heading: str) -> int:
    for index, row in enumerate(rows):
        if len(row) > 1 and re.match(first_heading, row[0], re.IGNORECASE):
            return index
    raise cut_off(path, "it ends before its data")


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _overlaps(wavelengths_nm: np.ndarray) -> list[tuple[int, float]]:
    """Where wavelengths step back, a new detector starts: the last band before it, and the middle of the overlap."""
    last_bands = np.flatnonzero(np.diff(wavelengths_nm) < 0)
    if len(last_bands) > _MOST_DETECTOR_JOINS:
        return []  # They are descending or unordered.
    return [(int(last), wavelengths_nm[last : last + 2].mean()) for last in last_bands]


def _without_overlaps(wavelengths_nm: np.ndarray) -> np.ndarray:
    """Each detector keeps the half of an overlap that is further from its edge."""
    kept = np.ones(len(wavelengths_nm), bool)
    for last, middle in _overlaps(wavelengths_nm):
        kept[: last + 1] &= wavelengths_nm[: last + 1] <= middle
        kept[last + 1 :] &= wavelengths_nm[last + 1 :] > middle
    if not kept.any():
        kept[:] = True  # A few descending bands are no detectors.
    return kept


def cut_off(path: Path, what: str) -> InputError:
    return InputError(f"{path}: the file is cut off or damaged: {what}. Copy it from the instrument again.")


def text_lines(path: Path) -> list[str]:
    """Those that aren't empty, without the space around them."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_TEXT_BYTES // 10**6} MB for an instrument's text file.")
    stripped = (line.strip(" \t\n\0\x1a") for line in lines(path))
    return [line for line in stripped if line]


def line_index(path: Path, text: Sequence[str], pattern: str, if_absent: str) -> int:
    """That of the first line that starts with `pattern`, in any letter case. A file without one is cut off."""
    start = re.compile(pattern, re.IGNORECASE)
    for index, line in enumerate(text):
        if start.match(line):
            return index
    raise cut_off(path, if_absent)


def settings(header: Iterable[str], mark: str) -> dict[str, str]:
    """Lines such as `Date: ...`, by their lower-case names."""
    found = {}
    for line in header:
        name, _, value = line.partition(mark)
        found[name.strip().lower()] = value.strip()
    return found


def columns_of(path: Path, rows: Sequence[str], fewest: int) -> np.ndarray:
    """Rows of numbers as columns, of which the first is the wavelength in nm."""
    values = parse_tidy_rows(rows, None) if len(rows) >= _FEWEST_ROWS else None
    if values is not None and values.shape[1] >= fewest:
        columns = values.T
    else:
        columns = parsed_columns(path, [row.split() for row in rows], fewest)
    columns[0] = in_nanometres(path, columns[0])
    return columns


def parsed_columns(path: Path, rows: Sequence[Sequence[str]], fewest: int) -> np.ndarray:
    """All rows must be as long, and hold `fewest` numbers or more."""
    if len(rows) < _FEWEST_ROWS:
        raise cut_off(path, "it ends before its data")
    widths = np.array([len(row) for row in rows])
    if widths[0] < fewest or (widths != widths[0]).any():
        odd_row = int(np.argmax(widths != widths[0]))
        raise cut_off(path, f"data row {odd_row + 1} has {widths[odd_row]} values, not {max(widths[0], fewest)}")
    try:
        return parse_numbers([cell for row in rows for cell in row]).reshape(len(rows), -1).T
    except NotANumber as error:
        raise cut_off(path, f"in data row {error.position // widths[0] + 1}, {error}") from None


def in_nanometres(path: Path, positions: np.ndarray) -> np.ndarray:
    wavelengths_nm = to_nanometres(positions)
    if wavelengths_nm is None:
        raise InputError(
            f"{path}: its bands run from {positions[0]:g} to {positions[-1]:g}, which are not wavelengths of light. "
            "Export it with wavelengths in nanometres."
        )
    return wavelengths_nm


def of_target(pair: str) -> str:
    """Headers list a setting for the reference scan, then for the target."""
    return pair.rpartition(",")[2].strip()

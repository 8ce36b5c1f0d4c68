"""The cells of an Excel or OpenDocument workbook."""

import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from turgor.core.errors import InputError

MAX_CELLS = 30_000_000
MAX_UNPACKED_BYTES = 1_500_000_000
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)
_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_REPEATED_ROWS = re.compile(rb"number-rows-repeated=.(\d{1,18})")
_REPEATED_COLUMNS = re.compile(rb"number-columns-repeated=.(\d{1,18})")
_SMALL_SHEET_BYTES = 5_000_000


def looks_like_workbook(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def workbook_sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The rows of each visible sheet, with the values that the workbook last saved."""
    from python_calamine import CalamineError

    try:
        if not zipfile.is_zipfile(path) or _fits_in_memory(path):
            return _visible_sheets(path)
    except (CalamineError, *ZIP_ERRORS) as error:
        raise InputError(f"{path}: the workbook can't be read ({error}). Save it again, or as CSV.") from error
    raise InputError(
        f"{path}: a sheet spans more than the limit of {MAX_CELLS:,} cells. Delete any stray cell far from the data, "
        "or save it as CSV."
    )


def _visible_sheets(path: Path) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with_merges = path.suffix.lower() != ".ods"
    sheets = {}
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        for about in book.sheets_metadata:
            if about.visible != SheetVisibleEnum.Visible:
                continue
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=with_merges)
            sheets[about.name] = sheet.to_python(skip_empty_area=False)
            if with_merges:
                _fill_merged_cells(sheets[about.name], sheet.merged_cell_ranges)
    return sheets


def _fill_merged_cells(rows: list[list[Any]], merged_ranges: Any) -> None:
    """A cell that is merged down several rows, such as a plant's name beside its leaves, belongs to each of them."""
    for (top, left), (bottom, right) in merged_ranges:
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


def column_number(letters: str) -> int:
    """A is 1."""
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def _fits_in_memory(path: Path) -> bool:
    """A sheet is held as a full rectangle, so one cell in its far corner would take all memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            return False
        for entry in archive.infolist():
            if entry.filename == "content.xml" and _opendocument_area(archive.read(entry)) > MAX_CELLS:
                return False
            if not entry.filename.startswith("xl/worksheets/"):
                continue
            with archive.open(entry) as sheet:
                start = sheet.read(_SMALL_SHEET_BYTES)
                # The declared size also counts cells that are only formatted, so it can only clear a sheet.
                if entry.file_size > len(start) and 1 < _area(_DIMENSION.findall(start)) <= MAX_CELLS:
                    continue
                if _area(_FILLED_CELL.findall(start + sheet.read())) > MAX_CELLS:
                    return False
    return True


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """Of the rectangle from A1 that holds these cells, each given as its column's letters and its row."""
    columns = {letters for letters, _ in cells}
    width = max((column_number(letters.decode()) for letters in columns), default=0)
    height = max((int(row) for _, row in cells), default=0)
    return width * height


def _opendocument_area(content: bytes) -> int:
    """Of all sheets, up to their last values. One tag can stand for any number of equal rows or cells."""
    area = 0
    for sheet in content.split(b"</table:table>"):
        rows = height = width = 0
        for row in sheet.split(b"<table:table-row")[1:]:
            rows += max(map(int, _REPEATED_ROWS.findall(row)), default=1)
            last_value = row.rfind(b"value-type")
            if last_value >= 0:
                filled = row[: row.find(b">", last_value)]
                repeats = sum(int(count) - 1 for count in _REPEATED_COLUMNS.findall(filled))
                height = rows
                width = max(width, filled.count(b"<table:table-cell") + repeats)
        area += height * width
    return area

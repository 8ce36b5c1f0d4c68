"""The cells of an Excel or OpenDocument workbook."""

import re
import zipfile
import zlib
from functools import reduce
from pathlib import Path
from typing import Any

from turgor.core.errors import InputError

MAX_CELLS = 30_000_000
MAX_UNPACKED_BYTES = 1_500_000_000
DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError)
_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,9})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_REPEATS = {side: re.compile(rb"number-%b-repeated=.(\d{1,18})" % side.encode()) for side in ("rows", "columns")}
_SMALL_SHEET_BYTES = 5_000_000


def is_workbook(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def workbook_sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The rows of each visible sheet, with the values that the workbook last saved."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        fits = not zipfile.is_zipfile(path) or _fits(path)
        if fits:
            with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
                names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
                merges = path.suffix.lower() != ".ods"
                return {name: _cells(book.get_sheet_by_name(name, load_merged_cells=merges), merges) for name in names}
    except (CalamineError, *DAMAGE) as error:
        raise InputError(f"{path}: the workbook can't be read ({error}). Save it again, or as CSV.") from error
    raise InputError(
        f"{path}: a sheet spans more than the limit of {MAX_CELLS:,} cells. Delete any stray cell far from the data, "
        "or save it as CSV."
    )


def _cells(sheet: Any, merges: bool) -> list[list[Any]]:
    """A cell that is merged down several rows, such as a plant's name beside its leaves, belongs to each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if merges else ():
        if left == right and top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows


def column_number(letters: str) -> int:
    """A is 1."""
    return reduce(lambda number, letter: number * 26 + ord(letter) - ord("A") + 1, letters, 0)


def _fits(path: Path) -> bool:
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
    columns = max((column_number(letters.decode()) for letters in {column for column, _ in cells}), default=0)
    return columns * max((int(row) for _, row in cells), default=0)


def _opendocument_area(content: bytes) -> int:
    """Of all sheets, up to their last values. One tag can stand for any number of equal rows or cells."""
    area = 0
    for sheet in content.split(b"</table:table>"):
        rows = height = width = 0
        for row in sheet.split(b"<table:table-row")[1:]:
            rows += max(map(int, _REPEATS["rows"].findall(row)), default=1)
            if (last := row.rfind(b"value-type")) >= 0:
                filled = row[: row.find(b">", last)]
                repeats = sum(int(count) - 1 for count in _REPEATS["columns"].findall(filled))
                height, width = rows, max(width, filled.count(b"<table:table-cell") + repeats)
        area += height * width
    return area

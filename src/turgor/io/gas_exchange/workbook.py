"""A workbook with its formulas worked out. The LI-6800 writes every one with a saved value of 0."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from turgor.core.errors import InputError
from turgor.io.gas_exchange.formulas import Cell, Formula, NoValue, Unsupported, evaluate, parse
from turgor.io.tables.workbook import DAMAGE, column_number, workbook_sheets

MAX_FORMULAS = 2_000_000
_PLACE = re.compile(r"([A-Z]{1,3})([0-9]{1,7})")
_Placed = tuple[Formula | None, Cell]
"""A formula, or None for one that can't be parsed, and how far it was copied from where it was written."""


def computed_sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The sheets' values, computed afresh on those that hold a log. A cell without a value is ""."""
    sheets = workbook_sheets(path)
    logs = [name for name, rows in sheets.items() if any("gsw" in row or "Cond" in row for row in rows[:200])]
    if logs and zipfile.is_zipfile(path):
        try:
            with zipfile.ZipFile(path) as archive:
                for name, entry in _sheet_entries(archive):
                    if name in logs:
                        _compute(sheets[name], _formulas(archive, entry))
        except (ElementTree.ParseError, LookupError, *DAMAGE) as error:
            raise InputError(f"{path}: its formulas can't be read ({error}). Give the text log instead.") from error
    return sheets


def _sheet_entries(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    if "xl/workbook.xml" not in archive.namelist():
        return
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        target = targets[next((value for key, value in sheet.items() if key.endswith("}id")), None)]
        yield sheet.get("name", ""), target[1:] if target.startswith("/") else f"xl/{target}"


def _formulas(archive: zipfile.ZipFile, entry: str) -> dict[Cell, _Placed]:
    formulas: dict[Cell, _Placed] = {}
    shared: dict[str | None, tuple[Formula | None, Cell]] = {}
    with archive.open(entry) as xml:
        for _, element in ElementTree.iterparse(xml):
            if not element.tag.endswith("}row"):
                continue
            for cell in element:
                if len(cell) == 0 or not cell[0].tag.endswith("}f") or not (at := _PLACE.fullmatch(cell.get("r", ""))):
                    continue
                place, written = (int(at[2]), column_number(at[1])), cell[0]
                if written.text:
                    shared[written.get("si")] = _parsed(written.text), place
                formula, origin = shared.get(written.get("si"), (None, place))
                formulas[place] = formula, (place[0] - origin[0], place[1] - origin[1])
            element.clear()
            if len(formulas) > MAX_FORMULAS:
                raise ValueError(f"over the limit of {MAX_FORMULAS:,}")
    return formulas


def _parsed(text: str) -> Formula | None:
    try:
        return parse(text)
    except Unsupported:
        return None


def _compute(rows: list[list[Any]], formulas: dict[Cell, _Placed]) -> None:
    """Put each formula's value in its cell."""
    failed: set[Cell] = set()

    def value_at(cell: Cell) -> Any:
        row, column = cell[0] - 1, cell[1] - 1
        if not (0 <= row < len(rows) and 0 <= column < len(rows[row])):
            return ""
        if cell in formulas:
            formula, shift = formulas.pop(cell)
            # Until it has a value the cell counts as failed, which also ends a circle of references.
            saved, rows[row][column] = rows[row][column], ""
            failed.add(cell)
            # Where a spreadsheet has worked out a formula that we can't, its value stands.
            if formula or saved:
                rows[row][column] = evaluate(formula, value_at, shift) if formula else saved
                failed.discard(cell)
        if cell in failed:
            raise NoValue
        return rows[row][column]

    for cell in list(formulas):
        with suppress(NoValue, RecursionError):
            value_at(cell)

"""Photon Systems Instruments PolyPen and SpectraPen: the text that their software exports, a spectrum per column."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from turgor.core.errors import InputError
from turgor.core.numbers import NotANumber, is_number, parse_numbers
from turgor.io.instruments.scans import MAX_TEXT_BYTES, Scans, check_last_number, cut_off, wavelengths
from turgor.io.quantities import quantity_in
from turgor.io.tables.text import CELL, text_rows

_TITLE = re.compile(r"transmit\w*|reflect\w*|absorb\w*|scope", re.IGNORECASE)
_START = re.compile(rf'(?im)^"?(?:{_TITLE.pattern})"?[\s,;]+"?(?:time|index)\b'.encode())


def recognises(head: bytes, suffix: str) -> bool:
    return _START.search(head) is not None


def read(path: Path) -> Scans:
    if path.stat().st_size > 10 * MAX_TEXT_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_TEXT_BYTES // 10**5} MB. Export fewer scans at a time.")
    # An export may hold the same scans several times over, as raw counts, transmittance and absorbance.
    sections: dict[str, list[list[str]]] = {}
    section: list[list[str]] = []
    for _, row in text_rows(path):
        cells = [cell.strip() for cell in row.rstrip(CELL + " ").split(CELL)]
        if len(cells) == 1 and _TITLE.fullmatch(cells[0]):
            if cells[0] in sections:
                raise InputError(f"{path}: it holds two exports, one after the other. Keep each in its own file.")
            section = sections[cells[0]] = []
        else:
            section.append(cells)
    if not sections:
        raise cut_off(path, "it doesn't say what was measured")
    ratios = [title for title in sections if title.lower().startswith(("transmit", "reflect"))]
    title = (ratios or [title for title in sections if quantity_in(title) == "absorbance"] or list(sections))[0]
    rows = [cells for cells in sections[title] if is_number(cells[0])]
    about = {cells[0].lower(): cells[1:] for cells in sections[title] if not is_number(cells[0])}
    if len(rows) < 3 or (count := len(about.get("time") or rows[0][1:])) < 1:
        raise cut_off(path, "it ends before its data")
    if uneven := next((cells for cells in rows if len(cells) != count + 1), None):
        raise cut_off(path, f"at {uneven[0]} nm it has {len(uneven) - 1} values for {count} scans")
    if section is sections[title]:
        check_last_number(path, rows)
    try:
        columns = parse_numbers(pa.array([cell for cells in rows for cell in cells])).reshape(len(rows), -1).T
    except NotANumber as error:
        raise cut_off(path, f"at {rows[error.position // (count + 1)][0]} nm, {error}") from None

    def per_scan(name: str) -> list[str]:
        return (about.get(name, []) + [""] * count)[:count]

    values = np.ascontiguousarray(columns[1:])
    return Scans(
        wavelengths(path, columns[0]),
        values,
        values,
        "reflectance" if ratios else quantity_in(title) or "counts",
        "PolyPen",
        per_scan("time"),
        per_scan("name"),
        full_scale=None,
        word=title if ratios else "",
    )

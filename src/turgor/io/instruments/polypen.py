"""Photon Systems Instruments PolyPen and SpectraPen: the text that their software exports, a spectrum per column."""

import re
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.numbers import NotANumber, is_number, parse_numbers
from turgor.io.instruments.scans import MAX_TEXT_BYTES, Scans, cut_off, in_nanometres
from turgor.io.quantities import quantity_in
from turgor.io.tables.text import CELL, text_rows

_MAX_BYTES = 10 * MAX_TEXT_BYTES
_TITLE = re.compile(r"transmit\w*|reflect\w*|absorb\w*|scope", re.IGNORECASE)
_START = re.compile(rf'(?im)^"?(?:{_TITLE.pattern})"?[\s,;]+"?(?:time|index)\b'.encode())


def recognises(head: bytes, suffix: str) -> bool:
    return _START.search(head) is not None


def read(path: Path) -> Scans:
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path}: over the limit of {_MAX_BYTES // 10**6} MB. Export fewer scans at a time.")
    sections = _sections(path)
    ratios = [title for title in sections if title.lower().startswith(("transmit", "reflect"))]
    absorbances = [title for title in sections if quantity_in(title) == "absorbance"]
    title = [*ratios, *absorbances, *sections][0]

    rows = [cells for cells in sections[title] if is_number(cells[0])]
    about = {cells[0].lower(): cells[1:] for cells in sections[title] if not is_number(cells[0])}
    columns = _columns(path, rows, about.get("time", []))
    values = np.ascontiguousarray(columns[1:])

    def per_scan(name: str) -> list[str]:
        cells = about.get(name, [])[: len(values)]
        return cells + [""] * (len(values) - len(cells))

    return Scans(
        wavelengths_nm=in_nanometres(path, columns[0]),
        signal=values,
        values=values,
        quantity="reflectance" if ratios else (quantity_in(title) or "counts"),
        instrument="PolyPen",
        times=per_scan("time"),
        comments=per_scan("name"),
        full_scale=None,
        quantity_as_written=title if ratios else "",
    )


def _sections(path: Path) -> dict[str, list[list[str]]]:
    """The rows under each title. An export may hold the same scans as raw counts, transmittance and absorbance."""
    sections: dict[str, list[list[str]]] = {}
    title = None
    for _, row in text_rows(path):
        cells = [cell.strip() for cell in row.rstrip(CELL + " ").split(CELL)]
        if len(cells) == 1 and _TITLE.fullmatch(cells[0]):
            title = cells[0]
            if title in sections:
                raise InputError(f"{path}: it holds two exports, one after the other. Keep each in its own file.")
            sections[title] = []
        elif title:
            sections[title].append(cells)
    if not sections:
        raise cut_off(path, "it doesn't say what was measured")
    return sections


def _columns(path: Path, rows: list[list[str]], times: list[str]) -> np.ndarray:
    """The wavelengths, then each scan."""
    if len(rows) < 3:
        raise cut_off(path, "it ends before its data")
    scans = len(times) or len(rows[0]) - 1
    if scans == 0:
        raise cut_off(path, "it ends before its data")
    for cells in rows:
        if len(cells) != scans + 1:
            raise cut_off(path, f"at {cells[0]} nm it has {len(cells) - 1} values for {scans} scans")
    try:
        values = parse_numbers([cell for cells in rows for cell in cells])
    except NotANumber as error:
        row = rows[error.position // (scans + 1)]
        raise cut_off(path, f"at {row[0]} nm, {error}") from None
    return values.reshape(len(rows), -1).T

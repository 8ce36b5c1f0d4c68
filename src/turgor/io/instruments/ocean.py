"""Ocean Optics text, from OceanView, SpectraSuite, OOIBase32 and the Jaz."""

import re
from itertools import takewhile
from pathlib import Path

import numpy as np

from turgor.io.instruments.scans import Scans, columns_of, cut_off, line_index, settings, text_lines
from turgor.io.quantities import first_quantity_in, quantity_in
from turgor.spectra.units import PERCENT_UP_TO

_MARK = ">>>>>"
_TITLES = (b"SpectraSuite Data File", b"OOIBase32", b"Jaz Data File")
# OceanView names a file after its mode, with the user's own words before it and only numbers after.
_MODE_IN_NAME = re.compile(
    r"(?<![a-z])(reflect(?:ion|ance)|transmi(?:ssion|ttance)|absorbance|(?:absolute|relative) ?irradiance)[\W\d_]*$"
)


def recognises(head: bytes, suffix: str) -> bool:
    return head.startswith(_TITLES) or re.search(rb"[\r\n]>>>>>.*<<<<<|^Data from .* Node\s", head) is not None


def read(path: Path) -> Scans:
    lines = text_lines(path)
    start = line_index(path, lines, _MARK, "it ends before its data")
    header = settings(lines[:start], ":")
    title = lines[0].lower()

    rows = list(takewhile(lambda line: not line.startswith(_MARK), lines[start + 1 :]))
    has_end_mark = start + 1 + len(rows) < len(lines)
    names = []
    if rows and rows[0].startswith("W"):
        names = rows.pop(0).split()  # The Jaz: W, D, R, S and P for processed.
    pixels = _setting(header, "p[ií]xel")
    if not has_end_mark and pixels.isdecimal() and len(rows) < float(pixels) and "subrange" not in title:
        raise cut_off(path, f"it has {len(rows):,} of {pixels} pixels")
    columns = columns_of(path, rows, max(len(names), 2))
    values = columns[-1][None]

    mode = _mode(path, title, header)
    quantity = mode or "reflectance"
    has_no_reference = _setting(header, "^referen[cz]").lower().startswith("n") or names[-1:] == ["S"]
    # OceanView's header doesn't say which mode it was in, but no percentage stays this high for long.
    if quantity == "reflectance" and (has_no_reference or np.mean(values > PERCENT_UP_TO) > 0.2):
        quantity = "counts"
    return Scans(
        wavelengths_nm=columns[0],
        signal=columns[names.index("S")][None] if "S" in names else values,
        values=values,
        quantity=quantity,
        instrument=f"Ocean Optics {_setting(header, 'spectrom|spektrom|spectróm')}".strip(),
        times=[_setting(header, "^(date|datum|fecha|data)$")],
        comments=[_setting(header, "^comment")],
        exposure=_setting(header, r"^integration time|^tiempo de integ").partition(" ")[0],
        full_scale=100,
        states_quantity=bool(mode) or quantity == "counts",
    )


def _setting(header: dict[str, str], pattern: str) -> str:
    """By a pattern, because the software writes its header in the computer's language."""
    for name, value in header.items():
        if re.search(pattern, name):
            return value
    return ""


def _mode(path: Path, title: str, header: dict[str, str]) -> str:
    """The quantity that the header names, or else the end of the file's first or present name; or ""."""
    texts = [value for name, value in header.items() if name.endswith(("mode", "type", "title"))]
    file_names = [path.stem.lower()]
    if first_name := re.fullmatch(r"data from (.*?)(?:\.\w{3})? node", title):
        file_names.insert(0, first_name[1][-200:])
    else:
        texts.insert(0, title)
    quantity = first_quantity_in(texts)
    if quantity:
        return quantity
    for name in file_names:
        if match := _MODE_IN_NAME.search(name):
            return "irradiance" if match[1].endswith("irradiance") else quantity_in(match[1])
    return ""

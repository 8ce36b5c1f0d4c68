"""Ocean Optics text, from OceanView, SpectraSuite, OOIBase32 and the Jaz."""

import re
from itertools import takewhile
from pathlib import Path

import numpy as np

from turgor.io.instruments.scans import Scans, columns_of, cut_off, settings, text_lines
from turgor.io.quantities import quantity_in

_MARK = ">>>>>"
_TITLES = (b"SpectraSuite Data File", b"OOIBase32", b"Jaz Data File")
_MOST_PERCENT = 200
# OceanView names a file after its mode, with the user's own words before it and only numbers after.
_MODE_IN_NAME = re.compile(
    r"(?<![a-z])(reflect(?:ion|ance)|transmi(?:ssion|ttance)|absorbance|(?:absolute|relative) ?irradiance)[\W\d_]*$"
)


def recognises(head: bytes, suffix: str) -> bool:
    return head.startswith(_TITLES) or re.search(rb"[\r\n]>>>>>.*<<<<<|^Data from .* Node\s", head) is not None


def read(path: Path) -> Scans:
    lines = text_lines(path)
    start = next((number for number, line in enumerate(lines) if line.startswith(_MARK)), None)
    if start is None:
        raise cut_off(path, "it ends before its data")
    header, title = settings(lines[:start], ":"), lines[0].lower()

    def setting(pattern: str) -> str:
        # The software writes its header in the computer's language.
        return next((value for name, value in header.items() if re.search(pattern, name)), "")

    rows = list(takewhile(lambda line: not line.startswith(_MARK), lines[start + 1 :]))
    ended = start + 1 + len(rows) < len(lines)
    names = rows.pop(0).split() if rows and rows[0].startswith("W") else []  # The Jaz: W, D, R, S and P for processed.
    pixels = setting("p[ií]xel")
    if not ended and pixels.isdecimal() and len(rows) < float(pixels) and "subrange" not in title:
        raise cut_off(path, f"it has {len(rows):,} of {pixels} pixels")
    columns = columns_of(path, rows, max(len(names), 2))
    values = columns[-1][None]

    source = re.fullmatch(r"data from (.*?)(?:\.\w{3})? node", title)
    names_given = [source[1][-200:]] if source else []
    in_name = next(filter(None, map(_MODE_IN_NAME.search, [*names_given, path.stem.lower()])), None)
    said = [title] * (not source) + [value for name, value in header.items() if re.search("mode$|type$|title$", name)]
    mode = next(filter(None, map(quantity_in, said)), in_name and quantity_in(re.sub("^.*ir", "ir", in_name[1])))
    quantity = mode or "reflectance"
    unreferenced = setting("^referen[cz]").lower().startswith("n") or names[-1:] == ["S"]
    # OceanView's header doesn't say which mode it was in, but no percentage stays this high for long.
    if quantity == "reflectance" and (unreferenced or np.mean(values > _MOST_PERCENT) > 0.2):
        quantity = "counts"
    return Scans(
        columns[0],
        columns[names.index("S")][None] if "S" in names else values,
        values,
        quantity,
        f"Ocean Optics {setting('spectrom|spektrom|spectróm')}".strip(),
        [setting("^(date|datum|fecha|data)$")],
        [setting("^comment")],
        exposure=setting(r"^integration time|^tiempo de integ").partition(" ")[0],
        full_scale=100,
        marked=bool(mode) or quantity == "counts",
    )

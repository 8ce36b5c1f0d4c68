"""StellarNet's SpectraWiz, which Apogee also sold: two lines of settings, each behind a quote, then two columns."""

import re
from pathlib import Path

from turgor.core.errors import InputError
from turgor.io.instruments.scans import Scans, columns_of, line_index, text_lines

# The line of settings starts with the mode. One mode serves for reflected and for transmitted light.
_QUANTITIES = {"tr": "reflectance", "re": "reflectance", "ab": "absorbance", "ir": "irradiance"}
_SETTINGS = r".*\bWave:.*\bPix:"


def recognises(head: bytes, suffix: str) -> bool:
    return any(re.match(_SETTINGS.encode(), line[:200]) for line in head.splitlines()[:5])


def read(path: Path) -> Scans:
    lines = text_lines(path)
    start = line_index(path, lines, _SETTINGS, "it ends before its data")
    settings = lines[start].lstrip('" ').lower()
    rows = [line for line in lines[start + 1 :] if not line.startswith('"')]
    wavelengths_nm, *columns = columns_of(path, rows, 2)
    if len(columns) > 1:
        raise InputError(f"{path}: a SpectraWiz file with several columns of values. Save each spectrum by itself.")
    quantity = _QUANTITIES.get(settings[:2], "counts")
    integration_time = re.search(r"time:\s*([\d.,]+)", settings)
    return Scans(
        wavelengths_nm=wavelengths_nm,
        signal=columns[0][None],
        values=columns[0][None],
        quantity=quantity,
        instrument="StellarNet",
        times=[""],
        comments=[""],
        exposure=integration_time[1] if integration_time else "",
        full_scale=100,
        states_quantity=not settings.startswith("tr"),
    )

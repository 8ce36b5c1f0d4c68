"""Instruments whose exports are ordinary tables, but need something known about them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from turgor.io.layouts.table_spectra import TableSpectra
from turgor.spectra.grid import on_wavelengths

_APOGEE_HEADING = re.compile(r"(?P<time>\d\d?:\d\d:\d\d) (?P<date>\d{4}/\d\d/\d\d) (?P<sensor>.+)")
_APOGEE_UNITS = {"relative": "", "%": "", "percent": "", "counts": "counts", "": ""}

CI710S_RANGE_NM = (380, 1100)
"""It exports every pixel of its detector, but the others hold noise. The range is that of photobiologyInOut."""
_CI710S_COLUMNS = {"integrationtimems", "scanstoaverage", "calibrationid"}


def is_apogee(header: Sequence[str]) -> bool:
    """SpectroVision heads its wavelengths Timestamp, and each scan with its time and sensor."""
    return header[0].lower() == "timestamp" and any(_APOGEE_HEADING.fullmatch(heading) for heading in header)


def apogee_scans(found: TableSpectra, header_units: Sequence[str]) -> TableSpectra:
    """With each scan's clock, and the quantity that its unit gives: Watts and the like are irradiance.

    The row of units is among the columns, unless it was taken for part of the header, as one of moles is.
    """
    headings = found.columns.iloc[:, 0]
    parts = headings.str.extract(_APOGEE_HEADING)
    datetimes = parts["date"].str.replace("/", "-") + "T" + parts["time"].str.zfill(8)
    described = pd.DataFrame({"datetime": datetimes, "instrument": "Apogee " + parts["sensor"]}).fillna("")
    if parts["sensor"].isna().any():
        described.insert(0, "id", headings)  # The user has named some.
    others = found.columns.iloc[:, 1:]

    quantities = found.headed_quantities
    if any(unit.lower() not in ("units", *_APOGEE_UNITS) for unit in header_units):
        quantities = ["irradiance"] * len(quantities)
    for name in others:
        if name.lower() == "units":
            quantities = [_APOGEE_UNITS.get(unit.lower(), "irradiance") for unit in others[name]]
    columns = pd.concat([described, others.drop(columns=described.columns, errors="ignore")], axis=1)
    return replace(found, columns=columns, headed_quantities=quantities, headed_percent=True)


def without_dead_bands(found: TableSpectra) -> TableSpectra:
    """A CI-710s's spectra, told by two of its columns, within its useful range. Others are returned as they are."""
    spectra = found.spectra
    names = {re.sub(r"[\W_]", "", name.lower()) for name in found.columns}
    if spectra.wavelengths_nm is None or len(names & _CI710S_COLUMNS) < 2:
        return found
    low_nm, high_nm = CI710S_RANGE_NM
    useful = (spectra.wavelengths_nm >= low_nm) & (spectra.wavelengths_nm <= high_nm)
    if useful.all() or not useful.any():
        return found
    return replace(found, spectra=on_wavelengths(spectra.values[:, useful], spectra.wavelengths_nm[useful]))

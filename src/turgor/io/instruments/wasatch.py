"""Wasatch Photonics' ENLIGHTEN: settings, then the column Processed of each scan, beside the counts that it is from."""

from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.numbers import is_number
from turgor.io.instruments.scans import Scans, cut_off, in_nanometres, parsed_columns, text_cells
from turgor.io.quantities import quantity_in
from turgor.spectra.units import find_scale


def recognises(head: bytes, suffix: str) -> bool:
    return b"enlighten version" in head[:300].lower()


def read(path: Path) -> Scans:
    rows = text_cells(path)
    start, headings = _headings(path, rows)
    settings = {row[0].lower(): row for row in rows[:start] if row}
    processed = [column for column, heading in enumerate(headings) if heading == "processed"]
    raw = [column for column, heading in enumerate(headings) if heading == "raw"]

    def of_each_scan(setting: str) -> list[str]:
        """A lone scan's setting is beside its name. In an export of several, each is above its scan."""
        cells = settings.get(setting, []) + [""] * len(headings)
        if len(processed) == 1:
            return [next((cell for cell in cells[1:] if cell), "")]
        return [cells[column] for column in processed]

    # Rows of units and remarks don't start with a number. Columns that the user has added are not read.
    data = [row for row in rows[start + 1 :] if row and is_number(row[0])]
    wanted = [headings.index("wavelength"), *processed, *raw]
    cells = [[row[column] for column in wanted if column < len(row)] for row in data]
    positions, *columns = parsed_columns(path, cells, len(wanted))
    values = np.array(columns[: len(processed)])
    raw_counts = np.array(columns[len(processed) :])
    pixels = of_each_scan("pixel count")[0]
    is_interpolated = of_each_scan("interpolated")[0].lower() == "true"
    if pixels.isdecimal() and len(data) < int(pixels) and not is_interpolated:
        raise cut_off(path, f"it has {len(data):,} of {pixels} pixels")

    technique, *other_techniques = set(of_each_scan("technique"))
    exposure, *other_exposures = set(of_each_scan("integration time"))
    if other_techniques:
        raise InputError(f"{path}: an ENLIGHTEN export of several techniques. Export the scans of each by themselves.")
    quantity = _quantity(technique, values)
    if quantity == "counts" and other_exposures:
        raise InputError(f"{path}: an ENLIGHTEN export of counts at several integration times. Export each by itself.")
    # Later versions have one technique, Reflectance/Transmission, for both.
    may_be_either = quantity == "reflectance" and (not technique or "/" in technique)
    return Scans(
        wavelengths_nm=in_nanometres(path, positions),
        signal=raw_counts if len(raw_counts) == len(values) else values,
        values=values,
        quantity=quantity,
        instrument=f"Wasatch {of_each_scan('serial number')[0]}".strip(),
        times=[time.partition(".")[0] if ":" in time else time for time in of_each_scan("timestamp")],
        comments=of_each_scan("note"),
        exposure=exposure,
        full_scale=100 if technique else None,
        states_quantity=not may_be_either,
    )


def _headings(path: Path, rows: list[list[str]]) -> tuple[int, list[str]]:
    """The index of their row, and the headings in lower case."""
    for index, row in enumerate(rows):
        headings = [cell.lower() for cell in row]
        if headings.count("wavelength") == 1 and "processed" in headings:
            return index, headings
    raise InputError(
        f"{path}: an ENLIGHTEN file without the columns Wavelength and Processed. Save the scans of one "
        "spectrometer with both, in columns and not collated."
    )


def _quantity(technique: str, processed: np.ndarray) -> str:
    # Until a reference has been taken, Processed holds counts whatever the technique.
    if find_scale(processed, True) == "counts":
        return "counts"
    if not technique or "refl" in technique.lower():
        return "reflectance"
    return quantity_in(technique) or "counts"

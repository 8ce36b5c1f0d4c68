"""A table with a spectrum in each row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.wording import listing
from turgor.io.layouts.headings import BANDWIDTH, WAVELENGTH, columns_headed, fits, speaks_of_wavelengths
from turgor.io.layouts.table_spectra import TableSpectra, as_spectra, is_headed_percent, unit_of
from turgor.io.quantities import quantity_in, quantity_of_band
from turgor.io.tables.table import Block, Table
from turgor.spectra.bands import Bands, to_nanometres

_MOST_EXTRA_HEADER_ROWS = 3
# Up to so many bands, a spectrum may rise evenly by chance.
_FEW_BANDS = 10
_WAVELENGTH_TOLERANCE = 0.002


def spectra_in_rows(table: Table, first: Block, bands: Bands) -> Iterator[TableSpectra]:
    """A block of rows at a time."""
    # The CI-710s's empty column Wavelengths(nm) only labels the header.
    empty_labels = {column for column in columns_headed(table.header, WAVELENGTH) if not first.text([column]).any()}
    others = sorted(set(range(len(table.header))) - set(bands.columns) - empty_labels)
    band_names = [table.header[column] for column in bands.columns]
    quantity = quantity_of_band(band_names[0]) or quantity_in(unit_of(table, bands.columns[0]))
    in_percent = is_headed_percent(table, bands.columns[0])

    for block in table.blocks:
        values = _values(table, block, bands)
        columns = table.text(block, others)
        if block is first and bands.wavelengths_nm is None:
            bands = replace(bands, wavelengths_nm=_wavelengths_in_first_row(table, values, columns))
        is_header = _repeats_the_wavelengths(values, bands)
        if block is first:
            is_header[: _extra_header_rows(values, columns, is_header)] = True
        if is_header.any():
            values = values[~is_header]
            columns = columns[~is_header].reset_index(drop=True)
        if len(values):
            spectra = as_spectra(table, values, band_names, bands)
            yield TableSpectra(spectra, columns, [quantity] * len(values), in_percent)


def _values(table: Table, block: Block, bands: Bands) -> np.ndarray:
    """The other rows are good, so a damaged one stays in its place, without values."""
    if not block.damage:
        return table.numbers(block, bands.columns)
    sound = ~np.isin(block.row_numbers, list(block.damage))
    values = np.full((len(sound), len(bands.columns)), np.nan)
    values[sound] = table.numbers(block.only(sound), bands.columns)
    for cause in dict.fromkeys(block.damage.values()):
        rows = [str(row) for row, its_cause in block.damage.items() if its_cause == cause]
        note(f"{table.name}: row {listing(rows)} {cause}. Its spectrum is left blank.")
    return values


def _wavelengths_in_first_row(table: Table, values: np.ndarray, columns: pd.DataFrame) -> np.ndarray | None:
    """Under a header that only numbers the bands, those of a row that is labelled `wavelength`."""
    steps = np.diff(values[0])
    if not ((steps > 0).all() or (steps < 0).all()):
        return None
    wavelengths_nm = to_nanometres(values[0])
    if wavelengths_nm is None or any(speaks_of_wavelengths(cell) for cell in columns.iloc[0]):
        return wavelengths_nm
    is_above_the_rest = len(values) > 1 and np.nanmax(values[1:], initial=0) < values[0].min()
    if len(steps) > _FEW_BANDS and is_above_the_rest and np.array_equal(wavelengths_nm, values[0]):
        raise InputError(
            f"{table.name}: the first row of data seems to hold wavelengths, from {values[0, 0]:g} nm. "
            "Put them in the header, or write 'wavelength' in that row's first cell, in a column before the bands."
        )
    return None


def _repeats_the_wavelengths(values: np.ndarray, bands: Bands) -> np.ndarray:
    """For each row, whether it holds the bands' wavelengths, in nanometres or micrometres."""
    repeats = np.zeros(len(values), bool)
    if bands.wavelengths_nm is None:
        return repeats
    for wavelengths in (bands.wavelengths_nm, bands.wavelengths_nm / 1000):
        # The first band rules out nearly all rows, and is quick to check.
        rows = np.flatnonzero(np.abs(values[:, 0] / wavelengths[0] - 1) < _WAVELENGTH_TOLERANCE)
        repeats[rows] = (np.abs(values[rows] / wavelengths - 1) < _WAVELENGTH_TOLERANCE).all(axis=1)
    return repeats


def _extra_header_rows(values: np.ndarray, columns: pd.DataFrame, holds_wavelengths: np.ndarray) -> int:
    """How many rows at the top hold the bands' wavelengths, numbers or widths."""
    most = min(_MOST_EXTRA_HEADER_ROWS, len(values) - 1)
    for row in range(most):
        counts_up = values[row, 0] in (0, 1) and (np.diff(values[row]) == 1).all()
        holds_numbers = counts_up and values.shape[1] > _FEW_BANDS
        holds_widths = any(fits(cell, BANDWIDTH) for cell in columns.iloc[row])
        if not (holds_wavelengths[row] or holds_numbers or holds_widths):
            return row
    return most

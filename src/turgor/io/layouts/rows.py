"""A table with a spectrum in each row."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.wording import listing
from turgor.io.layouts.axes import FEW_BANDS, number_the_bands, repeat_the_wavelengths
from turgor.io.layouts.headings import BANDWIDTH, WAVELENGTH, columns_headed, fits, speaks_of_wavelengths
from turgor.io.layouts.table_spectra import TableSpectra, as_spectra, is_headed_percent, unit_of
from turgor.io.quantities import quantity_in, quantity_of_band
from turgor.io.tables.blocks import Block
from turgor.io.tables.table import Table
from turgor.spectra.bands import Bands, to_nanometres

_MOST_EXTRA_HEADER_ROWS = 3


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
        is_header = repeat_the_wavelengths(values, bands.wavelengths_nm) | number_the_bands(values)
        if block is first:
            is_header[: _extra_header_rows(values, columns, is_header)] = True
        if is_header.any():
            values = values[~is_header]
            columns = columns[~is_header].reset_index(drop=True)
        if len(values):
            spectra = as_spectra(table, values, band_names, bands)
            table_rows = block.row_numbers[~is_header]
            yield TableSpectra(spectra, columns, [quantity] * len(values), in_percent, table_rows=table_rows)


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
    if len(steps) > FEW_BANDS and is_above_the_rest and np.array_equal(wavelengths_nm, values[0]):
        raise InputError(
            f"{table.name}: the first row of data seems to hold wavelengths, from {values[0, 0]:g} nm. "
            "Put them in the header, or write 'wavelength' in that row's first cell, in a column before the bands."
        )
    return None


def _extra_header_rows(values: np.ndarray, columns: pd.DataFrame, is_axis: np.ndarray) -> int:
    """How many rows at the top hold the bands' wavelengths, numbers or widths."""
    most = min(_MOST_EXTRA_HEADER_ROWS, len(values) - 1)
    for row in range(most):
        holds_widths = any(fits(cell, BANDWIDTH) for cell in columns.iloc[row])
        if not (is_axis[row] or holds_widths):
            return row
    return most

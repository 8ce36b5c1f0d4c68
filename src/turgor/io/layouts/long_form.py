"""A table with a row for each spectrum and band."""

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.wording import counted, listing
from turgor.design.columns import columns_like, key_for, role_of
from turgor.design.names import name_keys, subdivided
from turgor.io.layouts.headings import ID
from turgor.io.layouts.table_spectra import (
    TableSpectra,
    as_spectra,
    bands_down,
    is_headed_percent,
    not_a_wavelength,
    quantity_of,
)
from turgor.io.tables.table import Table

_FEWEST_BANDS = 3
_MOST_CELLS_PER_VALUE = 3


def spectra_in_long_form(table: Table, band_column: int, value_columns: list[int]) -> TableSpectra:
    value_column = _value_column(table, band_column, value_columns)
    other_columns = [
        column for column, heading in enumerate(table.header) if heading and column not in (band_column, value_column)
    ]
    blocks = list(table.whole())
    values = np.concatenate([table.numbers(block, [value_column])[:, 0] for block in blocks])
    others = pd.concat([table.text(block, other_columns) for block in blocks], ignore_index=True)
    band_of_row, labels = pd.factorize(np.concatenate([block.text([band_column])[:, 0] for block in blocks]))
    bands = bands_down(table, labels.tolist(), band_column)
    strays = np.flatnonzero(~np.isin(band_of_row, bands.columns))
    if len(strays):
        row_numbers = np.concatenate([block.row_numbers for block in blocks])
        raise not_a_wavelength(table, labels[band_of_row[strays[0]]], row_numbers[strays[0]])

    spectrum_of_row, varying = _spectrum_of_each_row(others, band_of_row)
    first_rows = np.unique(spectrum_of_row, return_index=True)[1]
    columns = others.drop(columns=varying).iloc[first_rows].reset_index(drop=True)
    _check_spectra(table, columns, spectrum_of_row, band_of_row, labels)
    if varying:
        note(f"{table.name}: the columns {listing(varying)} vary within a spectrum, and were left out.")

    matrix = np.full((len(columns), len(labels)), np.nan)
    matrix[spectrum_of_row, band_of_row] = values
    spectra = as_spectra(table, matrix, labels.tolist(), bands)
    quantities = [quantity_of(table, value_column)] * len(spectra)
    return TableSpectra(spectra, columns, quantities, is_headed_percent(table, value_column))


def _value_column(table: Table, band_column: int, headed: list[int]) -> int:
    """The one that is headed as such, or else the last, if it follows the bands."""
    if len(headed) == 1:
        return headed[0]
    if not headed and band_column == len(table.header) - 2:
        return band_column + 1
    raise InputError(
        f"{table.name}: wavelengths repeat, as in long form, but it isn't clear which column holds the values. "
        "Call that one 'reflectance'."
    )


def _spectrum_of_each_row(others: pd.DataFrame, band_of_row: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """An integer for each spectrum, in the order of first appearance, and the columns that vary within one.

    Rows that agree in the other columns are one spectrum. A column that would cut a spectrum in pieces, such as a
    standard deviation or a remark, doesn't count. One that names the scan or states the design always does, but its
    spellings of one name, such as `dry` and `Dry`, cut no spectrum.
    """
    naming = [name for name in others if columns_like([name], ID) or role_of(name) not in (None, "time")]
    spectrum_of_row = np.zeros(len(others), int)
    for name in naming:
        keys = name_keys(others[name], key_for(role_of(name)))
        spectrum_of_row = subdivided(spectrum_of_row, keys)
    scans = _fewest_scans(spectrum_of_row, band_of_row)

    varying = []
    for name in others:
        finer = subdivided(spectrum_of_row, others[name])
        if finer.max() == spectrum_of_row.max():
            continue
        if _fewest_scans(finer, band_of_row) == scans:
            spectrum_of_row = finer
        elif name not in naming:
            varying.append(name)
    return spectrum_of_row, varying


def _fewest_scans(groups: np.ndarray, band_of_row: np.ndarray) -> int:
    """How many scans it takes to hold the rows: each group needs as many as its commonest band has rows."""
    rows_per_band = pd.Series(groups).groupby([groups, band_of_row], sort=False).size()
    return int(rows_per_band.groupby(level=0).max().sum())


def _check_spectra(
    table: Table, columns: pd.DataFrame, spectrum_of_row: np.ndarray, band_of_row: np.ndarray, labels: np.ndarray
) -> None:
    def name_of(spectrum: int) -> str:
        return ", ".join(repr(cell) for cell in columns.iloc[spectrum]) or "the spectrum"

    if len(columns) * len(labels) > _MOST_CELLS_PER_VALUE * len(spectrum_of_row):
        raise InputError(
            f"{table.name}: the rows don't form spectra on one set of wavelengths. In long form, keep only the "
            "wavelength, the value and columns that are the same for a whole spectrum."
        )
    sizes = np.bincount(spectrum_of_row)
    if sizes.min() < _FEWEST_BANDS:
        raise InputError(
            f"{table.name}: {name_of(int(sizes.argmin()))} has only {counted(sizes.min(), 'row')}. "
            "In long form, write a spectrum's name, plant, day and treatment alike in all of its rows."
        )
    repeats = np.flatnonzero(pd.Series(spectrum_of_row * len(labels) + band_of_row).duplicated())
    if len(repeats):
        row = repeats[0]
        raise InputError(
            f"{table.name}: {name_of(spectrum_of_row[row])} has two values at {labels[band_of_row[row]]}. "
            "Add a column that tells repeated scans apart."
        )

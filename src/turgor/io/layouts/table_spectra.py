"""What each layout gives, and the steps that they share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Spectra
from turgor.io.quantities import quantity_in, quantity_of_rows
from turgor.io.tables.table import Table, distinct
from turgor.spectra.bands import Bands, find_bands
from turgor.spectra.grid import as_float32, on_wavelengths

MAX_BANDS = 20_000


@dataclass(frozen=True, eq=False)
class TableSpectra:
    """The spectra of a table, or of one block of its rows."""

    spectra: Spectra
    """Values as written."""
    columns: pd.DataFrame
    headed_quantities: list[str]
    """What the headings say that each spectrum is, or ""."""
    headed_percent: bool = False
    """People also put such a heading over fractions."""
    full_scale: float | None = None
    """The value that stands for 100%, where that is certain."""
    left_out: tuple[str, ...] = ()
    """The headings of columns that were used or passed over, and are no spectra of their own."""
    blank: tuple[str, ...] = ()
    """The headings of columns that have no values."""
    table_rows: np.ndarray | None = None
    """As in Samples, where each spectrum is a row."""

    def quantities(self, of_title: str = "") -> list[str]:
        """Each spectrum's: by a column that gives it, or else by the headings, or else `of_title`."""
        of_rows = quantity_of_rows(self.columns) or self.headed_quantities
        return [of_row or headed or of_title for of_row, headed in zip(of_rows, self.headed_quantities, strict=True)]


def unit_of(table: Table, column: int) -> str:
    return table.units[column] if column < len(table.units) else ""


def quantity_of(table: Table, column: int) -> str:
    return quantity_in(table.header[column]) or quantity_in(unit_of(table, column))


def is_headed_percent(table: Table, column: int) -> bool:
    return re.search("%|percent", f"{table.header[column]} {unit_of(table, column)}".lower()) is not None


def as_spectra(table: Table, values: np.ndarray, band_names: Sequence[str], bands: Bands) -> Spectra:
    if len(band_names) > MAX_BANDS:
        raise InputError(
            f"{table.name}: {len(band_names):,} bands are over the limit of {MAX_BANDS:,}. Average neighbouring bands."
        )
    if bands.wavelengths_nm is None:
        return Spectra(as_float32(values), tuple(distinct(band_names)))
    return on_wavelengths(values, bands.wavelengths_nm)


def bands_down(table: Table, labels: list[str], band_column: int) -> Bands:
    """The bands among the cells of a column."""
    bands = find_bands(table.name, labels)
    if bands is None:
        raise InputError(f"{table.name}: the column {table.header[band_column]!r} holds fewer than three wavelengths.")
    return bands


def not_a_wavelength(table: Table, label: str, row: int) -> InputError:
    return InputError(f"{table.name}: row {row} has {label[:40]!r} in place of a wavelength. Correct or delete it.")

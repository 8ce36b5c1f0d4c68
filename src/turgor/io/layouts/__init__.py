"""Spectra in a table: one in each row, one in each column, or one value in each row (long form).

The headings say which. Where they leave two readings, the user is asked for `layout=`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import is_number
from turgor.io.layouts.columns import spectra_in_columns
from turgor.io.layouts.headings import (
    AXIS,
    MAYBE_WAVELENGTH,
    PROCESSED,
    REFLECTANCE,
    SPREAD,
    VALUE,
    WAVELENGTH,
    columns_headed,
    fits,
    speaks_of_wavelengths,
)
from turgor.io.layouts.instrument_tables import apogee_scans, is_apogee
from turgor.io.layouts.long_form import spectra_in_long_form
from turgor.io.layouts.rows import spectra_in_rows
from turgor.io.layouts.table_spectra import TableSpectra, quantity_of
from turgor.io.quantities import RATIOS, channel_in
from turgor.io.source import UNSTATED, Source
from turgor.io.tables.blocks import Block
from turgor.io.tables.table import Table
from turgor.spectra.bands import Bands, find_bands, nearly_in_order

A_LOG = "a gas-exchange log, not spectra. It goes to `turgor label`."
_MOST_BANDS_AS_TRAITS = 20
# A first column with fewer or narrower wavelengths than these more likely numbers pots or rows.
_FEWEST_UNHEADED_BANDS = 10
_LEAST_UNHEADED_RANGE_NM = 100


def spectra_in(table: Table, stated: Source = UNSTATED, *, raw: bool = False) -> Iterator[TableSpectra]:
    """With `raw`, a sample's counts are not divided by its reference."""
    layout = stated.layout
    first = next(table.blocks)
    table = replace(table, blocks=chain([first], table.blocks))
    band_column = _band_column(table, first, layout)
    if band_column is None:
        yield from spectra_in_rows(table, first, _bands_across(table))
        return
    value_columns = _value_columns(table, stated.quantity)
    if layout == "long" or (layout is None and _is_long_form(table, first, band_column, value_columns)):
        yield spectra_in_long_form(table, band_column, value_columns)
        return
    found = spectra_in_columns(table, band_column, stated, raw=raw)
    yield apogee_scans(found, table.units) if is_apogee(table.header) else found


def band_columns(header: Sequence[str]) -> list[str]:
    """Those of spectra that share a table with other measurements, which have no use for them."""
    bands = find_bands("The table", header)
    if bands is None or len(bands.columns) <= _MOST_BANDS_AS_TRAITS:
        return []
    return [header[column] for column in bands.columns]


def _bands_across(table: Table) -> Bands:
    bands = find_bands(table.name, table.header)
    # Only without bands, since a table of spectra may have had a log's columns joined to it.
    if bands is None and "gsw" in table.header and not {"obs", "Obs#"}.isdisjoint(table.header):
        raise InputError(f"{table.name}: {A_LOG}")
    if bands is None:
        headings = ", ".join(repr(name[:30]) for name in table.header[:8])
        raise InputError(
            f"{table.name}: found neither bands nor a 'file' column of photos among the columns {headings}. "
            "Head three or more bands with their wavelengths, such as 550, X550 or 550 nm. "
            "If the wavelengths run down the first column, give `Source(data, layout='columns')`."
        )
    return bands


def _band_column(table: Table, first: Block, layout: str | None) -> int | None:
    """The column that holds the bands, or None if they run across the header."""
    if layout == "rows":
        return None
    if is_apogee(table.header):
        return 0
    across = find_bands(table.name, table.header)
    column = _column_headed_as_bands(table, first, across)
    if column is not None:
        return column
    if layout is None:
        return 0 if _bands_are_in_first_column(table, first, across) else None
    headed = [*columns_headed(table.header, WAVELENGTH), *columns_headed(table.header, MAYBE_WAVELENGTH)]
    if headed:
        return headed[0]
    return 0 if layout == "columns" else max(len(table.header) - 2, 0)


def _column_headed_as_bands(table: Table, first: Block, across: Bands | None) -> int | None:
    """Beside such a column, headings such as leaf1, leaf2 or 301, 302 name spectra."""

    def outranks_the_header(down: Bands | None) -> bool:
        return down is not None and (down.wavelengths_nm is not None or not are_plainly_bands(across))

    for column in columns_headed(table.header, WAVELENGTH):
        if across is None or outranks_the_header(find_bands(table.name, _cells(first, column))):
            return column
    if across and across.wavelengths_nm is not None:
        return None
    for column in columns_headed(table.header, MAYBE_WAVELENGTH):
        if outranks_the_header(_bands_in_most_cells(table, first, column)):
            return column
    return None


def _bands_are_in_first_column(table: Table, first: Block, across: Bands | None) -> bool:
    """For a table with no column that is plainly headed as that of the bands."""
    corner = table.header[0]
    if across and across.wavelengths_nm is not None:
        # As in `wl,301,302,303`.
        if fits(corner, MAYBE_WAVELENGTH) and _first_column_looks_like_bands(table, first):
            raise _two_layouts(table)
        return False
    corner_allows_it = not corner or is_number(corner) or speaks_of_wavelengths(corner)
    if not corner_allows_it and (across is None or across.plainly_named):
        return False
    if not _first_column_looks_like_bands(table, first):
        return False
    if corner_allows_it and not are_plainly_bands(across):
        return True
    raise _two_layouts(table)


def _first_column_looks_like_bands(table: Table, first: Block) -> bool:
    down = _bands_in_most_cells(table, first, 0)
    if down is None or len(down.columns) < _FEWEST_UNHEADED_BANDS:
        return False
    if down.wavelengths_nm is None:
        return down.plainly_named
    return nearly_in_order(down.wavelengths_nm) and bool(np.ptp(down.wavelengths_nm) >= _LEAST_UNHEADED_RANGE_NM)


def _bands_in_most_cells(table: Table, first: Block, column: int) -> Bands | None:
    """None unless most of the column's cells are bands."""
    labels = _cells(first, column)
    bands = find_bands(table.name, labels)
    return bands if bands and 2 * len(bands.columns) >= len(labels) else None


def _cells(block: Block, column: int) -> list[str]:
    return block.text([column])[:, 0].tolist()


def are_plainly_bands(bands: Bands | None) -> bool:
    """Whether they are wavelengths or are called x1, x2 or the like, unlike leaf1 and leaf2."""
    return bands is not None and (bands.plainly_named or bands.wavelengths_nm is not None)


def _two_layouts(table: Table) -> InputError:
    return InputError(
        f"{table.name}: both its headings and its first column could be bands. Say where the spectra are, "
        "with `Source(data, layout='rows')` or `Source(data, layout='columns')`."
    )


def _value_columns(table: Table, quantity: str | None) -> list[int]:
    """Those whose headings name a kind of value, and not a spectrum."""
    values = columns_headed(table.header, VALUE)
    of_quantity = [column for column in values if quantity_of(table, column) == quantity]
    results = columns_headed(table.header, REFLECTANCE) or columns_headed(table.header, PROCESSED)
    return of_quantity or results or values


def _is_long_form(table: Table, first: Block, band_column: int, value_columns: list[int]) -> bool:
    """Whether most wavelengths come more than once, or one column among several is headed as that of the values."""
    labels = pd.Series(_cells(first, band_column))
    if labels.duplicated(keep=False).mean() > 0.5:
        return True
    has_references = any(channel_in(heading) in ("reference", "dark") for heading in table.header)
    if len(value_columns) != 1 or len(table.header) <= 2 or has_references:
        return False
    _refuse_spectra_beside_the_values(table, first, band_column, value_columns[0])
    return True


def _refuse_spectra_beside_the_values(table: Table, first: Block, band_column: int, value_column: int) -> None:
    """A heading such as `R` or `intensity` doesn't rule out that the other columns of numbers are spectra too."""
    if quantity_of(table, value_column) in RATIOS or fits(table.header[value_column], PROCESSED):
        return
    for column in range(band_column + 1, len(table.header)):
        heading = table.header[column]
        is_explained = any(fits(heading, pattern) for pattern in (AXIS, SPREAD, VALUE)) or channel_in(heading)
        if column == value_column or is_explained or speaks_of_wavelengths(heading):
            continue
        if sum(is_number(cell) for cell in set(_cells(first, column))) > 1:
            raise InputError(
                f"{table.name}: {table.header[value_column]!r} could hold the only spectrum, or {heading!r} could be "
                "one too. Say which, with `Source(data, layout='long')` or `Source(data, layout='columns')`."
            )

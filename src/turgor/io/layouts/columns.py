"""A table with a spectrum in each column."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS, SPREADSHEET_ERRORS, is_number, numbers
from turgor.io.layouts.axes import FEW_BANDS, look_like_wavelengths, number_the_bands, repeat_the_wavelengths
from turgor.io.layouts.headings import AXIS, PROCESSED, REFLECTANCE, VALUE, WAVELENGTH, fits, speaks_of_wavelengths
from turgor.io.layouts.references import without_references
from turgor.io.layouts.table_spectra import (
    TableSpectra,
    as_spectra,
    bands_down,
    is_headed_percent,
    not_a_wavelength,
    quantity_of,
)
from turgor.io.quantities import channel_in
from turgor.io.source import Source
from turgor.io.tables.blocks import Block
from turgor.io.tables.table import Table, distinct
from turgor.spectra.bands import to_nanometres

_ROWS_LOOKED_AT = 50


def spectra_in_columns(table: Table, band_column: int, stated: Source, *, raw: bool) -> TableSpectra:
    """Rows whose label is no band, such as `treatment`, become columns."""
    blocks = list(table.whole())
    labels = np.concatenate([block.text([band_column])[:, 0] for block in blocks])
    bands = bands_down(table, labels.tolist(), band_column)
    is_band = np.isin(np.arange(len(labels)), bands.columns)
    block_ends = np.cumsum([len(block.row_numbers) for block in blocks])
    is_band_by_block = np.split(is_band, block_ends[:-1])

    first_bands = blocks[0].only(is_band_by_block[0])
    numeric = _columns_of_numbers(table, first_bands, band_column)
    values = np.concatenate(
        [table.numbers(block.only(rows), numeric) for block, rows in zip(blocks, is_band_by_block, strict=True)]
    ).T
    corner = table.header[band_column]
    band_names = list(labels[is_band])
    has_header = not all(is_number(text) for text in [corner, *_headings(table, numeric), *band_names])
    if not has_header:
        # What stood in for it is the first band.
        band_names.insert(0, corner)
        bands = replace(bands, wavelengths_nm=to_nanometres(numbers(pd.Series(band_names))))
        values = np.column_stack([numbers(pd.Series(_headings(table, numeric))), values])

    is_blank = np.isnan(values).all(axis=1)
    is_no_spectrum = _are_no_spectra(table, numeric, values, bands.wavelengths_nm)
    is_scan = ~is_blank & ~is_no_spectrum
    scans = list(compress(numeric, is_scan))
    if not scans:
        raise _no_values(table)

    other_rows = [block.only(~rows) for block, rows in zip(blocks, is_band_by_block, strict=True)]
    columns = _rows_as_columns(table, other_rows, labels, is_band, scans)
    headings = _headings(table, scans)
    names_a_kind_of_value = any(fits(headings[0], pattern) for pattern in (REFLECTANCE, VALUE, PROCESSED))
    if has_header and (len(headings) > 1 or not names_a_kind_of_value):
        # A table turned on its side keeps the name of its first column, such as `plant`, in the corner.
        name = corner if corner and not speaks_of_wavelengths(corner) else "id"
        columns.insert(0, distinct([*columns, name])[-1], pd.Series(headings, dtype="str"))

    passed_over = _passed_over_on_the_left(table, first_bands, list(range(min(band_column, *numeric))))
    passed_over += compress(_headings(table, numeric), is_no_spectrum)
    found = TableSpectra(
        as_spectra(table, values[is_scan], band_names, bands),
        columns,
        [quantity_of(table, column) for column in scans],
        is_headed_percent(table, scans[0]),
        left_out=tuple(dict.fromkeys(passed_over)),
        blank=tuple(compress(_headings(table, numeric), is_blank & ~is_no_spectrum)),
    )
    return without_references(table, found, headings, stated, raw=raw)


def _headings(table: Table, columns: list[int]) -> list[str]:
    return [table.header[column] for column in columns]


def _columns_of_numbers(table: Table, band_rows: Block, band_column: int) -> list[int]:
    """To the right of the bands or, if there are none there, to their left."""
    beside = list(range(band_column + 1, len(table.header))) or list(range(band_column))
    top = band_rows.only(np.arange(min(len(band_rows.row_numbers), _ROWS_LOOKED_AT)))
    numeric = []
    for column, cells in zip(beside, top.text(beside).T, strict=True):
        # A column of remarks has text and no number; a scan may start with blanks.
        starts_blank = table.header[column] and all(cell.lower() in BLANKS for cell in cells)
        if starts_blank or any(is_number(cell) for cell in cells):
            numeric.append(column)
    if not numeric:
        raise _no_values(table)
    return numeric


def _no_values(table: Table) -> InputError:
    return InputError(f"{table.name}: there are wavelengths but no values. Add a column for each spectrum.")


def _passed_over_on_the_left(table: Table, band_rows: Block, columns: list[int]) -> list[str]:
    """The headings before the bands. Names and numberings stand there, but nothing says that a spectrum doesn't."""
    for column, cells in zip(columns, band_rows.text(columns).T, strict=True):
        if fits(table.header[column], AXIS) or not all(is_number(cell) for cell in cells):
            continue
        steps = np.diff(table.numbers(band_rows, [column])[:, 0])
        if (steps > 0).any() and (steps < 0).any():
            raise InputError(
                f"{table.name}: the column {table.header[column]!r} could be a spectrum, but stands before the "
                "wavelengths while others follow them. Make the wavelengths the first column, or delete it."
            )
    return [heading for heading in _headings(table, columns) if heading]


def _are_no_spectra(
    table: Table, columns: list[int], values: np.ndarray, wavelengths_nm: np.ndarray | None
) -> np.ndarray:
    """For each column, whether it describes the bands, or repeats one number such as a setting."""
    headings = _headings(table, columns)
    is_axis = np.array([fits(heading, AXIS) for heading in headings]) | repeat_the_wavelengths(values, wavelengths_nm)
    # A dark or a white reference may have any shape.
    is_channel = np.array([channel_in(heading) != "" for heading in headings])

    is_headed_as_bands = np.array([fits(heading, WAVELENGTH) for heading in headings])
    holds_wavelengths = look_like_wavelengths(values) | (is_headed_as_bands & ~np.isnan(values).all(axis=1))
    other_grids = np.flatnonzero(holds_wavelengths & ~is_axis & ~is_channel)
    if len(other_grids):
        # The scans beside it would be put on the wrong wavelengths.
        column = columns[other_grids[0]]
        raise InputError(
            f"{table.name}: column {column + 1}, {table.header[column]!r}, holds other wavelengths than the first. "
            "Save the scans of each set of wavelengths as a file of their own, with one column of wavelengths."
        )

    is_axis |= number_the_bands(values) & ~is_channel
    is_constant = (values == values[:, :1]).all(axis=1) & (values.shape[1] > FEW_BANDS)
    if (is_constant | is_axis | is_channel).all():
        return is_axis  # A scan of the white panel or the dark, saved by itself.
    return is_axis | (is_constant & ~is_channel)


def _rows_as_columns(
    table: Table, other_rows: Sequence[Block], labels: np.ndarray, is_band: np.ndarray, scans: list[int]
) -> pd.DataFrame:
    """The rows that are no bands, turned so that each spectrum has a row."""
    cells = np.concatenate([block.text(scans) for block in other_rows])
    filled = (cells != "").any(axis=1)
    row_numbers = np.concatenate([block.row_numbers for block in other_rows])[filled]
    positions = np.flatnonzero(~is_band)[filled]
    first_band, last_band = np.flatnonzero(is_band)[[0, -1]]
    for position, row_number in zip(positions, row_numbers, strict=True):
        if first_band < position < last_band or labels[position].lower() in (*BLANKS, *SPREADSHEET_ERRORS):
            raise not_a_wavelength(table, labels[position], row_number)
    return pd.DataFrame(cells[filled].T, range(len(scans)), distinct(labels[positions]), dtype="str")

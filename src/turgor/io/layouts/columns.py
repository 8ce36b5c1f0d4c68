"""A table with a spectrum in each column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS, SPREADSHEET_ERRORS, is_number, numbers
from turgor.io.layouts.headings import REFLECTANCE, VALUE, fits, speaks_of_wavelengths
from turgor.io.layouts.table_spectra import (
    TableSpectra,
    as_spectra,
    bands_down,
    is_headed_percent,
    not_a_wavelength,
    quantity_of,
)
from turgor.io.quantities import RATIOS, channel_in, ratio
from turgor.io.tables.table import Block, Table, distinct
from turgor.spectra.bands import to_nanometres

_ROWS_LOOKED_AT = 50
# A plant may be called reference too, but is not this much brighter than all the others.
_LEAST_WHITE_OVER_SAMPLES = 1.15


def spectra_in_columns(table: Table, band_column: int, *, raw: bool, layout_is_stated: bool) -> TableSpectra:
    """Rows whose label is no band, such as `treatment`, become columns."""
    blocks = list(table.whole())
    labels = np.concatenate([block.text([band_column])[:, 0] for block in blocks])
    bands = bands_down(table, labels.tolist(), band_column)
    is_band = np.isin(np.arange(len(labels)), bands.columns)
    block_ends = np.cumsum([len(block.row_numbers) for block in blocks])
    is_band_by_block = np.split(is_band, block_ends[:-1])

    scans = _scan_columns(table, blocks[0].only(is_band_by_block[0]), band_column)
    values = np.concatenate(
        [table.numbers(block.only(rows), scans) for block, rows in zip(blocks, is_band_by_block, strict=True)]
    ).T
    other_rows = [block.only(~rows) for block, rows in zip(blocks, is_band_by_block, strict=True)]
    columns = _rows_as_columns(table, other_rows, labels, is_band, scans)

    corner = table.header[band_column]
    headings = [table.header[column] for column in scans]
    band_names = list(labels[is_band])
    if all(is_number(text) for text in [corner, *headings, *band_names]):
        # There was no header: what stood in for it is the first band.
        band_names.insert(0, corner)
        bands = replace(bands, wavelengths_nm=to_nanometres(numbers(pd.Series(band_names))))
        values = np.column_stack([numbers(pd.Series(headings)), values])
    elif len(headings) > 1 or not (fits(headings[0], REFLECTANCE) or fits(headings[0], VALUE)):
        # A table turned on its side keeps the name of its first column, such as `plant`, in the corner.
        name = corner if corner and not speaks_of_wavelengths(corner) else "id"
        columns.insert(0, distinct([*columns, name])[-1], pd.Series(headings, dtype="str"))

    quantities = [quantity_of(table, column) for column in scans]
    spectra = as_spectra(table, values, band_names, bands)
    found = TableSpectra(spectra, columns, quantities, is_headed_percent(table, scans[0]))
    channels = np.array([channel_in(heading) for heading in headings])
    if not _has_references(found, channels, layout_is_stated):
        return found
    _check_white_reference(table, found, headings, channels)
    return _without_references(found, headings, channels, raw)


def _scan_columns(table: Table, band_rows: Block, band_column: int) -> list[int]:
    """Those that hold spectra: to the right of the bands or, if there are none there, to their left."""
    beside = list(range(band_column + 1, len(table.header))) or list(range(band_column))
    top = band_rows.only(np.arange(min(len(band_rows.row_numbers), _ROWS_LOOKED_AT)))
    scans = []
    for column, cells in zip(beside, top.text(beside).T, strict=True):
        # A column of remarks has text and no number; a scan that failed has a name and nothing else.
        has_failed = table.header[column] and all(cell.lower() in BLANKS for cell in cells)
        if has_failed or any(is_number(cell) for cell in cells):
            scans.append(column)
    if not scans:
        raise InputError(f"{table.name}: there are wavelengths but no values. Add a column for each spectrum.")
    return scans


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


def _is_stored_ratio(found: TableSpectra, channels: np.ndarray) -> np.ndarray:
    """For each column, whether it is the reflectance or the like that the instrument's software worked out."""
    return (channels == "") & np.isin(found.headed_quantities, RATIOS)


def _is_sample(found: TableSpectra, channels: np.ndarray) -> np.ndarray:
    return ~np.isin(channels, ["reference", "dark"]) & ~_is_stored_ratio(found, channels)


def _has_references(found: TableSpectra, channels: np.ndarray, layout_is_stated: bool) -> bool:
    """Whether the headings say that some columns are no spectra of their own, but serve to work one out."""
    if "sample" in channels:
        return "reference" in channels or "dark" in channels or bool(_is_stored_ratio(found, channels).any())
    only_references = np.isin(channels, ["reference", "dark"]).all()
    return "reference" in channels and not only_references and not layout_is_stated


def _check_white_reference(table: Table, found: TableSpectra, headings: list[str], channels: np.ndarray) -> None:
    is_sample = _is_sample(found, channels)
    if "sample" in channels or not is_sample.any():
        return
    levels = pd.DataFrame(found.spectra.values).median(axis=1)
    for column in np.flatnonzero(channels == "reference"):
        if not levels[column] > _LEAST_WHITE_OVER_SAMPLES * levels[is_sample].max():
            raise InputError(
                f"{table.name}: the column {headings[column]!r} is headed as a white reference, but is hardly brighter "
                "than the others. If each column is a spectrum of its own, give `Source(data, layout='columns')`."
            )


def _without_references(found: TableSpectra, headings: list[str], channels: np.ndarray, raw: bool) -> TableSpectra:
    """Where a sample, its dark and its white reference stand side by side, only their ratio is a spectrum."""
    is_stored_ratio = _is_stored_ratio(found, channels)
    is_sample = _is_sample(found, channels)
    takes_stored_ratio = is_stored_ratio.any() and not (raw and is_sample.any())
    kept = is_stored_ratio if takes_stored_ratio else is_sample

    all_values = found.spectra.values
    values = all_values[kept]
    quantities = np.array(found.headed_quantities)[kept].tolist()
    full_scale = None
    if "reference" in channels and not takes_stored_ratio and not raw:
        white = all_values[channels == "reference"].mean(axis=0)
        dark = all_values[channels == "dark"].mean(axis=0) if "dark" in channels else 0
        reflectance = ratio(values - dark, white - dark)
        if reflectance is not None:
            values = reflectance
            quantities = ["reflectance"] * len(values)
            full_scale = 1

    columns = found.columns[kept].reset_index(drop=True)
    if len(values) == 1 and "sample" in channels:
        columns = columns.drop(columns="id", errors="ignore")  # A lone sample's heading is no name.
    return replace(
        found,
        spectra=replace(found.spectra, values=values),
        columns=columns,
        headed_quantities=quantities,
        full_scale=full_scale,
        left_out=tuple(np.array(headings)[~kept].tolist()),
    )

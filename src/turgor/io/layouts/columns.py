"""A spectrum in each column, beside a column of wavelengths."""

from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.io.layouts.common import (
    MAYBE_WAVELENGTH,
    REFLECTANCE,
    VALUE,
    WAVELENGTH,
    Part,
    as_spectra,
    bands_among,
    no_wavelength,
)
from turgor.io.tables.numbers import BLANKS, SPREADSHEET_ERRORS, is_number, numbers
from turgor.io.tables.table import Table, distinct
from turgor.spectra.bands import to_nanometres


def in_columns(table: Table, axis: int) -> Part:
    """Rows whose label is no band, such as `treatment`, become columns."""
    blocks = list(table.whole())
    labels = np.concatenate([block.text([axis])[:, 0] for block in blocks])
    bands = bands_among(table, labels.tolist(), axis)
    is_band = np.isin(np.arange(len(labels)), bands.columns)
    beside = list(range(axis + 1, len(table.header))) or list(range(axis))
    top = blocks[0].only(np.flatnonzero(is_band[: len(blocks[0].row_numbers)])[:50]).text(beside).T
    # A column of remarks has text and no number; a spectrum that failed has a name and nothing else.
    scans = [
        column
        for column, cells in zip(beside, top, strict=True)
        if any(map(is_number, cells)) or (table.header[column] and all(cell.lower() in BLANKS for cell in cells))
    ]
    if not scans:
        raise InputError(f"{table.source}: there are wavelengths but no values. Add a column for each spectrum.")
    values, text, start = [], [], 0
    for block in blocks:
        rows = is_band[start : (start := start + len(block.row_numbers))]
        values.append(table.numbers(block.only(rows), scans))
        text.append(block.only(~rows).text(scans))
    about = np.concatenate(text)
    kept = (about != "").any(axis=1)
    for row in np.flatnonzero(~is_band)[kept]:
        if bands.columns[0] < row < bands.columns[-1] or labels[row].lower() in (*BLANKS, *SPREADSHEET_ERRORS):
            raise no_wavelength(table, labels[row], np.concatenate([block.row_numbers for block in blocks])[row])
    columns = pd.DataFrame(about[kept].T, range(len(scans)), distinct(labels[~is_band][kept]), dtype="str")
    ids, matrix, names = [table.header[column] for column in scans], np.concatenate(values).T, list(labels[is_band])
    if is_number(table.header[axis]) and all(map(is_number, [*ids, *names])):
        # There was no header: what stood in for it is the first band.
        names.insert(0, table.header[axis])
        bands = replace(bands, wavelengths_nm=to_nanometres(numbers(pd.Series(names))))
        matrix = np.column_stack([numbers(pd.Series(ids)), matrix])
    elif len(ids) > 1 or not (REFLECTANCE.fullmatch(ids[0]) or VALUE.fullmatch(ids[0])):
        corner = table.header[axis]
        # A table turned on its side keeps the name of its first column, such as `plant`, in the corner.
        named = corner and not (WAVELENGTH.fullmatch(corner) or MAYBE_WAVELENGTH.fullmatch(corner))
        columns.insert(0, distinct([*columns, corner if named else "id"])[-1], pd.Series(ids, dtype="str"))
    return Part(as_spectra(table, matrix, names, bands), columns, ids[0])

"""Long form: a wavelength and a value in each row."""

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.io.layouts.common import Part, as_spectra, bands_among, no_wavelength
from turgor.io.tables.keys import PLANT, column_like
from turgor.io.tables.table import Table, distinct


def in_long_form(table: Table, axis: int, values: list[int]) -> Part:
    """Rows that agree in every other column are one spectrum."""
    if len(values) != 1:
        raise InputError(
            f"{table.source}: wavelengths repeat, as in long form, but it isn't clear which column holds the values. "
            "Call that one 'reflectance'."
        )
    keys = [column for column in range(len(table.header)) if column not in (axis, *values) and table.header[column]]
    spectra: dict[tuple[str, ...], int] = {}
    labels: dict[str, int] = {}
    rows, places, cells, row_numbers = [], [], [], []
    for block in table.whole():
        rows.append(np.array([spectra.setdefault(tuple(key), len(spectra)) for key in block.text(keys).tolist()]))
        places.append(np.array([labels.setdefault(label, len(labels)) for label in block.text([axis])[:, 0]]))
        cells.append(table.numbers(block, values)[:, 0])
        row_numbers.append(block.row_numbers)
    bands, row, place = bands_among(table, list(labels), axis), np.concatenate(rows), np.concatenate(places)
    columns = pd.DataFrame(list(spectra), range(len(spectra)), distinct(table.header[key] for key in keys), dtype="str")
    if (stray := ~np.isin(place, bands.columns)).any():
        raise no_wavelength(table, list(labels)[place[stray.argmax()]], np.concatenate(row_numbers)[stray.argmax()])
    if len(columns) * len(labels) > len(row):
        row, columns = _rejoined(row, place, columns)
    if len(columns) * len(labels) > 3 * len(row):
        raise InputError(
            f"{table.source}: the rows don't form spectra on one set of wavelengths. In long form, keep only the "
            "wavelength, the value and columns that are the same for a whole spectrum."
        )
    if (twice := pd.Series(row * len(labels) + place).duplicated()).any():
        again = int(twice.argmax())
        raise InputError(
            f"{table.source}: {', '.join(columns.iloc[row[again]]) or 'the spectrum'} has two values at "
            f"{list(labels)[place[again]]}. Add a column that tells repeated scans apart."
        )
    matrix = np.full((len(columns), len(labels)), np.nan)
    matrix[row, place] = np.concatenate(cells)
    names = np.array(list(labels))[list(bands.columns)].tolist()
    return Part(as_spectra(table, matrix[:, bands.columns], names, bands), columns, table.header[values[0]])


def _rejoined(row: np.ndarray, place: np.ndarray, columns: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Make spectra whole that a remark, a typing slip or a column such as `sd` has cut into pieces."""
    names = [
        name for pattern in ("id|(sample|spectrum|scan)(id)?", *PLANT) if (name := column_like(columns, [pattern]))
    ]

    def numbered(keys: list[str]) -> np.ndarray:
        return columns.groupby(keys, sort=False).ngroup().to_numpy() if keys else np.zeros(len(columns), int)

    keys = list(columns)
    for name in reversed(columns.columns):
        fewer = [key for key in keys if key != name]
        # The last column that names a spectrum stays, or two plants on different wavelengths would become one.
        named = not names or set(names) & set(fewer)
        if named and not pd.Series(numbered(fewer)[row] * (place.max() + 1) + place).duplicated().any():
            keys = fewer
    spectrum, sizes = numbered(keys), np.bincount(row)
    # A column keeps the entry that most of the spectrum's rows have, if there is one.
    half = np.bincount(spectrum, sizes)[spectrum] / 2
    usual = {
        name: cells.where(pd.Series(sizes).groupby([spectrum, cells]).transform("sum") > half)
        for name, cells in columns.items()
    }
    whole = pd.DataFrame(usual, columns.index).groupby(spectrum).first()
    return spectrum[row], whole.dropna(axis=1, how="all").fillna("").astype("str").reset_index(drop=True)

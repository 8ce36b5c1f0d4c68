"""Spectra in a table: one in each row, one in each column, or one value in each row (long form)."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from turgor.core.errors import InputError
from turgor.io.layouts.columns import in_columns
from turgor.io.layouts.common import MAYBE_WAVELENGTH, REFLECTANCE, VALUE, WAVELENGTH, Part, as_spectra
from turgor.io.layouts.long import in_long_form
from turgor.io.tables.blocks import Block
from turgor.io.tables.numbers import is_number
from turgor.io.tables.table import Table
from turgor.spectra.bands import Bands, find_bands


def spectra_in(table: Table) -> Iterator[Part]:
    first = next(table.blocks)
    table = replace(table, blocks=chain([first], table.blocks))
    axis = _axis(table, first)
    if axis is None:
        if (bands := find_bands(table.source, table.header)) is None:
            raise InputError(
                f"{table.source}: found neither bands nor a 'file' column of photos among the columns "
                f"{', '.join(repr(name[:30]) for name in table.header[:8])}. "
                "Head three or more bands with their wavelengths, such as 550, X550 or 550 nm."
            )
        yield from _in_rows(table, bands)
        return
    labels = first.text([axis])[:, 0]
    values = _columns_like(table, REFLECTANCE) or _columns_like(table, VALUE)
    if len(set(labels)) < 0.6 * len(labels) or (len(values) == 1 and len(table.header) > 2):
        last = len(table.header) - 1
        yield in_long_form(table, axis, values or ([last] if axis == last - 1 else []))
    else:
        yield in_columns(table, axis)


def _columns_like(table: Table, pattern: re.Pattern[str]) -> list[int]:
    return [column for column, name in enumerate(table.header) if len(name) < 60 and pattern.fullmatch(name)]


def _axis(table: Table, first: Block) -> int | None:
    """The column that holds the bands, if they run down the table.

    Beside it, headings such as leaf1, leaf2 or 301, 302 name spectra; but a column of pot numbers is no such column.
    """
    across = find_bands(table.source, table.header)
    for column in _columns_like(table, WAVELENGTH):
        if across is None or find_bands(table.source, first.text([column])[:, 0].tolist()):
            return column
    if across and across.wavelengths_nm is not None:
        return None
    for column in [*_columns_like(table, MAYBE_WAVELENGTH), 0]:
        labels = first.text([column])[:, 0].tolist()
        down = find_bands(table.source, labels)
        if down is None or len(down.columns) < len(labels) / 2:
            continue
        if MAYBE_WAVELENGTH.fullmatch(table.header[column]):
            return column
        # Beside x1, x2, ... whole numbers are the rows' own. R heads the columns of a turned table V1, V2, ...
        row_numbers = all(map(str.isdecimal, labels)) and table.header[1:2] != ("V1",)
        if len(down.columns) < 10 or (across and across.plainly_named and (table.header[0] or row_numbers)):
            continue
        if down.wavelengths_nm is None:
            if down.plainly_named and across and not across.plainly_named:
                return column
        elif abs(np.sign(np.diff(down.wavelengths_nm)).mean()) > 0.9 and np.ptp(down.wavelengths_nm) >= 100:
            # A sheet of pots 301, 302, 303 has text beside them.
            beside = first.only(np.array(down.columns[:1])).text(range(1, len(table.header)))[0]
            if all(is_number(cell) for cell in beside if len(cell) > 3):
                return column
    return None


def _in_rows(table: Table, bands: Bands) -> Iterator[Part]:
    others = sorted(set(range(len(table.header))) - set(bands.columns))
    names = [table.header[column] for column in bands.columns]
    for block in table.blocks:
        spectra = as_spectra(table, table.numbers(block, bands.columns), names, bands)
        yield Part(spectra, table.text(block, others), names[0])

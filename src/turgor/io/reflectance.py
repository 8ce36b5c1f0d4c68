"""From the values in an instrument's file or a table to Samples of reflectance, as a fraction."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import is_number
from turgor.core.progress import note
from turgor.core.samples import Samples, Spectra
from turgor.core.wording import listing
from turgor.design.columns import column_like
from turgor.design.days import with_date_of_table
from turgor.io.files import File
from turgor.io.instruments.scans import Scans
from turgor.io.layouts import spectra_in
from turgor.io.layouts.headings import ID
from turgor.io.layouts.instrument_tables import CI710S_RANGE_NM, without_dead_bands
from turgor.io.layouts.table_spectra import TableSpectra
from turgor.io.quantities import from_absorbance, quantity_of_title, usable_spectra, why_unusable
from turgor.io.run import Run
from turgor.io.tables.table import Table
from turgor.spectra.named_bands import named_band
from turgor.spectra.steps import without_steps
from turgor.spectra.units import FRACTION_UP_TO, Scale, find_scale, is_doubtful, looks_like_absorbance

_INSTRUMENT_COLUMNS = pd.Index(["datetime", "instrument", "comment", "quantity", "error_codes"])
# As `_table_ids` writes them.
_ROW_NUMBER = re.compile(r"(.+\.(csv|tsv|txt|xlsx?|parquet):)?\d+", re.IGNORECASE)
_SCALE_REMARKS = {
    "percent": "the values are in percent, and were turned into fractions.",
    "counts": "the values are far above 100, so they are not reflectance. For raw counts, use convert with `white=`.",
}


def from_scans(scans: Scans, file: File, format: str, run: Run) -> Samples:
    if run.raw:
        spectra = scans.spectra(scans.signal)
        quantity = scans.quantity
    else:
        spectra, quantity = _reflectance_of_scans(scans, file, format, run)
    times = run.clocks.times(scans, format, run.source.date_order)
    rows = [
        [time, scans.instrument, comment, scans.quantity_as_written or quantity, scans.error_codes]
        for time, comment in zip(times, scans.comments, strict=True)
    ]
    # One block of objects: a frame of five text columns would take longer to build than the file takes to read.
    columns = pd.DataFrame(np.array(rows, object), columns=_INSTRUMENT_COLUMNS, dtype=object)
    if run.raw:
        columns["exposure"] = scans.exposure
    numbered = [f"{file.name}:{row}" for row in range(1, len(rows) + 1)] if len(rows) > 1 else [file.name]
    return Samples(tuple(scans.names or numbered), spectra, columns)


def _reflectance_of_scans(scans: Scans, file: File, format: str, run: Run) -> tuple[Spectra, str]:
    """The spectra as fractions, and their quantity: reflectance, unless the user asked for transmittance."""
    marks = [scans.quantity if scans.states_quantity else ""]
    usable, quantity = usable_spectra(marks, run.source.quantity, may_overrule=run.alone)
    if scans.values is None or not usable.all():
        raise InputError(f"{file.path}: {why_unusable(scans.quantity, run.source.quantity)}")
    spectra = scans.spectra(scans.values)
    _refuse_unmarked_absorbance(str(file.path), spectra, marks, run)

    stated_scale = run.source.full_scale
    # A file that doesn't say what it holds can't outrank the user on its unit.
    full_scale = (scans.full_scale or stated_scale) if scans.states_quantity else (stated_scale or scans.full_scale)
    if full_scale is None:
        scale = _scale_of(spectra)
        if scale == "counts" and format == "envi":
            raise InputError(f"{file.path}: it holds scaled values. Give the scale, as in `Source(data, unit=10000)`.")
        if scale == "counts":
            raise InputError(f"{file.path}: {why_unusable('counts', None)}")
        full_scale = 100 if scale == "percent" else 1
    spectra = _as_fractions(spectra, quantity, full_scale, run, scans.joins())
    return spectra, "reflectance" if quantity == "absorbance" else quantity


def from_table(table: Table, name: str, run: Run) -> Iterator[Samples]:
    """A block at a time. The first block that holds a signal settles the scale."""
    full_scale = None
    found_any = False
    for samples, part, quantity in _usable_blocks(table, name, run):
        if not run.raw:
            if quantity == "absorbance":
                # Or the table that `convert` writes would say that it still is.
                columns = samples.columns.replace("(?i)^absorbance$", "reflectance", regex=True)
                samples = replace(samples, columns=columns)
            elif full_scale is None:
                full_scale = part.full_scale or run.source.full_scale or _full_scale(table, name, part, run)
            samples = replace(samples, inputs=_as_fractions(part.spectra, quantity, full_scale or 1, run))
        found_any = True
        yield samples
    if not found_any:
        raise InputError(f"{table.name}: there are no rows of data.")


def _usable_blocks(table: Table, name: str, run: Run) -> Iterator[tuple[Samples, TableSpectra, str]]:
    """Of each block, the rows that hold the wanted quantity, with their values as written, and that quantity."""
    stated = run.source.quantity
    of_title = quantity_of_title(table.title, name.rpartition("/")[2])
    rows_above = 0
    found_any = False
    reason = ""
    for part in spectra_in(table, run.source, raw=run.raw):
        part = _within_useful_range(part, name, run)
        for heading in part.blank:
            run.remarks.skip(f"{name}:{heading}", "the column has no values.")
        first_row = rows_above + 1
        rows_above += len(part.spectra)
        ids = _table_ids(part.columns, name, first_row, run.alone)
        samples = Samples(ids, part.spectra, with_date_of_table(part.columns, ids, name), table_rows=part.table_rows)
        if part.left_out:
            run.remarks.add(name, f"the columns {listing(part.left_out)} are no spectra of their own.")
        if run.raw:
            yield samples, part, ""
            continue

        marks = part.quantities(of_title)
        marked_by_rows = part.quantities() != part.headed_quantities
        usable, quantity = usable_spectra(marks, stated, may_overrule=run.alone and not marked_by_rows)
        for row in np.flatnonzero(~usable):
            reason = why_unusable(marks[row], stated)
            if found_any or usable.any():  # Otherwise the whole table may yet be refused.
                run.remarks.skip(f"{name}:{first_row + row}", reason)
        if not usable.any():
            continue
        if not usable.all():
            samples = samples[usable]
            part = replace(part, spectra=part.spectra[usable])
        if not found_any:
            for row_above in range(1, first_row):
                run.remarks.skip(f"{name}:{row_above}", reason)
            _refuse_unmarked_absorbance(table.name, part.spectra, marks, run)
        found_any = True
        yield samples, part, quantity
    if reason and not found_any:
        raise InputError(f"{table.name}: {reason}")


def _within_useful_range(part: TableSpectra, name: str, run: Run) -> TableSpectra:
    if run.source.format == "table":
        return part
    useful = without_dead_bands(part)
    if useful is not part:
        low_nm, high_nm = CI710S_RANGE_NM
        run.remarks.add(name, f"a CI-710s is usable from {low_nm} to {high_nm} nm, so its other bands were left out.")
    return useful


def _table_ids(columns: pd.DataFrame, name: str, first_row: int, alone: bool) -> tuple[str, ...]:
    rows = range(first_row, first_row + len(columns))
    if alone:
        return row_ids(columns, [str(row) for row in rows])
    if list(rows) == [1] and columns.columns.empty:
        return (name,)
    return row_ids(columns, [f"{name}:{row}" for row in rows])


def row_ids(columns: pd.DataFrame, otherwise: list[str]) -> tuple[str, ...]:
    """The rows' own names, where a column gives them."""
    name = column_like(columns, ID)
    # R and pandas write the rows' names under no heading, and their numbers where they have none.
    if name is None and "column_1" in columns and not any(is_number(cell) for cell in columns["column_1"]):
        name = "column_1"
    if name is None:
        return tuple(otherwise)
    return tuple(given or other for given, other in zip(columns[name].tolist(), otherwise, strict=True))


def note_row_numbers(ids: Iterable[str], samples: Samples) -> None:
    """Say what the numbers among these ids are, unless they are names that the user gave to `samples`."""
    has_own_ids = samples.frame is not None or column_like(samples.columns, ID) is not None
    numbered = next((name for name in ids if _ROW_NUMBER.fullmatch(name)), None)
    if numbered and not has_own_ids:
        note(f"An id such as {numbered} counts data rows, not lines of the file: the first below the header is 1.")


def _full_scale(table: Table, name: str, part: TableSpectra, run: Run) -> float | None:
    """The value that stands for 100%, by the table's own values. None if they are all blank or zero."""
    scale = _scale_of(part.spectra)
    if scale == "fraction" and is_doubtful(part.spectra.values):
        if part.headed_percent:
            scale = "percent"
        elif part.spectra.wavelengths_nm is not None and np.nanquantile(part.spectra.values, 0.9) > FRACTION_UP_TO:
            doubt = (
                "its values are high for fractions and low for percent. "
                "Say which they are, with `Source(data, unit='percent')` or `Source(data, unit='fraction')`."
            )
            # In the wrong unit, it would stand out from the other files as if its plants did.
            if len(run.paths) > 1:
                raise InputError(f"{table.name}: {doubt}")
            run.remarks.add(name, f"taken as fractions, but {doubt}")
    if scale in _SCALE_REMARKS:
        run.remarks.add(name, _SCALE_REMARKS[scale])
    if scale is None:
        return None
    return 100 if scale == "percent" else 1


def _scale_of(spectra: Spectra) -> Scale | None:
    has_wavelengths = spectra.wavelengths_nm is not None or all(named_band(band) for band in spectra.bands)
    return find_scale(spectra.values, has_wavelengths)


def _refuse_unmarked_absorbance(name: str, spectra: Spectra, marks: Sequence[str], run: Run) -> None:
    if run.source.quantity or all(marks) or spectra.wavelengths_nm is None:
        return
    if looks_like_absorbance(spectra.values, spectra.wavelengths_nm):
        raise InputError(
            f"{name}: its values peak where leaves absorb, so they seem to be absorbance, not reflectance. "
            "Say which, with `Source(data, quantity='absorbance')` or `Source(data, quantity='reflectance')`."
        )


def _as_fractions(
    spectra: Spectra, quantity: str, full_scale: float, run: Run, joins_nm: Sequence[float] = ()
) -> Spectra:
    if quantity == "absorbance":
        spectra = replace(spectra, values=from_absorbance(spectra.values))
    elif full_scale != 1:
        spectra = replace(spectra, values=spectra.values / full_scale)
    return without_steps(spectra, joins_nm) if run.source.correct_steps else spectra

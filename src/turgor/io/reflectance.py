"""From the values in an instrument's file or a table to Samples of reflectance, as a fraction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import is_number
from turgor.core.samples import Samples, Spectra
from turgor.core.wording import listing
from turgor.design.columns import column_like
from turgor.io.files import File
from turgor.io.instruments.scans import Scans
from turgor.io.layouts import Part, spectra_in
from turgor.io.quantities import from_absorbance, quantity_of_title, unusable, usable
from turgor.io.run import Run, scale_of
from turgor.io.tables.table import Table
from turgor.spectra.steps import without_steps
from turgor.spectra.units import FRACTION_UP_TO, is_doubtful, looks_like_absorbance

_INSTRUMENT_COLUMNS = pd.Index(["datetime", "instrument", "comment", "quantity", "error_codes"])
_ID = ("id", "(sample|spectrum|scan)(id|name)", "sample|spectrum", "name", "file(name)?")
_SCALE_REMARKS = {
    "percent": "the values are in percent, and were turned into fractions.",
    "counts": "the values are far above 100, so they are not reflectance. For raw counts, use convert with `white=`.",
}


def from_scans(scans: Scans, file: File, format: str, run: Run) -> Samples:
    spectra, quantity = (scans.spectra(scans.signal), scans.quantity) if run.raw else _scanned(scans, file, run)
    times = run.clocks.times(scans, format, run.source.date_order)
    rows = [
        [time, scans.instrument, comment, scans.word or quantity, scans.error_codes]
        for time, comment in zip(times, scans.comments, strict=True)
    ]
    # One block of objects: a frame of five text columns would take longer to build than the file takes to read.
    columns = pd.DataFrame(np.array(rows, object), columns=_INSTRUMENT_COLUMNS, dtype=object)
    if run.raw:
        columns["exposure"] = scans.exposure
    numbered = [f"{file.name}:{row}" for row in range(1, len(rows) + 1)] if len(rows) > 1 else [file.name]
    return Samples(tuple(scans.names or numbered), spectra, columns)


def _scanned(scans: Scans, file: File, run: Run) -> tuple[Spectra, str]:
    """The spectra, and what they now are."""
    marks = [scans.quantity if scans.marked else ""]
    taken, quantity = usable(marks, run.source.quantity, run.alone)
    if scans.values is None or not taken.all():
        raise InputError(f"{file.path}: {unusable(scans.quantity, run.source.quantity)}")
    spectra = scans.spectra(scans.values)
    _refuse_absorbance(str(file.path), spectra, marks, run)
    stated = run.source.full_scale
    if not (full_scale := (scans.full_scale or stated) if scans.marked else (stated or scans.full_scale)):
        if (scale := scale_of(spectra)) == "counts":
            raise InputError(f"{file.path}: {unusable('counts', None)}")
        full_scale = 100 if scale == "percent" else 1
    spectra = _as_fractions(spectra, quantity, full_scale, run, scans.joins())
    return spectra, "reflectance" if quantity == "absorbance" else quantity


def from_table(table: Table, name: str, run: Run) -> Iterator[Samples]:
    """A block at a time. The first block that holds a signal settles the scale."""
    stated, full_scale, done, found = run.source.quantity, None, 0, False
    titled = quantity_of_title(table.title, name.rpartition("/")[2])
    reason = "there are no rows of data."
    for part in spectra_in(table, run.source.layout, stated, run.raw):
        spectra, columns, rows = part.spectra, part.columns, np.arange(done + 1, done + len(part.spectra) + 1)
        numbered = [str(row) if run.alone else f"{name}:{row}" for row in rows]
        if columns.columns.empty and len(rows) == 1 and not done and not run.alone:
            numbered = [name]
        samples, done = Samples(row_ids(columns, numbered), spectra, columns), done + len(rows)
        if part.left_out:
            run.remarks.add(name, f"the columns {listing(part.left_out)} are no spectra of their own.")
        if not run.raw:
            marks = part.marks(titled)
            taken, quantity = usable(marks, stated, run.alone and part.marks() == part.quantities)
            for at in np.flatnonzero(~taken):
                reason = unusable(marks[at], stated)
                if found or taken.any():  # Otherwise the whole table may yet be refused.
                    run.remarks.skip(f"{name}:{rows[at]}", reason)
            if not taken.any():
                continue
            if not taken.all():
                samples, spectra = samples[taken], spectra[taken]
            if not found and rows[0] > 1:
                run.remarks.skip(f"{name}:1 to {rows[0] - 1}", reason)
            if not found:
                _refuse_absorbance(table.source, spectra, marks, run)
            if quantity == "absorbance":
                # Or the table that `convert` writes would say that it still is.
                columns = samples.columns.replace("(?i)^absorbance$", "reflectance", regex=True)
                samples = replace(samples, columns=columns)
            elif not (full_scale := full_scale or part.full_scale or run.source.full_scale):
                full_scale = _full_scale(table.source, name, replace(part, spectra=spectra), run)
            samples = replace(samples, inputs=_as_fractions(spectra, quantity, full_scale or 1, run))
        found = True
        yield samples
    if not found:
        raise InputError(f"{table.source}: {reason}")


def _full_scale(place: str, name: str, part: Part, run: Run) -> float | None:
    """The value that stands for 100%. A table that leaves it in doubt follows its heading, or the other tables."""
    scale = scale_of(part.spectra)
    if scale == "fraction" and is_doubtful(part.spectra.values):
        others = {"percent"} if part.in_percent else run.scales & {"percent", "fraction"}
        if len(others) > 1 and np.nanquantile(part.spectra.values, 0.9) > FRACTION_UP_TO:
            raise InputError(
                f"{place}: its values could be percent or fractions, and the other tables have both. "
                "Give it by itself, with `Source(data, unit='percent')` or fraction."
            )
        scale = "percent" if others == {"percent"} else scale
    if scale in _SCALE_REMARKS:
        run.remarks.add(name, _SCALE_REMARKS[scale])
    return None if scale is None else 100 if scale == "percent" else 1


def _refuse_absorbance(place: str, spectra: Spectra, marks: Sequence[str], run: Run) -> None:
    if run.source.quantity or all(marks) or spectra.wavelengths_nm is None:
        return
    if looks_like_absorbance(spectra.values, spectra.wavelengths_nm):
        raise InputError(
            f"{place}: its values peak where leaves absorb, so they seem to be absorbance, not reflectance. "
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


def row_ids(columns: pd.DataFrame, otherwise: list[str]) -> tuple[str, ...]:
    name = column_like(columns, _ID)
    # R and pandas write the rows' names under no heading, and their numbers where they have none.
    if name is None and "column_1" in columns and not any(map(is_number, columns["column_1"])):
        name = "column_1"
    if name is None:
        return tuple(otherwise)
    return tuple(given or other for given, other in zip(columns[name].tolist(), otherwise, strict=True))

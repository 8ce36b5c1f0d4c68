"""Samples from a table of spectra, and the files that a table names."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Samples
from turgor.io.layouts import spectra_in
from turgor.io.remarks import Remarks
from turgor.io.tables.keys import column_like
from turgor.io.tables.table import Table
from turgor.spectra.bands import find_bands
from turgor.spectra.units import Scale, find_scale

_ID = ("id", "(sample|spectrum|scan)(id|name)", "sample|spectrum", "name", "file(name)?")
_FILE = ("file", "file(name|path)|path", "(image|photo)(path|file)?")
_LIGHT = re.compile(r"(?:^|[\W_])((?:ir)?rad(?:iance)?)(?![a-z])", re.IGNORECASE)
_SCALE_REMARKS = {
    "percent": "the values are in percent, and were turned into fractions.",
    "counts": "the values are far above 100, so they are not reflectance. For raw counts, use convert with `white=`.",
}


def table_spectra(table: Table, name: str, remarks: Remarks, *, alone: bool, raw: bool) -> Iterator[Samples]:
    """The table's spectra, a block at a time. The first block that holds a signal settles the scale."""
    scale: Scale | None = "counts" if raw else None
    done = 0
    for part in spectra_in(table):
        spectra, columns = part.spectra, part.columns
        if not raw and _LIGHT.search(part.heading):
            raise InputError(f"{table.source}: {part.heading!r} {no_reference('radiance')}")
        if scale is None:
            scale = find_scale(spectra.values, spectra.wavelengths_nm is not None)
            if scale in _SCALE_REMARKS:
                remarks.add(name, _SCALE_REMARKS[scale])
        if scale == "percent":
            spectra = replace(spectra, values=spectra.values / 100)
        numbered = [str(row) if alone else f"{name}:{row}" for row in range(done + 1, done + len(spectra) + 1)]
        if columns.columns.empty and len(spectra) == 1 and not done and not alone:
            numbered = [name]
        yield Samples(row_ids(columns, numbered), spectra, columns)
        done += len(spectra)


def no_reference(quantity: str) -> str:
    if quantity.lower() == "absorbance":
        return "holds absorbance, not reflectance. Export it again as reflectance."
    return (
        f"holds {quantity} with no white reference, so it gives no reflectance. "
        "If you have a scan of the white panel, use convert with `white=`."
    )


def row_ids(columns: pd.DataFrame, otherwise: list[str]) -> tuple[str, ...]:
    if (name := column_like(columns, _ID)) is None:
        return tuple(otherwise)
    return tuple(given or other for given, other in zip(columns[name].tolist(), otherwise, strict=True))


def file_column(table: Table) -> str | None:
    """The column that names files, unless the table holds its own spectra."""
    name = column_like(table.header, _FILE)
    if name is None or column_like(table.header, ["(wavelength|wvl)(nm)?"]):
        return None
    bands = find_bands(table.source, table.header)
    return name if bands is None or (bands.wavelengths_nm is None and not bands.plainly_named) else None


def named_paths(names: pd.Series, folder: Path) -> list[Path]:
    # A table typed on Windows has backslashes.
    return [folder / name.replace("\\", "/").replace("\0", "") for name in names.tolist()]

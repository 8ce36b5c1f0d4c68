"""One pass over photos, instrument files and tables, which gives Samples a part at a time."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import note, track
from turgor.core.samples import Photos, Samples
from turgor.core.wording import listing
from turgor.io.files import File, is_photo
from turgor.io.gas_exchange.licor import heads_a_log, looks_like_log
from turgor.io.instruments import envi, reader_for
from turgor.io.instruments.scans import Scans
from turgor.io.layouts import spectra_in
from turgor.io.tables.keys import column_like
from turgor.io.tables.table import SUFFIXES, Table, distinct, open_table
from turgor.io.tables.text import head
from turgor.spectra.bands import find_bands
from turgor.spectra.units import Scale, find_scale

_PHOTOS_AT_ONCE = 500
_A_LOG = "a gas-exchange log, not spectra. It goes to `turgor label`."
_INSTRUMENT_COLUMNS = pd.Index(["datetime", "instrument", "comment", "quantity", "error_codes"])
_ID = ("id", "(sample|spectrum|scan)(id|name)", "sample|spectrum", "name", "file(name)?")
FILE_COLUMN = ("file", "file(name|path)|path", "(image|photo)(path|file)?")
_LIGHT = re.compile(r"(?:^|[\W_])((?:ir)?rad(?:iance)?)(?![a-z])", re.IGNORECASE)
_SCALE_REMARKS = {
    "percent": "the values are in percent, and were turned into fractions.",
    "counts": "the values are far above 100, so they are not reflectance. For raw counts, use convert with `white=`.",
}


@dataclass
class Remarks:
    """Notes about files, gathered so that ten thousand files with one thing to say make one line."""

    skipped: list[tuple[str, str]] = field(default_factory=list)
    files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, name: str, remark: str) -> None:
        self.files[remark].append(name)

    def skip(self, name: str, reason: str) -> None:
        self.skipped.append((name, reason))
        self.add(name, f"skipped: {reason}")

    def tell(self) -> None:
        for remark, names in self.files.items():
            note(f"{listing(names, 50)}: {remark}")
        self.files.clear()


@dataclass(frozen=True)
class Reader:
    alone: bool = True
    """DATA is a single item, so a row's number is enough to name it."""
    raw: bool = False
    """Give the detector's signal in place of reflectance."""
    remarks: Remarks = field(default_factory=Remarks)

    def files(self, files: Sequence[File]) -> Iterator[Samples]:
        in_folders = any(file.folder for file in files)
        if self._mostly_photos(files):
            photos = [file for file in files if is_photo(file.path)]
            for start in range(0, len(photos), _PHOTOS_AT_ONCE):
                run = photos[start : start + _PHOTOS_AT_ONCE]
                columns = pd.DataFrame({"folder": [file.folder for file in run]}, dtype="str")
                columns = columns if in_folders else columns[[]]
                yield _photo_samples([file.name for file in run], [file.path for file in run], columns)
            return
        reader = replace(self, alone=self.alone and len(files) == 1)
        companions = {envi.data_file(file.path) for file in files if file.path.suffix.lower() == ".hdr"}
        for file in track([file for file in files if file.path not in companions], "Reading files"):
            for part in reader.file(file, only=len(files) == 1):
                if in_folders and "folder" not in part.columns:
                    part = replace(part, columns=part.columns.assign(folder=file.folder))
                yield part

    def table(self, table: Table, name: str, folder: Path) -> Iterator[Samples]:
        if (column := file_column(table)) is None:
            yield from _table_spectra(table, name, self.remarks, alone=self.alone, raw=self.raw)
            return
        photos = None
        for block in table.whole():
            columns = table.text(block, range(len(table.header)))
            ids, paths = _row_ids(columns, columns[column].tolist()), named_paths(columns[column], folder)
            if photos is None:
                photos = any(map(is_photo, paths))
                if len(paths) > 2 and not any(map(os.path.isfile, paths)):
                    raise InputError(
                        f"{table.source}: none of the files in the column {column!r} exists, such as {paths[0]}. "
                        "Write each path from the table's own folder, with its extension."
                    )
            yield from [_photo_samples(ids, paths, columns)] if photos else self._listed_scans(ids, paths, columns)

    def _mostly_photos(self, files: Sequence[File]) -> bool:
        """Whether DATA is photos, with the odd sheet among them, or spectra, with the odd photo of the trial."""
        photos = [file for file in files if is_photo(file.path)]
        others = [file for file in files if not is_photo(file.path)]
        if not photos:
            return False
        if any(file.named for file in photos) and any(file.named and _spectra_in(file) for file in others):
            raise InputError("The data holds both spectra and photos. Give one kind at a time.")
        if any(count > len(photos) for count in accumulate(map(_spectra_in, others))):
            return False
        for file in others:
            self.remarks.skip(file.name, "not a photo.")
        return True

    def file(self, file: File, only: bool = False) -> Iterator[Samples]:
        """A file that can't be read is skipped, unless it is a table that the user named or is already half read."""
        must_load = only and file.named
        try:
            start = head(file.path)
            if read := reader_for(file.path, start):
                yield self._scans(file, read(file.path))
                return
            if file.path.suffix.lower() in (".mov", ".mp4", ".avi", ".mkv", ".webm"):
                raise InputError(f"{file.path}: a video. It goes to `turgor watch`.")
            if looks_like_log(start):
                raise InputError(f"{file.path}: {_A_LOG}")
            if not (must_load or file.path.suffix.lower() in SUFFIXES):
                raise InputError(f"{file.path}: not a table or a known instrument file.")
            must_load = must_load or (file.named and file.path.suffix.lower() != ".txt")
            table = open_table(file.path)
            if heads_a_log(table.header):
                raise InputError(f"{file.path}: {_A_LOG}")
            if not file.named and file_column(table) and not only:
                raise InputError(f"{file.path}: a list of files. To read them with its columns, give it as the data.")
            for part in self.table(table, file.name, file.path.parent):
                must_load = True
                yield part
        except InputError as error:
            if must_load:
                raise
            self.remarks.skip(file.name, str(error).removeprefix(f"{file.path}: "))

    def _scans(self, file: File, scans: Scans) -> Samples:
        values = scans.signal if self.raw else scans.reflectance
        if values is None:
            raise InputError(f"{file.path}: {_no_reference(scans.quantity)}")
        rows = [
            [time, scans.instrument, comment, scans.quantity, scans.error_codes]
            for time, comment in zip(scans.times, scans.comments, strict=True)
        ]
        # One block of objects: a frame of five text columns would take longer to build than the file takes to read.
        columns = pd.DataFrame(np.array(rows, object), columns=_INSTRUMENT_COLUMNS, dtype=object)
        if self.raw:
            columns["exposure"] = scans.exposure
        numbered = [f"{file.name}:{row}" for row in range(1, len(rows) + 1)] if len(rows) > 1 else [file.name]
        return Samples(tuple(scans.names or numbered), scans.spectra(values), columns)

    def _listed_scans(self, ids: Sequence[str], paths: Sequence[Path], listed: pd.DataFrame) -> Iterator[Samples]:
        for row, (name, path) in enumerate(zip(ids, paths, strict=True)):
            try:
                if read := reader_for(path, head(path)):
                    parts = [self._scans(File(path, name), read(path))]
                else:
                    parts = list(_table_spectra(open_table(path), name, self.remarks, alone=False, raw=self.raw))
            except InputError as error:
                self.remarks.skip(name, str(error).removeprefix(f"{path}: "))
                continue
            for part in parts:
                columns = pd.concat([listed.iloc[[row] * len(part)].reset_index(drop=True), part.columns], axis=1)
                yield replace(part, columns=columns.set_axis(distinct(columns), axis=1))


def _spectra_in(file: File) -> int:
    """Roughly how many, without reading far."""
    try:
        if reader_for(file.path, head(file.path)):
            return 1
        if file.path.suffix.lower() not in SUFFIXES:
            return 0
        return len(next(_table_spectra(open_table(file.path), "", Remarks(), alone=True, raw=True)))
    except InputError:
        return 0


def _table_spectra(table: Table, name: str, remarks: Remarks, *, alone: bool, raw: bool) -> Iterator[Samples]:
    """The table's spectra, a block at a time. The first block that holds a signal settles the scale."""
    scale: Scale | None = "counts" if raw else None
    done = 0
    for part in spectra_in(table):
        spectra, columns = part.spectra, part.columns
        if not raw and _LIGHT.search(part.heading):
            raise InputError(f"{table.source}: {part.heading!r} {_no_reference('radiance')}")
        if scale is None:
            scale = find_scale(spectra.values, spectra.wavelengths_nm is not None)
            if scale in _SCALE_REMARKS:
                remarks.add(name, _SCALE_REMARKS[scale])
        if scale == "percent":
            spectra = replace(spectra, values=spectra.values / 100)
        numbered = [str(row) if alone else f"{name}:{row}" for row in range(done + 1, done + len(spectra) + 1)]
        if columns.columns.empty and len(spectra) == 1 and not done and not alone:
            numbered = [name]
        yield Samples(_row_ids(columns, numbered), spectra, columns)
        done += len(spectra)


def _no_reference(quantity: str) -> str:
    if quantity.lower() == "absorbance":
        return "holds absorbance, not reflectance. Export it again as reflectance."
    return (
        f"holds {quantity} with no white reference, so it gives no reflectance. "
        "If you have a scan of the white panel, use convert with `white=`."
    )


def _row_ids(columns: pd.DataFrame, otherwise: list[str]) -> tuple[str, ...]:
    if (name := column_like(columns, _ID)) is None:
        return tuple(otherwise)
    return tuple(given or other for given, other in zip(columns[name].tolist(), otherwise, strict=True))


def file_column(table: Table) -> str | None:
    """The column that names files, unless the table holds its own spectra."""
    name = column_like(table.header, FILE_COLUMN)
    if name is None or column_like(table.header, ["(wavelength|wvl)(nm)?"]):
        return None
    bands = find_bands(table.source, table.header)
    return name if bands is None or (bands.wavelengths_nm is None and not bands.plainly_named) else None


def named_paths(names: pd.Series, folder: Path) -> list[Path]:
    # A table typed on Windows has backslashes.
    return [folder / name.replace("\\", "/").replace("\0", "") for name in names.tolist()]


def _photo_samples(ids: Sequence[str], paths: Sequence[Path], columns: pd.DataFrame) -> Samples:
    from turgor.photos.decode import capture_time

    if "datetime" not in map(str.casefold, columns):
        columns = columns.assign(datetime=pd.Series([capture_time(path) for path in paths], dtype="str"))
    return Samples(tuple(ids), Photos(tuple(paths)), columns)

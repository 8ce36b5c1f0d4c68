"""One pass over photos, instrument files and tables, which gives Samples a part at a time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import track
from turgor.core.samples import Photos, Samples
from turgor.design.columns import column_like
from turgor.io.cubes.captures import captures, cube_in
from turgor.io.cubes.plants import read_cube
from turgor.io.files import File, is_photo
from turgor.io.gas_exchange.licor import heads_a_log, looks_like_log
from turgor.io.instruments import FORMATS, envi, format_of
from turgor.io.instruments.pen_pairs import joined, pen_pairs
from turgor.io.reflectance import from_scans, from_table, row_ids
from turgor.io.run import Run, first_part
from turgor.io.source import GAS_EXCHANGE_FORMATS
from turgor.io.tables.table import SUFFIXES, Table, distinct, open_table
from turgor.io.tables.text import head
from turgor.spectra.bands import find_bands

FILE_COLUMN = ("file", "file(name|path)|path", "(image|photo)(path|file)?")
_PHOTOS_AT_ONCE = 500
_A_LOG = "a gas-exchange log, not spectra. It goes to `turgor label`."


def read_files(files: Sequence[File], run: Run) -> Iterator[Samples]:
    files = captures(files)
    in_folders = any(file.folder for file in files)
    if _mostly_photos(files, run):
        photos = [file for file in files if is_photo(file.path)]
        for start in range(0, len(photos), _PHOTOS_AT_ONCE):
            some = photos[start : start + _PHOTOS_AT_ONCE]
            columns = pd.DataFrame({"folder": [file.folder for file in some]}, dtype="str")
            columns = columns if in_folders else columns[[]]
            yield _photo_samples([file.name for file in some], [file.path for file in some], columns)
        return
    only = len(files) == 1
    run = replace(run, paths=[file.path for file in files], alone=run.alone and only)
    partners = pen_pairs(files) if run.source.format in (None, "polypen") and not run.raw else {}
    passed_over = {*_companions(files, run), *(file.path for file in partners.values())}
    for file in track([file for file in files if file.path not in passed_over], "Reading files"):
        for part in _read_pair(file, partners[file], run) if file in partners else read_file(file, run, only):
            if in_folders and "folder" not in part.columns:
                part = replace(part, columns=part.columns.assign(folder=file.folder))
            yield part


def read_file(file: File, run: Run, only: bool = False) -> Iterator[Samples]:
    """A file that can't be read is skipped, unless it is a table that the user named or is already half read."""
    must_load = only and file.named
    try:
        if (samples := _instrument(file, run)) is not None:
            yield samples
            return
        start = head(file.path)
        if file.path.suffix.lower() in (".mov", ".mp4", ".avi", ".mkv", ".webm"):
            raise InputError(f"{file.path}: a video. It goes to `turgor watch`.")
        if looks_like_log(start) or run.source.format in GAS_EXCHANGE_FORMATS:
            raise InputError(f"{file.path}: {_A_LOG}")
        if not (must_load or run.source.format or file.path.suffix.lower() in SUFFIXES):
            raise InputError(f"{file.path}: not a table or a known instrument file.")
        must_load = must_load or (file.named and file.path.suffix.lower() != ".txt")
        table = open_table(file.path)
        if heads_a_log(table.header):
            raise InputError(f"{file.path}: {_A_LOG}")
        if not file.named and file_column(table) and not only:
            raise InputError(f"{file.path}: a list of files. To read them with its columns, give it as the data.")
        for part in read_rows(table, file.name, file.path.parent, run):
            must_load = True
            yield part
    except InputError as error:
        if must_load:
            raise
        run.remarks.skip(file.name, str(error).removeprefix(f"{file.path}: "))


def read_rows(table: Table, name: str, folder: Path, run: Run) -> Iterator[Samples]:
    """A table's own spectra, or the files that it lists."""
    if run.source.layout or (column := file_column(table)) is None:
        yield from from_table(table, name, run)
        return
    photos = None
    for block in table.whole():
        columns = table.text(block, range(len(table.header)))
        ids, paths = row_ids(columns, columns[column].tolist()), named_paths(columns[column], folder)
        if photos is None:
            photos = any(map(is_photo, paths))
            if len(paths) > 2 and not any(map(os.path.exists, paths)):
                raise InputError(
                    f"{table.source}: none of the files in the column {column!r} exists, such as {paths[0]}. "
                    "Write each path from the table's own folder, with its extension."
                )
        yield from [_photo_samples(ids, paths, columns)] if photos else _listed_scans(ids, paths, columns, run)


def _instrument(file: File, run: Run) -> Samples | None:
    """None if it is no spectrometer's or hyperspectral camera's own file."""
    if header := cube_in(file.path):
        return read_cube(header, file, run)
    if (format := run.source.format or format_of(file.path, head(file.path))) not in FORMATS:
        return None
    return from_scans(FORMATS[format].read(file.path), file, format, run)


def _mostly_photos(files: Sequence[File], run: Run) -> bool:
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
        run.remarks.skip(file.name, "not a photo.")
    return True


def _spectra_in(file: File) -> int:
    """Roughly how many, without reading far."""
    with suppress(InputError):
        if format_of(file.path, head(file.path)) or cube_in(file.path):
            return 1
    return len(part.spectra) if (part := first_part(file.path)) else 0


def _companions(files: Sequence[File], run: Run) -> Iterator[Path | None]:
    """The files that are part of another, or a copy of it."""
    paths = set(run.paths) if run.source.format not in ("viewspec", "table") else set()
    for file in files:
        if file.path.suffix.lower() == ".hdr":
            yield envi.data_file(file.path)
        elif file.name.lower().endswith(".asd.txt") and not file.named and file.path.with_suffix("") in paths:
            run.remarks.skip(file.name, "an export of the .asd file beside it, which is read instead.")
            yield file.path


def _read_pair(first: File, second: File, run: Run) -> list[Samples]:
    parts, names = [*read_file(first, run), *read_file(second, run)], f"{first.name} and {second.name}"
    try:
        found = joined(*parts) if len(parts) == 2 else None
    except InputError as error:
        run.remarks.add(names, f"not joined into one spectrum for each leaf, as {error}.")
        return parts
    if found is None:
        return parts
    run.remarks.add(names, "joined into one spectrum for each leaf, by the scans' names or else in their order.")
    for name, reason in found[1].items():
        run.remarks.skip(name, reason)
    return [found[0]]


def _listed_scans(ids: Sequence[str], paths: Sequence[Path], listed: pd.DataFrame, run: Run) -> Iterator[Samples]:
    run = replace(run, paths=paths, alone=False)
    for row, (name, path) in enumerate(zip(ids, paths, strict=True)):
        try:
            scans = _instrument(File(path, name), run)
            parts = list(from_table(open_table(path), name, run)) if scans is None else [scans]
        except InputError as error:
            run.remarks.skip(name, str(error).removeprefix(f"{path}: "))
            continue
        for part in parts:
            columns = pd.concat([listed.iloc[[row] * len(part)].reset_index(drop=True), part.columns], axis=1)
            yield replace(part, columns=columns.set_axis(distinct(columns), axis=1))


def file_column(table: Table) -> str | None:
    """The column that names files, unless the table holds its own spectra."""
    name = column_like(table.header, FILE_COLUMN)
    if name is None or column_like(table.header, ["(wavelength|wvl)(nm)?"]):
        return None
    bands = find_bands(table.source, table.header)
    return name if bands is None or (bands.wavelengths_nm is None and not bands.plainly_named) else None


def listed_files(files: Sequence[File]) -> Iterator[Path]:
    """Those that the tables among the files name, where reading would follow them."""
    for file in files:
        if (file.named and file.path.suffix.lower() in SUFFIXES) or (len(files) == 1 and not is_photo(file.path)):
            with suppress(InputError):
                if not cube_in(file.path) and (column := file_column(table := open_table(file.path))):
                    yield from named_paths(table.frame()[column], file.path.parent)


def named_paths(names: pd.Series, folder: Path) -> list[Path]:
    # A table typed on Windows has backslashes.
    return [folder / name.replace("\\", "/").replace("\0", "") for name in names.tolist()]


def _photo_samples(ids: Sequence[str], paths: Sequence[Path], columns: pd.DataFrame) -> Samples:
    from turgor.photos.decode import capture_time

    if "datetime" not in map(str.casefold, columns):
        columns = columns.assign(datetime=pd.Series([capture_time(path) for path in paths], dtype="str"))
    return Samples(tuple(ids), Photos(tuple(paths)), columns)

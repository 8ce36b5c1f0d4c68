"""One pass over photos, instrument files and tables, which gives Samples a part at a time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.progress import track
from turgor.core.samples import Photos, Samples
from turgor.design.columns import FILE, column_called, column_like
from turgor.design.dates import time_in_name
from turgor.io.cubes.captures import captures, cube_in
from turgor.io.cubes.plants import read_cube
from turgor.io.files import File, is_photo
from turgor.io.gas_exchange.licor import heads_a_log, looks_like_log
from turgor.io.instruments import FORMATS, envi, format_of
from turgor.io.instruments.pen_pairs import joined_scans, pen_pairs
from turgor.io.layouts import A_LOG, are_plainly_bands, spectra_in
from turgor.io.layouts.headings import has_wavelength_column
from turgor.io.reflectance import from_scans, from_table, row_ids
from turgor.io.run import Run
from turgor.io.source import GAS_EXCHANGE_FORMATS
from turgor.io.tables.table import SUFFIXES, Table, distinct, open_table, require_parquet
from turgor.io.tables.text import head
from turgor.io.traits import checked_for_traits
from turgor.spectra.bands import find_bands

FILE_COLUMN = ("file", *FILE, "(file)?path", "(image|photo)(path|file)?")
_VIDEO_SUFFIXES = (".mov", ".mp4", ".avi", ".mkv", ".webm")
_PHOTOS_AT_ONCE = 500


def read_files(files: Sequence[File], run: Run) -> Iterator[Samples]:
    files = captures(files)
    in_folders = any(file.folder for file in files)
    if _mostly_photos(files):
        yield from _read_photos(files, in_folders, run)
        return
    # Now, and not once the files before it have been worked through.
    for file in files:
        if file.path.suffix.lower() == ".parquet":
            require_parquet(file.path)
    is_only_file = len(files) == 1
    run = replace(run, paths=[file.path for file in files], alone=run.alone and is_only_file)
    partners = {}
    if run.source.format in (None, "polypen") and not run.raw:
        partners = pen_pairs(files)
    passed_over = {*_companions(files, run), *(file.path for file in partners.values())}
    for file in track([file for file in files if file.path not in passed_over], "Reading files"):
        parts = _read_pen_pair(file, partners[file], run) if file in partners else read_file(file, run, is_only_file)
        for part in parts:
            if in_folders and "folder" not in part.columns:
                part = replace(part, columns=part.columns.assign(folder=file.folder))
            yield part


def _read_photos(files: Sequence[File], in_folders: bool, run: Run) -> Iterator[Samples]:
    photos = []
    for file in files:
        if is_photo(file.path):
            photos.append(file)
        else:
            run.remarks.skip(file.name, "not a photo.")
    for start in range(0, len(photos), _PHOTOS_AT_ONCE):
        batch = photos[start : start + _PHOTOS_AT_ONCE]
        columns = pd.DataFrame({"folder": [file.folder for file in batch]}, dtype="str")
        if not in_folders:
            columns = columns.drop(columns="folder")
        yield photo_samples([file.name for file in batch], [file.path for file in batch], columns)


def read_file(file: File, run: Run, is_only_file: bool = False) -> Iterator[Samples]:
    """A file that can't be read is skipped, unless it is a table that the user named or is already half read."""
    must_load = is_only_file and file.named
    try:
        samples = _read_instrument_file(file, run)
        if samples is not None:
            yield samples
            return
        _refuse_videos_and_logs(file.path, run)
        suffix = file.path.suffix.lower()
        if not (must_load or run.source.format or suffix in SUFFIXES):
            raise InputError(f"{file.path}: not a table or a known instrument file.")
        # A .txt file among several may be a note.
        must_load = must_load or (file.named and suffix != ".txt")
        table = open_table(file.path)
        if heads_a_log(table.header):
            raise InputError(f"{file.path}: {A_LOG}")
        if not file.named and file_column(table) and not is_only_file:
            raise InputError(f"{file.path}: a list of files. To read them with its columns, give it as the data.")
        for part in read_rows(table, file.name, file.path.parent, run):
            must_load = True
            yield part
    except InputError as error:
        if must_load:
            raise
        run.remarks.skip(file.name, str(error).removeprefix(f"{file.path}: "))


def _refuse_videos_and_logs(path: Path, run: Run) -> None:
    if path.suffix.lower() in _VIDEO_SUFFIXES:
        raise InputError(f"{path}: a video. It goes to `turgor watch`.")
    if looks_like_log(head(path)) or run.source.format in GAS_EXCHANGE_FORMATS:
        raise InputError(f"{path}: {A_LOG}")


def read_rows(table: Table, name: str, folder: Path, run: Run) -> Iterator[Samples]:
    """A table's own spectra, or the files that it lists."""
    table = checked_for_traits(table)
    column = None if run.source.layout else file_column(table)
    if column is None:
        yield from from_table(table, name, run)
        return
    lists_photos = False
    for index, block in enumerate(table.whole()):
        columns = table.text(block, range(len(table.header)))
        ids = row_ids(columns, columns[column].tolist())
        paths = named_paths(columns[column], folder)
        if index == 0:
            lists_photos = any(is_photo(path) for path in paths)
            # Unlike Path.exists, this takes a name that is too long for one that doesn't exist.
            if len(paths) > 2 and not any(map(os.path.exists, paths)):
                raise InputError(
                    f"{table.name}: none of the files in the column {column!r} exists, such as {paths[0]}. "
                    "Write each path from the table's own folder, with its extension."
                )
        if lists_photos:
            yield replace(photo_samples(ids, paths, columns), table_rows=block.row_numbers)
        else:
            yield from _listed_scans(ids, paths, columns, block.row_numbers, run)


def _read_instrument_file(file: File, run: Run) -> Samples | None:
    """None if it is no spectrometer's or hyperspectral camera's own file."""
    header = cube_in(file.path)
    if header:
        return read_cube(header, file, run)
    format = run.source.format or format_of(file.path, head(file.path))
    if format not in FORMATS:
        return None
    return from_scans(FORMATS[format].read(file.path), file, format, run)


def _mostly_photos(files: Sequence[File]) -> bool:
    """Whether DATA is photos, with the odd sheet among them, or spectra, with the odd photo of the trial."""
    photos = [file for file in files if is_photo(file.path)]
    others = [file for file in files if not is_photo(file.path)]
    if not photos:
        return False
    if any(file.named for file in photos) and any(file.named and _count_spectra(file.path) for file in others):
        raise InputError("The data holds both spectra and photos. Give one kind at a time.")
    spectra = 0
    for file in others:
        spectra += _count_spectra(file.path)
        if spectra > len(photos):
            return False
    return True


def _count_spectra(path: Path) -> int:
    """Roughly how many the file holds, without reading far."""
    with suppress(InputError):
        if format_of(path, head(path)) or cube_in(path):
            return 1
        if path.suffix.lower() in SUFFIXES:
            first_block = next(spectra_in(open_table(path)), None)
            return len(first_block.spectra) if first_block else 0
    return 0


def _companions(files: Sequence[File], run: Run) -> Iterator[Path | None]:
    """The files that are part of another, or a copy of it."""
    paths = set(run.paths)
    exports_are_wanted = run.source.format in ("viewspec", "table")
    for file in files:
        is_asd_export = file.name.lower().endswith(".asd.txt") and file.path.with_suffix("") in paths
        if file.path.suffix.lower() == ".hdr":
            yield envi.data_file(file.path)
        elif is_asd_export and not file.named and not exports_are_wanted:
            run.remarks.skip(file.name, "an export of the .asd file beside it, which is read instead.")
            yield file.path


def _read_pen_pair(first: File, second: File, run: Run) -> list[Samples]:
    parts = [*read_file(first, run), *read_file(second, run)]
    if len(parts) != 2:
        return parts
    names = f"{first.name} and {second.name}"
    try:
        joined = joined_scans(*parts)
    except InputError as error:
        run.remarks.add(names, f"not joined into one spectrum for each leaf, as {error}.")
        return parts
    if joined is None:
        return parts
    samples, left_out = joined
    run.remarks.add(names, "joined into one spectrum for each leaf, by the scans' names or else in their order.")
    for name, reason in left_out.items():
        run.remarks.skip(name, reason)
    return [samples]


def _listed_scans(
    ids: Sequence[str], paths: Sequence[Path], listed: pd.DataFrame, row_numbers: np.ndarray, run: Run
) -> Iterator[Samples]:
    run = replace(run, paths=paths, alone=False)
    for row, (name, path) in enumerate(zip(ids, paths, strict=True)):
        try:
            scans = _read_instrument_file(File(path, name), run)
            parts = list(from_table(open_table(path), name, run)) if scans is None else [scans]
        except InputError as error:
            run.remarks.skip(name, str(error).removeprefix(f"{path}: "))
            continue
        for part in parts:
            from_list = listed.iloc[[row] * len(part)].reset_index(drop=True)
            columns = pd.concat([from_list, part.columns], axis=1)
            table_rows = np.full(len(part), row_numbers[row])
            yield replace(part, columns=columns.set_axis(distinct(columns), axis=1), table_rows=table_rows)


def file_column(table: Table) -> str | None:
    """The column that names files, unless the table holds its own spectra."""
    name = column_like(table.header, FILE_COLUMN)
    if name is None or has_wavelength_column(table.header):
        return None
    bands = find_bands(table.name, table.header)
    return None if are_plainly_bands(bands) else name


def listed_files(files: Sequence[File]) -> Iterator[Path]:
    """Those that the tables among the files name, where reading would follow them."""
    for file in files:
        is_named_table = file.named and file.path.suffix.lower() in SUFFIXES
        may_be_the_table = len(files) == 1 and not is_photo(file.path)
        if not (is_named_table or may_be_the_table):
            continue
        with suppress(InputError):
            if cube_in(file.path):
                continue
            table = open_table(file.path)
            column = file_column(table)
            if column:
                yield from named_paths(table.frame()[column], file.path.parent)


def named_paths(names: pd.Series, folder: Path) -> list[Path]:
    # A table typed on Windows has backslashes.
    paths = [folder / name.replace("\\", "/").replace("\0", "") for name in names.tolist()]
    # There, img_1.jpg also opens IMG_1.JPG.
    files_in = cache(_files_by_folded_name)
    for row, path in enumerate(paths):
        if not os.path.exists(path):  # noqa: PTH110
            paths[row] = files_in(path.parent).get(path.name.casefold(), path)
    return paths


def _files_by_folded_name(folder: Path) -> dict[str, Path]:
    with suppress(OSError):
        return {path.name.casefold(): path for path in folder.iterdir()}
    return {}


def photo_samples(ids: Sequence[str], paths: Sequence[Path], columns: pd.DataFrame) -> Samples:
    from turgor.photos.decode import capture_time

    if not column_called(columns, "datetime"):
        times = [capture_time(path) or time_in_name(path.name) for path in paths]
        columns = columns.assign(datetime=pd.Series(times, dtype="str"))
    return Samples(tuple(ids), Photos(tuple(paths)), columns)

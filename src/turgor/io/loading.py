"""The ways in: read all of the data, read it in chunks, or list its files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Photos, Samples
from turgor.io.files import files_at, is_photo
from turgor.io.instruments import envi
from turgor.io.reader import FILE_COLUMN, Reader, file_column, named_paths
from turgor.io.tables.keys import column_like
from turgor.io.tables.stack import stack_tables
from turgor.io.tables.table import SUFFIXES, from_frame, open_table
from turgor.io.tables.text import cell_text
from turgor.spectra.bands import band_names, find_bands, to_nanometres

MAX_ROWS = 2_000_000
MAX_CELLS = 250_000_000
_MOST_FILES_LOOKED_AT = 100


def read(*data: Any, wavelengths_nm: Sequence[float] | np.ndarray | None = None, raw: bool = False) -> Samples:
    """Read spectra or photos, in the order given.

    Every function that takes data calls this, so use it to see what was read, or to read once and work many times.

    Args:
        *data: Each is a path (a table, an instrument's file, a photo or a folder), a list of paths, a pandas frame,
            a NumPy array of spectra (one a row) or of RGB photos, Samples, or a result such as that of `convert`.
        wavelengths_nm: The wavelength of each column of an array of spectra.
        raw: Give the detector's signal in place of reflectance, for a white and dark correction of one's own.

    Returns:
        Samples, with `ids`, `inputs` (the spectra or photos), `columns` (the rest of each row, as text) and `skipped`
        (each file that was left out, with the reason). `to_frame()` gives them as one table.

    Raises:
        InputError: If nothing can be read, or the data holds both spectra and photos.

    Example:
        >>> samples = turgor.read("scans/")
        >>> samples.inputs.values.shape
        (120, 2151)
    """
    items = list(_items(data))
    if len(items) == 1 and isinstance(items[0], Samples):
        return items[0]
    reader = Reader(alone=len(items) == 1, raw=raw)
    parts = list(_within_limits(_parts(items, wavelengths_nm, reader), items))
    reader.remarks.tell()
    samples = _combine(parts)
    frame = _own_columns(items[0], samples) if len(items) == 1 and isinstance(items[0], pd.DataFrame) else None
    return replace(samples, skipped=(*samples.skipped, *reader.remarks.skipped), frame=frame)


def read_chunks(*data: Any, rows: int = 2000) -> Iterator[Samples]:
    """The rows of `read`, at most `rows` at a time and in bounded memory.

    Files keep their own wavelengths: a chunk ends where the bands change. Each skipped file is in one chunk.
    """
    items = list(_items(data))
    reader, columns = Reader(alone=len(items) == 1), _columns_ahead(items)
    for _, parts in groupby(_parts(items, None, reader), lambda part: (part.kind, part.inputs.bands)):
        for run in _runs(parts, rows):
            chunk = _combine(run, columns)
            columns = list(chunk.columns)
            skipped, reader.remarks.skipped = tuple(reader.remarks.skipped), []
            yield replace(chunk, skipped=skipped)
    reader.remarks.tell()


def input_files(*data: Any) -> list[Path]:
    """Every file that reading would touch, so that no output replaces one."""
    files = files_at([item for item in _items(data) if isinstance(item, Path)])
    paths = [file.path for file in files]
    for file in files:
        suffix = file.path.suffix.lower()
        if file.named and suffix in (".hdr", ".sli"):
            paths += filter(None, [envi.data_file(file.path) if suffix == ".hdr" else envi.header_file(file.path)])
        elif (file.named and suffix in SUFFIXES) or (len(files) == 1 and not is_photo(file.path)):
            with suppress(InputError):
                table = open_table(file.path)
                if column := file_column(table):
                    paths += named_paths(table.frame()[column], file.path.parent)
    return paths


def _items(data: Sequence[Any]) -> Iterator[Any]:
    for item in data:
        if isinstance(item, str | os.PathLike):
            yield Path(item)
        elif isinstance(item, list | tuple) and not _holds_numbers(item):
            yield from _items(item)
        elif hasattr(item, "to_frame") and not isinstance(item, Samples | pd.Series | pd.DataFrame):
            yield item.to_frame()
        else:
            yield item


def _holds_numbers(item: Any) -> bool:
    if isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim == 1):
        return len(item) > 0 and _holds_numbers(item[0])
    return isinstance(item, int | float | np.number)


def _parts(items: Sequence[Any], wavelengths_nm: Any, reader: Reader) -> Iterator[Samples]:
    found = False
    for on_disk, run in groupby(items, lambda item: isinstance(item, Path)):
        given = list(run)
        for part in reader.files(files_at(given)) if on_disk else _in_memory(given, wavelengths_nm, reader):
            found = True
            yield part
    if not found:
        reasons = "".join(f"\n  {name}: {reason}" for name, reason in reader.remarks.skipped[:20])
        raise InputError(
            f"Found no spectra or photos in {_places(items)}.{reasons or ' Name a folder that holds some.'}"
        )


def _within_limits(parts: Iterator[Samples], items: Sequence[Any]) -> Iterator[Samples]:
    rows = cells = 0
    for part in parts:
        rows += len(part)
        cells += len(part) * len(part.inputs.bands) + part.columns.size
        if rows > MAX_ROWS or cells > MAX_CELLS:
            raise InputError(
                f"There is too much in {_places(items)} to read at once: the limits are {MAX_ROWS:,} rows and "
                f"{MAX_CELLS:,} cells. Give part of it. `turgor predict` takes any amount."
            )
        yield part


def _places(items: Sequence[Any]) -> str:
    return ", ".join(str(item) for item in items[:3] if isinstance(item, Path)) or "the data"


def _columns_ahead(items: Sequence[Any]) -> list[str]:
    """The columns of several files of spectra, so that the first chunk already has them all."""
    files = files_at([item for item in items if isinstance(item, Path)])
    if len(files) < 2 or any(is_photo(file.path) for file in files):
        return []
    # Each table has its own columns, while one instrument file speaks for all the others.
    kinds = {file.path if file.path.suffix.lower() in SUFFIXES else file.path.suffix: file for file in files}
    firsts: list[Samples] = []
    for file in islice(kinds.values(), _MOST_FILES_LOOKED_AT):
        with suppress(InputError):
            firsts += islice(Reader().file(file), 1)
    return list(stack_tables([part.columns[:0] for part in firsts]))


def _runs(parts: Iterator[Samples], rows: int) -> Iterator[list[Samples]]:
    """The parts, cut and grouped into runs of `rows` rows."""
    waiting: list[Samples] = []
    count = 0
    for part in parts:
        start = 0
        while start < len(part):
            # Not sooner, or files skipped after a full last run would belong to no chunk.
            if count == rows:
                yield waiting
                waiting, count = [], 0
            stop = min(len(part), start + rows - count)
            piece = Samples(part.ids[start:stop], part.inputs[np.arange(start, stop)], part.columns.iloc[start:stop])
            waiting.append(piece)
            count, start = count + stop - start, stop
    if waiting:
        yield waiting


def _combine(parts: Sequence[Samples], known_columns: Sequence[str] = ()) -> Samples:
    if len({part.kind for part in parts}) > 1:
        raise InputError("The data holds both spectra and photos. Give one kind at a time.")
    inputs = parts[0].modality.stack([part.inputs for part in parts], ["".join(part.ids[:1]) for part in parts])
    ids = tuple(name for part in parts for name in part.ids)
    skipped = tuple(skip for part in parts for skip in part.skipped)
    return Samples(ids, inputs, stack_tables([part.columns for part in parts], known_columns), skipped)


def _in_memory(items: list[Any], wavelengths_nm: Any, reader: Reader) -> Iterator[Samples]:
    photos = 0
    for item in items:
        if isinstance(item, Samples):
            yield item
        elif isinstance(item, np.ndarray) and item.ndim > 2:
            yield _photos(item, first=photos + 1)
            photos += len(item) if item.ndim == 4 else 1
        else:
            yield from reader.table(from_frame(_frame(item, wavelengths_nm)), "The data", Path())


def _photos(pixels: np.ndarray, first: int) -> Samples:
    if pixels.dtype != np.uint8 or pixels.ndim > 4 or pixels.shape[-1] != 3 or not pixels.size:
        raise InputError(
            f"The array is {pixels.dtype} of shape {pixels.shape}. Give one spectrum per row, "
            "or photos as uint8 RGB of shape (photos, height, width, 3)."
        )
    each = tuple(np.ascontiguousarray(pixels).reshape(-1, *pixels.shape[-3:]))
    ids = tuple(map(str, range(first, first + len(each))))
    return Samples(ids, Photos(each), pd.DataFrame(index=range(len(each)), columns=pd.Index([], dtype="str")))


def _frame(item: Any, wavelengths_nm: Any) -> pd.DataFrame:
    if isinstance(item, pd.DataFrame):
        return item
    if isinstance(item, pd.Series):
        return item.to_frame().T.infer_objects()
    if isinstance(item, np.ndarray | list | tuple):
        return _array_frame(item, wavelengths_nm)
    raise InputError(f"Can't read a {type(item).__name__}. Give a path, a pandas frame or a NumPy array.")


def _array_frame(values: Any, wavelengths_nm: Any) -> pd.DataFrame:
    try:
        array = np.atleast_2d(values)
    except ValueError as error:
        raise InputError("The spectra differ in length. Give each the same bands.") from error
    if array.ndim != 2 or array.shape[1] < 3:
        raise InputError(f"The array's shape is {array.shape}. Give one spectrum per row, of three bands or more.")
    if wavelengths_nm is None:
        return pd.DataFrame(array, columns=[f"x{band}" for band in range(1, array.shape[1] + 1)], copy=False)
    grid = to_nanometres(np.asarray(wavelengths_nm, float).ravel())
    if grid is None or len(grid) != array.shape[1]:
        raise InputError(f"The array has {array.shape[1]} bands. Give as many wavelengths, in nanometres.")
    return pd.DataFrame(array, columns=band_names(grid), copy=False)


def _own_columns(frame: pd.DataFrame, samples: Samples) -> pd.DataFrame | None:
    """The frame less its bands, if its rows are the samples. They aren't where the wavelengths run down a column."""
    header = [cell_text(name).strip() for name in frame.columns]
    bands = find_bands("The data frame", header) if samples.inputs.bands else None
    if len(frame) != len(samples) or (bands is None and not column_like(header, FILE_COLUMN)):
        return None
    return frame.iloc[:, np.setdiff1d(np.arange(len(header)), np.array(bands.columns if bands else [], int))]

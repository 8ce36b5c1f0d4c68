"""The entry points: read all of DATA, read it in chunks, or list its files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Samples, Spectra
from turgor.io.combine import combine
from turgor.io.files import files_at, is_photo
from turgor.io.from_files import Reading
from turgor.io.from_memory import in_memory
from turgor.io.from_table import file_column, named_paths
from turgor.io.instruments import envi
from turgor.io.tables.stack import stack_tables
from turgor.io.tables.table import SUFFIXES, open_table

MAX_ROWS = 2_000_000
MAX_CELLS = 250_000_000
_MOST_FILES_LOOKED_AT = 100


def read(*data: Any, wavelengths_nm: Sequence[float] | np.ndarray | None = None, raw: bool = False) -> Samples:
    """Read spectra or photos, in the order given.

    Each item is a path (a table, an instrument file, a photo or a folder), a list of paths, a pandas frame,
    a NumPy array of spectra (one a row) or of RGB photos, or Samples. `wavelengths_nm` belongs to arrays.
    With `raw`, spectra are the detector's signal, for a white and dark correction of one's own.
    """
    items = list(_items(data))
    if len(items) == 1 and isinstance(items[0], Samples):
        return items[0]
    reading = Reading(alone=len(items) == 1, raw=raw)
    parts = list(_within_limits(_parts(items, wavelengths_nm, reading), items))
    reading.remarks.tell()
    samples = combine(parts)
    return replace(samples, skipped=(*samples.skipped, *reading.remarks.skipped))


def read_chunks(*data: Any, rows: int = 2000) -> Iterator[Samples]:
    """The rows of `read`, at most `rows` at a time and in bounded memory.

    Files keep their own wavelengths: a chunk ends where the bands change. Each skipped file is in one chunk.
    """
    items = list(_items(data))
    reading, columns = Reading(alone=len(items) == 1), _columns_ahead(items)
    for _, parts in groupby(_parts(items, None, reading), _bands):
        for run in _runs(parts, rows):
            chunk = combine(run, columns)
            columns = list(chunk.columns)
            skipped, reading.remarks.skipped = tuple(reading.remarks.skipped), []
            yield replace(chunk, skipped=skipped)
    reading.remarks.tell()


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
        else:
            yield item


def _holds_numbers(item: Any) -> bool:
    if isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim == 1):
        return len(item) > 0 and _holds_numbers(item[0])
    return isinstance(item, int | float | np.number)


def _parts(items: Sequence[Any], wavelengths_nm: Any, reading: Reading) -> Iterator[Samples]:
    found = False
    for on_disk, run in groupby(items, lambda item: isinstance(item, Path)):
        given = list(run)
        for part in reading.files(files_at(given)) if on_disk else in_memory(given, wavelengths_nm, reading):
            found = True
            yield part
    if not found:
        reasons = "".join(f"\n  {name}: {reason}" for name, reason in reading.remarks.skipped[:20])
        raise InputError(
            f"Found no spectra or photos in {_places(items)}.{reasons or ' Name a folder that holds some.'}"
        )


def _within_limits(parts: Iterator[Samples], items: Sequence[Any]) -> Iterator[Samples]:
    rows = cells = 0
    for part in parts:
        rows += len(part)
        cells += len(part) * len(_bands(part) or ()) + part.columns.size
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
            firsts += islice(Reading().file(file), 1)
    return list(stack_tables([part.columns[:0] for part in firsts]))


def _bands(samples: Samples) -> tuple[str, ...] | None:
    return samples.inputs.bands if isinstance(samples.inputs, Spectra) else None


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

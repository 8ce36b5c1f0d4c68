"""The ways in: read all of the data, read it in chunks, or list its files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.input_counts import refusal_lines
from turgor.core.samples import Photos, Samples
from turgor.design.columns import PIXELS
from turgor.io.cubes.captures import captures, cube_header
from turgor.io.cutting import Cutter
from turgor.io.files import File, files_at, is_photo
from turgor.io.instruments import envi
from turgor.io.reader import listed_files, read_file, read_files, read_rows
from turgor.io.regions import Regions
from turgor.io.run import Run
from turgor.io.source import Source, paths_in, sourced
from turgor.io.tables.stack import stack_tables
from turgor.io.tables.table import SUFFIXES, frame_header, from_frame
from turgor.kinds import modality_of
from turgor.spectra.bands import band_names, find_bands, to_nanometres

MAX_ROWS = 2_000_000
MAX_CELLS = 250_000_000
_MOST_FILES_LOOKED_AT = 100


def read(*data: Any, wavelengths_nm: Sequence[float] | np.ndarray | None = None, raw: bool = False) -> Samples:
    """Read spectra or photos, in the order given.

    Every function that takes data calls this, so use it to see what was read, or to read once and work many times.

    Args:
        *data: Each is a path (a table, an instrument's file, a cube, a photo or a folder), a list of paths, a frame,
            a NumPy array of spectra (one a row) or of RGB photos, Samples, or a result such as that of `convert`.
            A `Source` is any of these with its format, layout, quantity, unit or date order stated.
        wavelengths_nm: The wavelength of each column of an array of spectra, or of each band of a frame.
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
    given = list(sourced(data))
    items = [item for item, _ in given]
    if len(items) == 1 and isinstance(items[0], Samples):
        return items[0]
    run = Run(alone=len(items) == 1, raw=raw)
    parts = list(_within_limits(_parts(given, wavelengths_nm, run), items))
    run.remarks.tell()
    samples = _combine(parts)
    frame = None
    if len(items) == 1 and isinstance(items[0], pd.DataFrame) and not given[0][1].has_regions:
        frame = _own_columns(items[0], parts)
    return replace(samples, skipped=tuple(run.remarks.skipped), frame=frame)


def read_chunks(*data: Any, rows: int = 2000) -> Iterator[Samples]:
    """The rows of `read`, at most `rows` at a time and in bounded memory.

    Files keep their own wavelengths: a chunk ends where the bands change. Each skipped file is in one chunk.
    """
    given = list(sourced(data))
    run = Run(alone=len(given) == 1)
    columns = _columns_ahead(given)
    skipped_before = 0
    for _, parts in groupby(_parts(given, None, run), lambda part: (part.kind, part.inputs.bands)):
        for pieces in _pieces(parts, rows):
            chunk = _combine(pieces, columns)
            columns = list(chunk.columns)
            skipped = tuple(run.remarks.skipped[skipped_before:])
            skipped_before += len(skipped)
            yield replace(chunk, skipped=skipped)
    run.remarks.tell()


def input_files(*data: Any) -> list[Path]:
    """Every file that reading would touch, so that no output replaces one."""
    files = files_at(paths_in(data))
    in_options = {path for _, source in sourced(data) for path in source.files}
    all_files = [*files, *files_at(list(in_options))]
    paths = [file.path for file in all_files]
    paths += listed_files(files)
    for file in all_files:
        other_half = envi.other_file(file.path) if file.named else None
        if other_half:
            paths.append(other_half)
    return paths


def _parts(given: Sequence[tuple[Any, Source]], wavelengths_nm: Any, run: Run) -> Iterator[Samples]:
    """The data a file or a block at a time. Neighbouring paths with the same options are read together."""
    found = False
    for (on_disk, source), group in groupby(given, lambda pair: (isinstance(pair[0], Path), pair[1])):
        items = [item for item, _ in group]
        own_run = replace(run, source=source)
        parts = read_files(files_at(items), own_run) if on_disk else _in_memory(items, wavelengths_nm, own_run)
        cutter = Cutter(Regions(source)) if source.has_regions else None
        for part in parts:
            if not run.raw and PIXELS not in part.columns:
                _refuse_options_for_cubes(part, source)
            if cutter and part.kind == "photos":
                part = cutter.cut(part, run.remarks)
                if not len(part):
                    continue
            found = True
            yield part
    if not found:
        reasons = "".join(f"\n  {line}" for line in refusal_lines(run.remarks.skipped))
        names = _path_names([item for item, _ in given])
        raise InputError(f"Found no spectra or photos in {names}.{reasons or ' Name a folder that holds some.'}")


def _refuse_options_for_cubes(part: Samples, source: Source) -> None:
    if source.is_for_cubes:
        raise InputError(
            f"{part.ids[0]} is not a hyperspectral cube, and references and masks are for those. "
            "To correct other scans by a white panel, use convert with `white=`."
        )
    if source.has_regions and part.kind != "photos":
        raise InputError(f"{part.ids[0]} is not a hyperspectral cube or a photo, so it has no regions to cut out.")


def _within_limits(parts: Iterator[Samples], items: Sequence[Any]) -> Iterator[Samples]:
    rows = 0
    cells = 0
    for part in parts:
        rows += len(part)
        cells += len(part) * len(part.inputs.bands) + part.columns.size
        if rows > MAX_ROWS or cells > MAX_CELLS:
            raise InputError(
                f"There is too much in {_path_names(items)} to read at once: the limits are {MAX_ROWS:,} rows and "
                f"{MAX_CELLS:,} cells. Give part of it. `turgor predict` takes any amount."
            )
        yield part


def _path_names(items: Sequence[Any]) -> str:
    return ", ".join(str(item) for item in items[:3] if isinstance(item, Path)) or "the data"


def _columns_ahead(given: Sequence[tuple[Any, Source]]) -> list[str]:
    """The columns of several files of spectra, so that the first chunk already has them all."""
    files = captures(files_at([item for item, _ in given if isinstance(item, Path)]))
    if len(files) < 2 or any(is_photo(file.path) for file in files) or all(cube_header(file.path) for file in files):
        return []
    # Each table has its own columns, while one instrument file speaks for all the others.
    examples: dict[Path | str, File] = {}
    for file in files:
        is_table = file.path.suffix.lower() in SUFFIXES
        examples[file.path if is_table else file.path.suffix] = file
    _, source = given[0]
    headers = []
    for file in islice(examples.values(), _MOST_FILES_LOOKED_AT):
        with suppress(InputError):
            first_part = next(read_file(file, Run(source)), None)
            if first_part is not None:
                headers.append(first_part.columns.head(0))
    return list(stack_tables(headers))


def _pieces(parts: Iterator[Samples], rows: int) -> Iterator[list[Samples]]:
    """The parts, cut and grouped into lists of `rows` rows."""
    waiting: list[Samples] = []
    count = 0
    for part in parts:
        start = 0
        while start < len(part):
            # Not sooner, or files skipped after a full last list would belong to no chunk.
            if count == rows:
                yield waiting
                waiting = []
                count = 0
            stop = min(len(part), start + rows - count)
            piece = Samples(part.ids[start:stop], part.inputs[np.arange(start, stop)], part.columns.iloc[start:stop])
            waiting.append(piece)
            count += stop - start
            start = stop
    if waiting:
        yield waiting


def _combine(parts: Sequence[Samples], known_columns: Sequence[str] = ()) -> Samples:
    if len({part.kind for part in parts}) > 1:
        raise InputError("The data holds both spectra and photos. Give one kind at a time.")
    first_ids = [part.ids[0] if part.ids else "" for part in parts]
    inputs = modality_of(parts[0].kind).stack([part.inputs for part in parts], first_ids)
    ids = tuple(name for part in parts for name in part.ids)
    return Samples(ids, inputs, stack_tables([part.columns for part in parts], known_columns))


def _in_memory(items: list[Any], wavelengths_nm: Any, run: Run) -> Iterator[Samples]:
    photos = 0
    for item in items:
        if isinstance(item, Samples):
            run.remarks.skipped += item.skipped
            yield item
        elif isinstance(item, np.ndarray) and item.ndim > 2:
            samples = _photos(item, first_id=photos + 1)
            photos += len(samples)
            yield samples
        else:
            yield from read_rows(from_frame(_frame(item, wavelengths_nm)), "The data", Path(), run)


def _photos(pixels: np.ndarray, first_id: int) -> Samples:
    if pixels.dtype != np.uint8 or pixels.ndim > 4 or pixels.shape[-1] != 3 or not pixels.size:
        raise InputError(
            f"The array is {pixels.dtype} of shape {pixels.shape}. Give one spectrum per row, "
            "or photos as uint8 RGB of shape (photos, height, width, 3)."
        )
    photos = tuple(np.ascontiguousarray(pixels).reshape(-1, *pixels.shape[-3:]))
    ids = tuple(str(first_id + index) for index in range(len(photos)))
    no_columns = pd.DataFrame(index=range(len(photos)), columns=pd.Index([], dtype="str"))
    return Samples(ids, Photos(photos), no_columns)


def _frame(item: Any, wavelengths_nm: Any) -> pd.DataFrame:
    if isinstance(item, pd.Series):
        item = item.to_frame().T.infer_objects()
    if isinstance(item, pd.DataFrame):
        return item if wavelengths_nm is None else _with_wavelengths(item, wavelengths_nm)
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
    return pd.DataFrame(array, columns=band_names(_grid(wavelengths_nm, array.shape[1])), copy=False)


def _with_wavelengths(frame: pd.DataFrame, wavelengths_nm: Any) -> pd.DataFrame:
    """The frame with its bands headed by these. Whole numbers may be positions, and headings of text are not."""
    header = list(frame_header(frame))
    bands = find_bands("The data frame", header)
    if bands is None:
        return frame
    if bands.wavelengths_nm is not None and not pd.api.types.is_integer(frame.columns[bands.columns[0]]):
        return frame
    grid = _grid(wavelengths_nm, len(bands.columns))
    if bands.wavelengths_nm is not None and np.allclose(np.sort(bands.wavelengths_nm), np.sort(grid)):
        return frame
    for column, name in zip(bands.columns, band_names(grid), strict=True):
        header[column] = name
    return frame.set_axis(header, axis=1)


def _grid(wavelengths_nm: Any, band_count: int) -> np.ndarray:
    grid = to_nanometres(np.asarray(wavelengths_nm, float).ravel())
    if grid is None or len(grid) != band_count:
        raise InputError(f"The data has {band_count} bands. Give as many wavelengths, in nanometres.")
    return grid


def _own_columns(frame: pd.DataFrame, parts: Sequence[Samples]) -> pd.DataFrame | None:
    """Each sample's row of the frame, less the bands. Samples have none where the wavelengths run down a column."""
    table_rows = [part.table_rows for part in parts if part.table_rows is not None]
    if len(table_rows) < len(parts):
        return None
    header = frame_header(frame)
    bands = find_bands("The data frame", header) if parts[0].inputs.bands else None
    band_columns = set(bands.columns) if bands else set()
    others = frame.iloc[:, [column for column in range(len(header)) if column not in band_columns]]
    return others.iloc[np.concatenate(table_rows) - 1]

"""Samples from frames and arrays."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Photos, Samples
from turgor.io.from_files import Reading
from turgor.io.tables.table import from_frame
from turgor.spectra.bands import band_names, to_nanometres


def in_memory(items: list[Any], wavelengths_nm: Any, reading: Reading) -> Iterator[Samples]:
    photos = 0
    for item in items:
        if isinstance(item, Samples):
            yield item
        elif isinstance(item, np.ndarray) and item.ndim > 2:
            yield _photos(item, first=photos + 1)
            photos += len(item) if item.ndim == 4 else 1
        else:
            yield from reading.table(from_frame(_frame(item, wavelengths_nm)), "The data", Path())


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

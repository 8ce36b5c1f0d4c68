"""One ENVI cube on disk, read a block at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.numbers import LARGEST_MEASUREMENT
from turgor.io.instruments.envi import EnviHeader, data_file, read_header
from turgor.io.instruments.scans import cut_off
from turgor.io.tables.text import head

MAX_PIXELS = 50_000_000
MAX_BANDS = 5000
MAX_LINE_VALUES = 5_000_000
_BLOCK_VALUES = 12_000_000
_BLOCK_PIXELS = 250_000
# So many 16-bit counts add up exactly in a 32-bit float.
_BLOCK_LINES = 256
_PLANES_AT_ONCE = 32
# By interleave, the order in the file of lines (0), columns (1) and bands (2).
_STORED_AXES = {"bip": (0, 1, 2), "bil": (0, 2, 1), "bsq": (2, 0, 1)}
_EXPOSURES = ("tint", "tint1", "exposure", ";exposure (ms)", "exposure time", "shutter", "integration time")
_CAMERA_GAINS = ("gain", ";analog gain", ";digital gain")


@dataclass(frozen=True, eq=False)
class Cube:
    header: EnviHeader
    path: Path
    """Of the data."""
    shape: tuple[int, int, int]
    """Lines, columns and bands."""
    dtype: np.dtype
    offset_bytes: int

    @property
    def exposure(self) -> float | None:
        for name in _EXPOSURES:
            time = self.header.setting(name)
            if time > 0:
                return time
        return None

    @property
    def camera_gains(self) -> dict[str, str]:
        """Those that the header states, as a number in any unit or as a word such as `high`."""
        gains = {}
        for name in _CAMERA_GAINS:
            written = self.header.get(name).strip().lower()
            if written:
                # 3 and 3.000 dB are one gain.
                number = re.match(r"-?\d+(\.\d+)?", written)
                gains[name.lstrip(";")] = f"{float(number[0]):g}" if number else written
        return gains

    @property
    def time(self) -> str:
        """As written, whatever its time zone."""
        names = ("acquisition time", "acquisition date", "start time", "timestamp", "date", "time")
        written = " ".join(self.header.get(name) for name in names)
        day = re.search(r"\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4}", written)
        clock = re.search(r"\d\d?:\d\d:\d\d", written)
        if day is None:
            return ""
        return f"{day[0]} {clock[0]}" if clock else day[0]

    def stored(self) -> np.ndarray:
        """A new map of the file. What is read through one stays in memory until it is dropped, so keep none."""
        axes = _STORED_AXES[self.header.interleave]
        stored_shape = tuple(self.shape[axis] for axis in axes)
        try:
            mapped = np.memmap(self.path, self.dtype, "r", self.offset_bytes, stored_shape)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.path}: can't be mapped into memory. Copy it to a local disk.") from error
        return np.asarray(mapped).transpose(np.argsort(axes))

    def blocks(self) -> Iterator[slice]:
        """The lines, as many at a time as fit in bounded memory."""
        lines, columns, bands = self.shape
        step = max(1, min(_BLOCK_VALUES // (columns * bands), _BLOCK_PIXELS // columns, _BLOCK_LINES))
        return (slice(start, min(start + step, lines)) for start in range(0, lines, step))

    def planes(self, lines: slice, bands: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
        """A picture for each of a few bands, with NaN for a missing value."""
        return self._with_nan_for_missing(self.stored()[lines, columns].transpose(2, 0, 1)[bands])

    def values(self, lines: slice, columns: slice) -> np.ndarray:
        """With NaN for a missing value."""
        pieces = []
        for bands in self._band_slices(_PLANES_AT_ONCE):
            pieces.append(self._with_nan_for_missing(self.stored()[lines, columns, bands]))
        return np.dstack(pieces)

    def column_sums(self, lines: slice, columns: slice, taken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each column and band, the sum and the number of the known values among the pixels that are `taken`."""
        # In the order of the file, which is much the faster.
        shape = (taken.shape[1], self.shape[2])
        sums = np.empty(shape, np.float32, order="C" if self.header.interleave == "bip" else "F")
        counts = np.empty_like(sums)
        counts[:] = taken.sum(axis=0)[:, None]
        weights = taken.astype(np.float32)
        # Where each band lies far from the next, the system maps much more than is asked for.
        step = _PLANES_AT_ONCE if self.header.interleave == "bsq" else self.shape[2]
        for bands in self._band_slices(step):
            block = self.stored()[lines, columns, bands]
            has_gaps = bool(self.header.get("data ignore value"))
            if not has_gaps:
                sums[:, bands] = np.einsum("lcb,lc->cb", block, weights)
                has_gaps = not (np.abs(sums[:, bands]) < LARGEST_MEASUREMENT).all()
            if has_gaps:
                block = self._with_nan_for_missing(block)
                known = np.isfinite(block) & taken[..., None]
                sums[:, bands] = np.where(known, block, 0).sum(axis=0)
                counts[:, bands] = known.sum(axis=0)
        return sums, counts

    def _band_slices(self, step: int) -> list[slice]:
        return [slice(start, start + step) for start in range(0, self.shape[2], step)]

    def _with_nan_for_missing(self, stored: np.ndarray) -> np.ndarray:
        values = stored.astype(np.float32)
        if self.dtype.kind == "f":
            values[np.abs(values) > LARGEST_MEASUREMENT] = np.nan
        ignored = self.header.number("data ignore value", np.nan)
        if np.isfinite(ignored):
            values[values == np.float32(ignored)] = np.nan
        return values


def open_cube(header_path: Path) -> Cube:
    header = read_header(header_path)
    path = data_file(header_path)
    if path is None:
        raise InputError(f"{header_path}: the cube's data file, such as {header_path.stem}.raw, is not beside it.")
    sizes = {name: int(header.number(name, 0)) for name in ("lines", "samples", "bands", "header offset")}
    lines, columns, bands, offset = sizes.values()
    if min(lines, columns, bands) < 1 or offset < 0 or header.interleave not in _STORED_AXES or header.dtype is None:
        raise cut_off(header_path, "its header lacks the size, the interleave or a data type of real numbers")
    if lines * columns > MAX_PIXELS or bands > MAX_BANDS or columns * bands > MAX_LINE_VALUES:
        raise InputError(
            f"{header_path}: {lines:,} lines of {columns:,} pixels and {bands:,} bands are over the limits of "
            f"{MAX_PIXELS:,} pixels, {MAX_BANDS:,} bands and {MAX_LINE_VALUES:,} values in a line. Crop or bin it."
        )
    if any(header.numbers(name).any() for name in ("major frame offsets", "minor frame offsets", "file compression")):
        raise InputError(
            f"{header_path}: the cube is compressed or has gaps between its frames. Save it as plain ENVI."
        )
    declared = offset + lines * columns * bands * header.dtype.itemsize
    line_bytes = columns * bands * header.dtype.itemsize
    size = path.stat().st_size
    # With a line to spare, the type or a size is wrong, and every value would be another's.
    if not declared <= size < declared + max(line_bytes, 512):
        raise cut_off(header_path, f"{path.name} has {size:,} bytes, and its header describes {declared:,}")
    head(path)  # Refuses a file that can't be opened.
    return Cube(header, path, (lines, columns, bands), header.dtype, offset)

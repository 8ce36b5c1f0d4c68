"""ENVI spectral libraries: a text header (.hdr) beside a binary file (.sli)."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from turgor.core.errors import InputError
from turgor.io.instruments.scans import Scans, cut_off, text_lines, wavelengths
from turgor.io.quantities import quantity_in
from turgor.io.tables.numbers import NotANumber, parse_numbers

MAX_VALUES = 100_000_000
_DATA_SUFFIXES = (".sli", ".slb", ".lib", ".spl", ".esl", "")
_NUMBER_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}


def recognises(head: bytes, suffix: str) -> bool:
    return suffix == ".sli" or (suffix == ".hdr" and head.startswith(b"ENVI"))


def data_file(header: Path) -> Path | None:
    """Headers are called library.hdr or library.sli.hdr."""
    stem = header.with_suffix("")
    names = (stem.name + spelling for suffix in _DATA_SUFFIXES for spelling in (suffix, suffix.upper()))
    return next((path for name in names if (path := stem.with_name(name)).is_file()), None)


def header_file(data: Path) -> Path | None:
    names = (stem + suffix for stem in (data.stem, data.name) for suffix in (".hdr", ".HDR"))
    return next((path for name in names if (path := data.with_name(name)).is_file()), None)


def read(path: Path) -> Scans:
    header_path, data_path = (path, data_file(path)) if path.suffix.lower() == ".hdr" else (header_file(path), path)
    if header_path is None or data_path is None:
        raise InputError(f"{path}: an ENVI library needs its .hdr and its .sli file. Put both in one folder.")
    header = _header(header_path)

    def numbers(name: str) -> np.ndarray:
        try:
            return parse_numbers(pa.array(header.get(name, "").replace(",", " ").split(), pa.string()))
        except NotANumber as error:
            raise cut_off(path, f"in '{name}', {error}") from None

    def number(name: str, default: float) -> float:
        return next((float(value) for value in numbers(name) if np.isfinite(value)), default)

    if number("bands", 1) != 1:
        raise InputError(f"{path}: this is an ENVI image, not a spectral library. Export its regions as a library.")
    count, width, offset = int(number("lines", 0)), int(number("samples", 0)), int(number("header offset", 0))
    code = _NUMBER_TYPES.get(int(number("data type", 0)))
    if code is None or count < 1 or width < 3 or offset < 0:
        raise cut_off(path, "its header describes no spectra")
    if len(positions := numbers("wavelength")) != width:
        raise cut_off(path, f"its header has {len(positions):,} wavelengths for {width:,} bands")
    dtype = np.dtype((">" if number("byte order", 0) else "<") + code)
    if (size := data_path.stat().st_size) < (declared := offset + count * width * dtype.itemsize):
        raise cut_off(path, f"{data_path.name} has {size:,} of {declared:,} bytes")
    if count * width > MAX_VALUES:
        raise InputError(f"{path}: {count * width:,} values are over the limit of {MAX_VALUES:,}. Split the library.")

    stored = np.fromfile(data_path, dtype, count * width, offset=offset).reshape(count, width)
    with np.errstate(all="ignore"):
        # The USGS marks a missing value with -1.23e34, and doesn't declare it.
        missing = ~(np.abs(stored) < np.float64(1e30)) | (stored == number("data ignore value", np.nan))
        values = np.where(missing, np.nan, stored).astype(np.float32)
    if len(good := numbers("bbl")) == width:
        values[:, good == 0] = np.nan

    unit = header.get("wavelength units", "").lower()
    if unit.startswith("wavenumber"):
        positions = 1e7 / np.where(positions > 0, positions, np.nan)
    elif unit.startswith(("micro", "um")):
        positions = positions * 1000
    quantity, full_scale = quantity_in(header.get("z plot titles", "")), number("reflectance scale factor", 0)
    names = [name.strip() for name in header.get("spectra names", "").split(",")]
    return Scans(
        wavelengths(path, positions),
        values,
        values,
        quantity or "reflectance",
        f"ENVI library {header.get('sensor type', '').replace('Unknown', '')}".strip(),
        [""] * count,
        [" ".join(header.get("description", "").split())[:200]] * count,
        names=names if len(names) == count and all(names) else (),
        full_scale=full_scale if full_scale > 0 else None,
        marked=bool(quantity) or full_scale > 0,
    )


def _header(path: Path) -> dict[str, str]:
    header, rest = {}, iter(text_lines(path))
    for line in rest:
        name, _, value = line.partition("=")
        parts = [value.strip()]
        while parts[0].startswith("{") and "}" not in parts[-1]:
            if (more := next(rest, None)) is None:
                raise cut_off(path, f"the list '{name.strip()[:40]}' has no end")
            parts.append(more)
        header[" ".join(name.lower().split())] = " ".join(parts).strip("{} ")
    return header

"""ENVI's text header (.hdr), in the vendors' dialects, and the spectral libraries (.sli) that have one."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from turgor.core.errors import InputError
from turgor.core.numbers import NotANumber, parse_numbers
from turgor.io.instruments.scans import Scans, cut_off, wavelengths
from turgor.io.quantities import quantity_in
from turgor.io.tables.text import head, lines

MAX_VALUES = 100_000_000
MAX_HEADER_BYTES = 5_000_000
_OF_LIBRARIES = (".sli", ".slb", ".lib", ".spl", ".esl")
_OF_CUBES = (".raw", ".img", ".dat", ".bin", ".bil", ".bip", ".bsq", ".hyspex", ".cube", ".cue", ".float", ".envi")
_DATA_SUFFIXES = (*_OF_LIBRARIES, "", *_OF_CUBES)
_NUMBER_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_ESRI = re.compile(rb"(?im)^\s*nbands\s+\d")
_ESRI_NAMES = {
    "nrows": "lines",
    "ncols": "samples",
    "nbands": "bands",
    "layout": "interleave",
    "skipbytes": "header offset",
    "integrationtime": "integration time",
    "bandgapbytes": "major frame offsets",
}


@dataclass(frozen=True)
class Header:
    path: Path
    fields: dict[str, str]
    """By their lower-case names. A list has lost its braces."""

    def get(self, name: str) -> str:
        return self.fields.get(name, "")

    def numbers(self, name: str) -> np.ndarray:
        try:
            return parse_numbers(pa.array(self.get(name).replace(",", " ").split(), pa.string()))
        except NotANumber as error:
            raise cut_off(self.path, f"in '{name}', {error}") from None

    def number(self, name: str, default: float) -> float:
        return next((float(value) for value in self.numbers(name) if np.isfinite(value)), default)

    def setting(self, name: str) -> float:
        """A vendor's own field, which may have a unit after its number. 0 if there is none."""
        return float(match[0]) if (match := re.match(r"\d{1,12}(\.\d+)?", self.get(name))) else 0

    @property
    def is_cube(self) -> bool:
        return "library" not in self.get("file type").lower() and self.setting("bands") > 1

    @property
    def interleave(self) -> str:
        return self.get("interleave").lower()

    @property
    def dtype(self) -> np.dtype | None:
        """Without `byte order`, that of today's computers."""
        code = _NUMBER_TYPES.get(int(self.number("data type", 0)))
        return np.dtype((">" if self.number("byte order", 0) else "<") + code) if code else None

    @property
    def _width(self) -> int:
        return int(self.number("bands" if self.is_cube else "samples", 0))

    def good_bands(self) -> np.ndarray:
        return good != 0 if len(good := self.numbers("bbl")) == self._width else np.ones(self._width, bool)

    def wavelengths_nm(self) -> np.ndarray:
        positions, unit = self.numbers("wavelength"), self.get("wavelength units").lower()
        if not len(positions):  # GDAL keeps them only in the bands' names.
            named = re.findall(r"(?i)(?<![\d.])(\d+(?:\.\d+)?) ?(?:n|[uµ]|nano|micro)m", self.get("band names"))
            positions, unit = np.array(named, float), ""
        if len(positions) != self._width:
            raise InputError(
                f"{self.path}: its header has {len(positions):,} wavelengths for {self._width:,} bands. "
                "Save it again with the wavelength of each band."
            )
        if unit.startswith("wavenumber"):
            positions = 1e7 / np.where(positions > 0, positions, np.nan)
        elif unit.startswith(("micro", "um")) and positions.min() < 100:
            positions = positions * 1000
        return wavelengths(self.path, positions)


def read_header(path: Path) -> Header:
    """Spectral Python's own parser fails on a byte-order mark, on text that isn't UTF-8, and on ESRI's dialect."""
    start = head(path)
    if path.stat().st_size > MAX_HEADER_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_HEADER_BYTES // 10**6} MB for a header.")
    rest = (line.strip(" \t\n\0\x1a") for line in lines(path))
    if _ESRI.search(start):
        return Header(path, _from_esri(list(rest)))
    fields = {}
    for line in rest:
        name, _, value = line.partition("=")
        parts = [value.strip()]
        while parts[0].startswith("{") and "}" not in parts[-1] and not name.startswith(";"):
            if (more := next(rest, None)) is None:
                raise cut_off(path, f"the list '{name.strip()[:40]}' has no end")
            parts += [] if more.startswith(";") else [more]
        fields[" ".join(name.lower().split())] = " ".join(parts).strip("{} ")
    return Header(path, fields)


def _from_esri(text: list[str]) -> dict[str, str]:
    given = {words[0].lower(): words[1] for words in map(str.split, text) if len(words) > 1}
    kind = {"f": "f", "s": "i"}.get(given.get("pixeltype", "u")[0].lower(), "u")
    code = kind + {"8": "1", "16": "2", "32": "4", "64": "8"}.get(given.get("nbits", "8"), "")
    return {
        "interleave": "bil",
        **{name: given[esri] for esri, name in _ESRI_NAMES.items() if esri in given},
        "data type": next((str(number) for number, known in _NUMBER_TYPES.items() if known == code), ""),
        "byte order": str(int(given.get("byteorder", "I").upper().startswith("M"))),
        "wavelength": " ".join(text).upper().partition("WAVELENGTHS ")[2].partition("WAVELENGTHS_END")[0],
        "data ignore value": given.get("nodata", ""),
    }


def recognises(head: bytes, suffix: str) -> bool:
    return suffix == ".sli" or (suffix == ".hdr" and head.startswith(b"ENVI"))


def data_file(header: Path) -> Path | None:
    """Headers are called leaves.hdr or leaves.sli.hdr."""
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
    header = read_header(header_path)
    count, width, offset = (int(header.number(name, 0)) for name in ("lines", "samples", "header offset"))
    if (dtype := header.dtype) is None or count < 1 or width < 3 or offset < 0 or header.number("bands", 1) != 1:
        raise cut_off(path, "its header describes no spectra")
    wavelengths_nm = header.wavelengths_nm()
    if (size := data_path.stat().st_size) < (declared := offset + count * width * dtype.itemsize):
        raise cut_off(path, f"{data_path.name} has {size:,} of {declared:,} bytes")
    if count * width > MAX_VALUES:
        raise InputError(f"{path}: {count * width:,} values are over the limit of {MAX_VALUES:,}. Split the library.")

    stored = np.fromfile(data_path, dtype, count * width, offset=offset).reshape(count, width)
    with np.errstate(all="ignore"):
        # The USGS marks a missing value with -1.23e34, and doesn't declare it.
        missing = ~(np.abs(stored) < np.float64(1e30)) | (stored == header.number("data ignore value", np.nan))
        values = np.where(missing, np.nan, stored).astype(np.float32)
    values[:, ~header.good_bands()] = np.nan

    quantity, full_scale = quantity_in(header.get("z plot titles")), header.number("reflectance scale factor", 0)
    names = [name.strip() for name in header.get("spectra names").split(",")]
    return Scans(
        wavelengths_nm,
        values,
        values,
        quantity or "reflectance",
        f"ENVI library {header.get('sensor type').replace('Unknown', '')}".strip(),
        [""] * count,
        [" ".join(header.get("description").split())[:200]] * count,
        names=names if len(names) == count and all(names) else (),
        full_scale=full_scale if full_scale > 0 else None,
        marked=bool(quantity) or full_scale > 0,
    )

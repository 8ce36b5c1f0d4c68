"""ENVI's text header (.hdr), in the vendors' dialects, and the spectral libraries (.sli) that have one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from turgor.core.errors import InputError
from turgor.core.numbers import LARGEST_MEASUREMENT, NotANumber, parse_numbers
from turgor.io.instruments.scans import Scans, cut_off, in_nanometres
from turgor.io.quantities import quantity_in
from turgor.io.tables.text import head, lines

MAX_REFLECTANCE = 2.0
"""As a fraction. Data whose `high_value` is above this are on another scale."""
MAX_VALUES = 100_000_000
MAX_HEADER_BYTES = 5_000_000
_OF_LIBRARIES = (".sli", ".slb", ".lib", ".spl", ".esl")
_OF_CUBES = (".raw", ".img", ".dat", ".bin", ".bil", ".bip", ".bsq", ".hyspex", ".cube", ".cue", ".float", ".envi")
_DATA_SUFFIXES = (*_OF_LIBRARIES, "", *_OF_CUBES)
_NUMBER_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
# As in `reflectance [*10000]`, `Reflectance (x 10,000)` or `reflectance (0-100)`.
_SCALE_IN_WORDS = re.compile(
    r"reflectance[\s_,(\[]*(?:[*x×]|times|(?:scaled|multiplied) by|0 ?-)\s*(1e\+?\d|10[0,]*0)(?!\d)", re.IGNORECASE
)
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


@dataclass(frozen=True, eq=False)
class Gains:
    """A band's value is the stored one × gain + offset."""

    gain: np.ndarray
    offset: np.ndarray

    @property
    def change_values(self) -> bool:
        return bool((self.gain != 1).any() or self.offset.any())

    @property
    def stored_zero(self) -> np.ndarray:
        """What is stored for a value of 0."""
        return -self.offset / self.gain

    def applied(self, stored: np.ndarray) -> np.ndarray:
        """The bands are the last axis."""
        return stored * self.gain + self.offset


@dataclass(frozen=True)
class EnviHeader:
    path: Path
    fields: dict[str, str]
    """By their lower-case names. A list has lost its braces."""

    def get(self, name: str) -> str:
        return self.fields.get(name, "")

    def numbers(self, name: str) -> np.ndarray:
        try:
            return parse_numbers(self.get(name).replace(",", " ").split())
        except NotANumber as error:
            raise cut_off(self.path, f"in '{name}', {error}") from None

    def number(self, name: str, default: float) -> float:
        for value in self.numbers(name):
            if np.isfinite(value):
                return float(value)
        return default

    def setting(self, name: str) -> float:
        """A vendor's own field, which may have a unit after its number. 0 if there is none."""
        match = re.match(r"\d{1,12}(\.\d+)?", self.get(name))
        return float(match[0]) if match else 0

    @property
    def sensor(self) -> str:
        return self.get("sensor type").replace("Unknown", "")

    @property
    def description(self) -> str:
        """Its start, on one line."""
        return " ".join(self.get("description").split())[:200]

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
        if code is None:
            return None
        byte_order = ">" if self.number("byte order", 0) else "<"
        return np.dtype(byte_order + code)

    @property
    def _band_count(self) -> int:
        return int(self.number("bands" if self.is_cube else "samples", 0))

    @property
    def has_reflectance_gains(self) -> bool:
        return bool(self.numbers("data reflectance gain values").any())

    def gains(self) -> Gains:
        """Those that give reflectance, if there are any, or else the data's."""
        prefix = "data reflectance" if self.has_reflectance_gains else "data"
        gain = self._per_band(f"{prefix} gain values", default=1)
        offset = self._per_band(f"{prefix} offset values", default=0)
        # A band with a gain of 0 has no values.
        return Gains(np.where(gain == 0, np.nan, gain), offset)

    def _per_band(self, name: str, default: float) -> np.ndarray:
        values = self.numbers(name)
        if not values.any():
            return np.full(self._band_count, default, float)
        if len(values) not in (1, self._band_count):
            raise cut_off(self.path, f"'{name}' has {len(values):,} values for {self._band_count:,} bands")
        return np.broadcast_to(values, self._band_count)

    @property
    def reflectance_scale(self) -> float:
        """The value that the header says stands for 100%, or 0. ENVI writes a factor of 1 unasked."""
        factor = self.number("reflectance scale factor", 0)
        words = " ".join([self.get("z plot titles"), self.get("data units"), self.description])
        in_words = _SCALE_IN_WORDS.search(words)
        if in_words and factor in (0, 1):
            return float(in_words[1].replace(",", ""))
        return max(factor, 0)

    def good_bands(self) -> np.ndarray:
        """By the bad band list, which has 1 for a good band."""
        flags = self.numbers("bbl")
        return flags != 0 if len(flags) == self._band_count else np.ones(self._band_count, bool)

    def wavelengths_nm(self) -> np.ndarray:
        positions = self.numbers("wavelength")
        unit = self.get("wavelength units").lower()
        if not len(positions):  # GDAL keeps them only in the bands' names.
            named = re.findall(r"(?i)(?<![\d.])(\d+(?:\.\d+)?) ?(?:n|[uµ]|nano|micro)m", self.get("band names"))
            positions = np.array(named, float)
            unit = ""
        if len(positions) != self._band_count:
            raise InputError(
                f"{self.path}: its header has {len(positions):,} wavelengths for {self._band_count:,} bands. "
                "Save it again with the wavelength of each band."
            )
        if unit.startswith("wavenumber"):
            positions = 1e7 / np.where(positions > 0, positions, np.nan)
        elif unit.startswith(("micro", "um")) and positions.min() < 100:
            positions = positions * 1000
        return in_nanometres(self.path, positions)


def read_header(path: Path) -> EnviHeader:
    """Spectral Python's own parser fails on a byte-order mark, on text that isn't UTF-8, and on ESRI's dialect."""
    start = head(path)
    if path.stat().st_size > MAX_HEADER_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_HEADER_BYTES // 10**6} MB for a header.")
    unread = (line.strip(" \t\n\0\x1a") for line in lines(path))
    if _ESRI.search(start):
        return EnviHeader(path, _from_esri(list(unread)))
    fields = {}
    for line in unread:
        name, _, value = line.partition("=")
        value = value.strip()
        if value.startswith("{") and "}" not in value and not _is_comment(line):
            value = " ".join([value, *_rest_of_list(path, name, unread)])
        fields[" ".join(name.lower().split())] = value.strip("{} ")
    return EnviHeader(path, fields)


def _is_comment(line: str) -> bool:
    return line.startswith(";")


def _rest_of_list(path: Path, name: str, unread: Iterator[str]) -> Iterator[str]:
    """The lines up to the one with the closing brace."""
    for line in unread:
        if _is_comment(line):
            continue
        yield line
        if "}" in line:
            return
    raise cut_off(path, f"the list '{name.strip()[:40]}' has no end")


def _from_esri(text: list[str]) -> dict[str, str]:
    """The fields of ESRI's header, under ENVI's names."""
    given = {}
    for line in text:
        words = line.split()
        if len(words) > 1:
            given[words[0].lower()] = words[1]
    fields = {"interleave": "bil"}
    for esri_name, name in _ESRI_NAMES.items():
        if esri_name in given:
            fields[name] = given[esri_name]

    kind = {"f": "f", "s": "i"}.get(given.get("pixeltype", "u")[0].lower(), "u")
    size = {"8": "1", "16": "2", "32": "4", "64": "8"}.get(given.get("nbits", "8"), "")
    type_numbers = {code: str(number) for number, code in _NUMBER_TYPES.items()}
    is_big_endian = given.get("byteorder", "I").upper().startswith("M")  # For Motorola, and not Intel.
    _, _, from_wavelengths = " ".join(text).upper().partition("WAVELENGTHS ")
    return fields | {
        "data type": type_numbers.get(kind + size, ""),
        "byte order": "1" if is_big_endian else "0",
        "wavelength": from_wavelengths.partition("WAVELENGTHS_END")[0],
        "data ignore value": given.get("nodata", ""),
    }


def recognises(head: bytes, suffix: str) -> bool:
    return suffix == ".sli" or (suffix == ".hdr" and head.startswith(b"ENVI"))


def data_file(header: Path) -> Path | None:
    """Headers are called leaves.hdr or leaves.sli.hdr."""
    names = [header.stem + spelling for suffix in _DATA_SUFFIXES for spelling in (suffix, suffix.upper())]
    return _first_file_beside(header, names)


def header_file(data: Path) -> Path | None:
    return _first_file_beside(data, [stem + suffix for stem in (data.stem, data.name) for suffix in (".hdr", ".HDR")])


def other_file(path: Path) -> Path | None:
    """The data that goes with a header, or the header that goes with data."""
    return data_file(path) if path.suffix.lower() == ".hdr" else header_file(path)


def _first_file_beside(path: Path, names: list[str]) -> Path | None:
    for name in names:
        beside = path.with_name(name)
        if beside.is_file():
            return beside
    return None


def read(path: Path) -> Scans:
    other = other_file(path)
    if other is None:
        raise InputError(f"{path}: an ENVI library needs its .hdr and its .sli file. Put both in one folder.")
    header_path, data_path = (path, other) if path.suffix.lower() == ".hdr" else (other, path)
    header = read_header(header_path)
    values = _library_values(path, header, data_path)
    count = len(values)

    quantity = quantity_in(header.get("z plot titles"))
    full_scale = _library_scale(header, values)
    names = [name.strip() for name in header.get("spectra names").split(",")]
    return Scans(
        wavelengths_nm=header.wavelengths_nm(),
        signal=values,
        values=values,
        quantity=quantity or "reflectance",
        instrument=f"ENVI library {header.sensor}".strip(),
        times=[""] * count,
        comments=[header.description] * count,
        names=names if len(names) == count and all(names) else (),
        full_scale=full_scale,
        states_quantity=bool(quantity or full_scale or header.reflectance_scale),
    )


def high_value(values: np.ndarray) -> float:
    """The 95th percentile of the positive values."""
    positive = values[values > 0]
    return float(np.percentile(positive, 95)) if len(positive) else 1.0


def _library_scale(header: EnviHeader, values: np.ndarray) -> float | None:
    """The value that stands for 100%; None if the header doesn't say, or if the values are far above what it says."""
    level = high_value(values)
    scale = header.reflectance_scale
    if level <= MAX_REFLECTANCE:
        # The gains, or the program that copied the header, have done the scaling.
        return 1 if scale or header.gains().change_values else None
    return scale if level <= MAX_REFLECTANCE * scale else None


def _library_values(path: Path, header: EnviHeader, data_path: Path) -> np.ndarray:
    """A spectrum in each row, with NaN for a missing value."""
    count = int(header.number("lines", 0))
    bands = int(header.number("samples", 0))
    offset = int(header.number("header offset", 0))
    dtype = header.dtype
    if dtype is None or count < 1 or bands < 3 or offset < 0 or header.number("bands", 1) != 1:
        raise cut_off(path, "its header describes no spectra")
    size = data_path.stat().st_size
    declared_size = offset + count * bands * dtype.itemsize
    if size < declared_size:
        raise cut_off(path, f"{data_path.name} has {size:,} of {declared_size:,} bytes")
    if count * bands > MAX_VALUES:
        raise InputError(f"{path}: {count * bands:,} values are over the limit of {MAX_VALUES:,}. Split the library.")

    stored = np.fromfile(data_path, dtype, count * bands, offset=offset).reshape(count, bands)
    with np.errstate(all="ignore"):
        # The USGS doesn't declare its marker in the header.
        missing = ~(np.abs(stored) < np.float64(LARGEST_MEASUREMENT))
        missing |= stored == header.number("data ignore value", np.nan)
        values = header.gains().applied(np.where(missing, np.nan, stored)).astype(np.float32)
    values[:, ~header.good_bands()] = np.nan
    return values

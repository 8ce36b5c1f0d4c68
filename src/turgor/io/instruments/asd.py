"""ASD FieldSpec, HandHeld and LabSpec: binary, file versions 1 to 8."""

import re
import struct
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import numpy as np

from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.io.instruments.scans import Scans, cut_off, in_nanometres
from turgor.io.quantities import RATIOS, ratio

_HEADER_BYTES = 484
# Where the header's fields begin, in bytes.
_COMMENT_AT = 3
_TIME_AT = 160
_QUANTITY_AT = 186
_WAVELENGTHS_AT = 191
_INTEGRATION_TIME_AT = 390
_ALARMS_AT = 422
_GAINS_AT = 436
_JOINS_AT = 444

_VERSION = re.compile(rb"ASD|as[2-9]")
_QUANTITIES = {0: "counts", 1: "reflectance", 2: "radiance", 4: "irradiance", 6: "transmittance", 8: "absorbance"}
_NUMBER_FORMATS = {0: "<f4", 1: "<i2", 2: "<f8"}
_ABSOLUTE_REFLECTANCE = 0
_ALARMS = ("vnir_saturated", "swir1_saturated", "swir2_saturated", "tec1_alarm", "tec2_alarm")


def recognises(head: bytes, suffix: str) -> bool:
    # A table's first heading may start with ASD too, but text has no zero bytes.
    return suffix == ".asd" or (_VERSION.match(head) is not None and b"\0" in head[:_HEADER_BYTES])


def read(path: Path) -> Scans:
    with path.open("rb") as file:
        version = file.read(3)
        if not _VERSION.fullmatch(version):
            raise InputError(f"{path}: not an ASD file, which would start with its version. Check where it came from.")
        header = version + _take(path, file, _HEADER_BYTES - len(version), "header")
        first_nm, step_nm, number_format, channels = struct.unpack_from("<ffB4xH", header, _WAVELENGTHS_AT)
        if number_format not in _NUMBER_FORMATS or channels < 3 or not 0 < step_nm < 1000:
            raise cut_off(path, "its header describes no spectrum")
        dtype = np.dtype(_NUMBER_FORMATS[number_format])
        signal = _spectrum(path, file, dtype, channels, "spectrum")
        reference = None
        # The first version has no reference block, and from the sixth on every file has one.
        if version != b"ASD" and (version >= b"as6" or file.peek(1)):
            reference = _reference(path, file, dtype, channels)
        panel = None
        if reference is not None and version >= b"as7" and file.peek(1):
            panel = _panel(path, file, channels)

    values, quantity = _values_and_quantity(_QUANTITIES.get(header[_QUANTITY_AT], "counts"), signal, reference, panel)
    integration_ms, serial = struct.unpack_from("<I6xH", header, _INTEGRATION_TIME_AT)
    swir1_gain, swir2_gain = struct.unpack_from("<HH", header, _GAINS_AT)
    comment = header[_COMMENT_AT:_TIME_AT].partition(b"\0")[0]
    return Scans(
        wavelengths_nm=in_nanometres(path, first_nm + step_nm * np.arange(channels)),
        signal=signal,
        values=values,
        quantity=quantity,
        instrument=f"ASD {serial}",
        times=[_time(header)],
        comments=[comment.decode("cp1252", "replace").strip()],
        error_codes=" ".join(alarm for bit, alarm in enumerate(_ALARMS) if header[_ALARMS_AT] & (1 << bit)),
        exposure=f"{integration_ms} ms, gains {swir1_gain} and {swir2_gain}",
        joins_nm=[nm for nm in struct.unpack_from("<ff", header, _JOINS_AT) if 500 < nm < 2400],
    )


def _values_and_quantity(
    declared: str, signal: np.ndarray, reference: np.ndarray | None, panel: np.ndarray | None
) -> tuple[np.ndarray | None, str]:
    # Early versions, and files that ViewSpec has processed, store the ratio itself. Later ones store counts.
    if declared in RATIOS and np.median(signal) < 2 and (reference is None or np.median(reference) > 100):
        return signal, declared
    values = None if reference is None else ratio(signal, reference)
    if values is None:
        return None, "counts" if declared in RATIOS else declared
    if declared == "transmittance":
        return values, declared
    if panel is not None:
        values = values * panel
    return values, "reflectance"


def _reference(path: Path, file: BinaryIO, dtype: np.dtype, channels: int) -> np.ndarray | None:
    """The white reference's counts, if one was taken."""
    was_taken, description_bytes = struct.unpack("<H16xH", _take(path, file, 20, "reference header"))
    if not was_taken:
        return None
    _take(path, file, description_bytes, "description")
    return _spectrum(path, file, dtype, channels, "reference")


def _panel(path: Path, file: BinaryIO, channels: int) -> np.ndarray | None:
    """The white panel's own reflectance, which is one of the calibration series at the end of the file."""

    def take(size: int) -> bytes:
        return _take(path, file, size, "calibration")

    def skip_texts(count: int) -> None:
        for _ in range(count):
            take(int.from_bytes(take(2), "little"))

    take(2)
    skip_texts(20)  # The classifier's settings, then its constituents. An array has 10 bytes before it, or 2 if empty.
    constituents = int.from_bytes(take(2), "little")
    take(10 if constituents else 2)
    for _ in range(constituents):
        skip_texts(2)
        take(92)
    variables = int.from_bytes(take(4)[2:], "little")  # Their names, then their values.
    take(10 if variables else 2)
    skip_texts(variables)
    take(10 + 4 * variables if variables else 2)
    kinds = [take(29)[0] for _ in range(take(1)[0])]
    if _ABSOLUTE_REFLECTANCE not in kinds:
        return None
    take(8 * channels * kinds.index(_ABSOLUTE_REFLECTANCE))
    panel = _spectrum(path, file, np.dtype("<f8"), channels, "panel calibration")
    if not ((panel > 0) & (panel < 1.5)).all():
        note(f"{path}: its panel calibration is no reflectance, and was not applied.")
        return None
    return panel


def _take(path: Path, file: BinaryIO, size: int, part: str) -> bytes:
    """Every length in the format has 16 bits, so no header can ask for much."""
    data = file.read(size)
    if len(data) < size:
        raise cut_off(path, f"its {part} has {len(data):,} of {size:,} bytes")
    return data


def _spectrum(path: Path, file: BinaryIO, dtype: np.dtype, channels: int, part: str) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.frombuffer(_take(path, file, dtype.itemsize * channels, part), dtype).astype(float)[None]


def _time(header: bytes) -> str:
    second, minute, hour, day, month, year = struct.unpack_from("<6h", header, _TIME_AT)  # C's struct tm
    try:
        return datetime(year if year > 1900 else year + 1900, month + 1, day, hour, minute, second).isoformat()
    except ValueError:
        return ""

"""The DLP NIRscan Nano and the modules built on it: the CSV that their software saves for each scan."""

import re
from pathlib import Path

import numpy as np

from turgor.io.instruments.scans import Scans, cut_off, read_text_export
from turgor.io.quantities import channel_in, from_absorbance, quantity_in, ratio

_SHORT_OF_END_NM = 25


def recognises(head: bytes, suffix: str) -> bool:
    return b"Scan Config Name" in head and b"Wavelength (nm)" in head


def read(path: Path) -> Scans:
    export = read_text_export(path, r"wavelength \(nm\)")
    end = re.match(r"\d{3,4}", export.setting("End wavelength[^:]*:"))
    if end and export.wavelengths_nm[-1] < int(end[0]) - _SHORT_OF_END_NM:
        raise cut_off(path, f"it ends at {export.wavelengths_nm[-1]:g} nm, short of {end[0]}")
    columns = {channel_in(name) or quantity_in(name): values[None] for name, values in export.columns}
    # The instrument sees only reflected light, so its absorbance is log(1/R).
    reflectance: np.ndarray | None = columns.get("reflectance")
    if "sample" in columns and "reference" in columns and np.isfinite(columns["sample"]).any():
        reflectance = ratio(columns["sample"], columns["reference"])
    elif "absorbance" in columns:
        reflectance = from_absorbance(columns["absorbance"])
    _, last_column = export.columns[-1]
    gain = export.setting("PGA Gain:")
    return Scans(
        wavelengths_nm=export.wavelengths_nm,
        signal=columns.get("sample", last_column[None]),
        values=reflectance,
        quantity="counts" if reflectance is None else "reflectance",
        instrument=f"NIRscan {export.setting('Serial Number:').partition(' ')[0]}".strip(),
        times=[_time(export.setting("Host Date-Time:"))],
        comments=[""],
        exposure=f"gain {gain.split()[0]}" if gain else "",
        date_order="dmy",
    )


def _time(written: str) -> str:
    """It is written as 21/6/24 @ 11:2:3, whatever the computer's language."""
    match = re.search(r"([\d/-]+)[\s@T]+(\d\d?):(\d\d?):(\d\d?)", written)
    if match is None:
        return ""
    date, hour, minute, second = match.groups()
    return f"{date} {hour}:{minute.zfill(2)}:{second.zfill(2)}"

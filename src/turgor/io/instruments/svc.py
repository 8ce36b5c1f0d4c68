"""Spectra Vista (SVC) and GER: .sig text."""

import re
from pathlib import Path

from turgor.io.instruments.scans import Scans, columns_of, cut_off, line_index, of_target, settings, text_lines
from turgor.io.quantities import ratio

# The format declares no length, so a file that stops short of its model's range is the only sign of a cut.
_REACH_NM = {r"HR-?(1024|768|640)(?!s)": 2480, r"HR-?512|GER ?1500": 1040}
# The handheld writes dates as its locale does, and only the United States' has this form.
_AMERICAN = re.compile(r"[1-9]\d?/[1-9]\d?/\d{4} .* [AP]M")


def recognises(head: bytes, suffix: str) -> bool:
    return suffix == ".sig" or head.startswith((b"/*** Spectra Vista", b"///GER"))


def read(path: Path) -> Scans:
    lines = text_lines(path)
    start = line_index(path, lines, r"data\s*=$", "it has no 'data=' line")
    header = settings(lines[:start], "=")
    wavelengths_nm, reference, target, *percent = columns_of(path, lines[start + 1 :], 3)
    instrument = header.get("instrument", "SVC")
    for model, reach_nm in _REACH_NM.items():
        if re.search(model, instrument) and wavelengths_nm[-1] < reach_nm:
            raise cut_off(path, f"it ends at {wavelengths_nm[-1]:g} nm, short of this instrument's range")
    reflectance = ratio(target[None], reference[None])
    quantity = "reflectance"
    if reflectance is None:
        quantity = of_target(header.get("units", "")).lower() or "counts"
    elif percent:
        reflectance = percent[0][None]
    time = of_target(header.get("time", ""))
    codes = header.get("error", "")
    return Scans(
        wavelengths_nm=wavelengths_nm,
        signal=target[None],
        values=reflectance,
        quantity=quantity,
        instrument=instrument,
        times=[time],
        comments=[header.get("comm", "")],
        error_codes=codes if codes.strip("0, ") else "",
        full_scale=100 if percent else 1,
        usual_date_order="mdy" if _AMERICAN.fullmatch(time) else None,
    )

"""ASD's ViewSpec Pro: its text export with headers, of one scan or several. Without headers, that is a table."""

import re
from pathlib import Path

import numpy as np

from turgor.io.instruments.scans import Scans, cut_off, read_text_export
from turgor.io.quantities import first_quantity_in
from turgor.spectra.units import find_scale


def recognises(head: bytes, suffix: str) -> bool:
    return b"Text conversion of header file" in head


def read(path: Path) -> Scans:
    export = read_text_export(path, "wavelength$")
    header = "\n".join(export.header)
    names = [name for name, _ in export.columns]
    values = np.array([values for _, values in export.columns])
    # A user may export part of the range, but ends it at a round number.
    end = re.search(r"xmax ?= ?(\d{1,5})", header)
    last_nm = export.wavelengths_nm[-1]
    is_round = last_nm % 10 == 0 or last_nm % 25 == 0
    if end and last_nm < int(end[1]) - 5 and not is_round:
        raise cut_off(path, f"it ends at {last_nm:g} nm, short of {end[1]}")

    def per_scan(pattern: str) -> list[str]:
        found = re.findall(pattern, header, re.MULTILINE)
        return found if len(found) == len(names) else [""] * len(names)

    # The header describes the scan, and not what was chosen for the export.
    quantity = first_quantity_in(names) or "reflectance"
    if quantity == "reflectance" and find_scale(values, True) == "counts":
        quantity = "counts"
    elif "not compared to a white" in header and not re.search(r"file is reflectance|\.ref$", f"{header}\n{names[0]}"):
        quantity = "radiance"
    return Scans(
        wavelengths_nm=export.wavelengths_nm,
        signal=values,
        values=values,
        quantity=quantity,
        instrument=f"ASD {export.setting('The instrument number was').partition('/')[0]}".strip(),
        times=[time.replace(" at ", " ") for time in per_scan("^Spectrum saved: *(.*)")],
        # A scan's comment is the line below its row of dashes, unless it has none.
        comments=per_scan("^-{20,}\n(?:The instrument number.*|(.*))"),
        names=names if len(names) > 1 else (),
        exposure=" ".join(re.findall(r"(?:ntegration time *:|gain was) *(\d+)", header)[:3]),
        full_scale=None,
        usual_date_order="mdy",
        joins_nm=sorted({float(nm) for nm in re.findall(r"Join between .{0,20} was (\d{3,4}) nm", header)}),
    )

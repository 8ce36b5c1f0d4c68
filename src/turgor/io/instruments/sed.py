"""Spectral Evolution (PSR, RS and NaturaSpec): .sed text."""

import re
from pathlib import Path

import numpy as np

from turgor.io.instruments.scans import Scans, columns_of, cut_off, of_target, settings, text_lines
from turgor.io.quantities import quantity_in, ratio


def recognises(head: bytes, suffix: str) -> bool:
    return suffix == ".sed" or (head.startswith(b"Comment:") and b"Detectors:" in head)


def read(path: Path) -> Scans:
    lines = text_lines(path)
    start = next((number for number, line in enumerate(lines[:-1]) if line.lower() == "data:"), None)
    if start is None:
        raise cut_off(path, "it has no 'Data:' line")
    header, names = settings(lines[:start], ":"), re.split(r"\s*\t\s*|\s{2,}", lines[start + 1].lower())
    rows = lines[start + 2 :]
    if (channels := header.get("channels", "")).isdecimal() and len(rows) < float(channels):
        raise cut_off(path, f"it has {len(rows):,} of {channels} channels")
    if names[0].startswith("chan"):
        names, rows = names[1:], [row.split(maxsplit=1)[-1] for row in rows]
    columns = dict(zip(names, columns_of(path, rows, max(len(names), 2)), strict=False))
    if len(columns) < 2:
        raise cut_off(path, "its columns have no names")

    def column(pattern: str) -> tuple[str, np.ndarray] | None:
        return next(((name, cells[None]) for name, cells in columns.items() if re.search(pattern, name)), None)

    stored = column("^reflect") or column("^(transmi|absorb)") or column(r"tgt\.?/ref")
    target, reference = column(r"\(target"), column(r"\(ref")
    values: np.ndarray | None
    # The stored column comes first: the instrument has corrected it for the panel and the detector joins.
    if stored:
        values, quantity = stored[1], quantity_in(stored[0]) or "reflectance"
    else:
        values, quantity = ratio(target[1], reference[1]) if target and reference else None, "reflectance"
    signal_name, signal = target or stored or (names[-1], columns[names[-1]][None])
    return Scans(
        columns[names[0]],
        signal,
        values,
        quantity if values is not None else "radiance" if "rad" in signal_name else "counts",
        header.get("instrument", "Spectral Evolution"),
        [f"{of_target(header.get('date', ''))} {of_target(header.get('time', ''))}"],
        [header.get("comment", "")],
        full_scale=100 if stored and "%" in stored[0] else 1,
        usual_date_order="mdy",
    )

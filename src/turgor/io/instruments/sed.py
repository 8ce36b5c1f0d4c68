"""Spectral Evolution (PSR, RS and NaturaSpec): .sed text."""

import re
from pathlib import Path

import numpy as np

from turgor.io.instruments.scans import Scans, columns_of, cut_off, line_index, of_target, settings, text_lines
from turgor.io.quantities import quantity_in, ratio


def recognises(head: bytes, suffix: str) -> bool:
    return suffix == ".sed" or (head.startswith(b"Comment:") and b"Detectors:" in head)


def read(path: Path) -> Scans:
    lines = text_lines(path)
    start = line_index(path, lines[:-1], "data:$", "it has no 'Data:' line")
    header = settings(lines[:start], ":")
    columns = _named_columns(path, lines[start + 1 :], header.get("channels", ""))
    names = list(columns)

    stored = _column_name(columns, "^reflect", "^(transmi|absorb)", r"tgt\.?/ref")
    target = _column_name(columns, r"\(target")
    reference = _column_name(columns, r"\(ref")
    signal = target or stored or names[-1]
    values = None
    # The stored column comes first: the instrument has corrected it for the panel and the detector joins.
    if stored:
        values = columns[stored][None]
    elif target and reference:
        values = ratio(columns[target][None], columns[reference][None])
    quantity = quantity_in(stored) or "reflectance"
    if values is None:
        quantity = "radiance" if "rad" in signal else "counts"
    return Scans(
        wavelengths_nm=columns[names[0]],
        signal=columns[signal][None],
        values=values,
        quantity=quantity,
        instrument=header.get("instrument", "Spectral Evolution"),
        times=[f"{of_target(header.get('date', ''))} {of_target(header.get('time', ''))}"],
        comments=[header.get("comment", "")],
        full_scale=100 if "%" in stored else 1,
        usual_date_order="mdy",
    )


def _named_columns(path: Path, lines: list[str], channels: str) -> dict[str, np.ndarray]:
    """By their headings in lower case. The first holds the wavelengths."""
    headings, *rows = lines
    names = re.split(r"\s*\t\s*|\s{2,}", headings.lower())
    if channels.isdecimal() and len(rows) < float(channels):
        raise cut_off(path, f"it has {len(rows):,} of {channels} channels")
    if names[0].startswith("chan"):
        # The channels' numbers stand before the wavelengths.
        names = names[1:]
        rows = [row.split(maxsplit=1)[-1] for row in rows]
    columns = dict(zip(names, columns_of(path, rows, max(len(names), 2)), strict=False))
    if len(columns) < 2:
        raise cut_off(path, "its columns have no names")
    return columns


def _column_name(columns: dict[str, np.ndarray], *patterns: str) -> str:
    """The first that fits a pattern, trying these in turn; or ""."""
    for pattern in patterns:
        for name in columns:
            if re.search(pattern, name):
                return name
    return ""

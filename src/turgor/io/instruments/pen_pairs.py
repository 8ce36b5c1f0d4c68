"""One spectrum from the scans of a leaf with a visible and a near-infrared PolyPen."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Samples
from turgor.io.files import File
from turgor.io.instruments import polypen
from turgor.io.tables.table import SUFFIXES
from turgor.io.tables.text import head
from turgor.spectra.grid import on_wavelengths, resample
from turgor.spectra.prepare import spectra_of

_RANGE_WORD = re.compile(r"(?i:(?<![a-z])(?:uv[-_]?)?(?:u?vis|nir)(?![a-z]))|U?VIS|NIR")
_DAY = re.compile(rb"\d+[-/.]\d+[-/.]\d+")
# Each pen's signal fades at the ends of its range.
_EDGE_NM = 25
_LEAST_OWN_RANGE_NM = 100
_MOST_RELATIVE_DIFFERENCE = 0.35


def pen_pairs(files: Sequence[File]) -> dict[File, File]:
    """Two exports whose names differ only in VIS and NIR, or else the only two of a day in their folder."""
    if len(files) < 2:
        return {}
    groups = defaultdict(list)
    for file in files:
        key = _pairing_key(file)
        if key:
            groups[key].append(file)
    return {group[0]: group[1] for group in groups.values() if len(group) == 2}


def _pairing_key(file: File) -> tuple[object, ...] | None:
    """Equal for two files that may be a pair, and None for one that is no PolyPen's."""
    if file.path.suffix.lower() not in SUFFIXES:
        return None
    try:
        start = head(file.path)
    except InputError:
        return None
    if not polypen.recognises(start, ""):
        return None
    if _RANGE_WORD.search(file.name):
        return (_RANGE_WORD.sub("", file.name).casefold(),)
    day = _DAY.search(start)
    return file.path.parent, day[0] if day else None


def joined_scans(first: Samples, second: Samples) -> tuple[Samples, dict[str, str]] | None:
    """The leaves that both have, and why each other scan is left out. None if these are not the two kinds of pen.

    Scans are paired by their names or, where they have none, in order. One pen's values fade into the other's.
    """
    vis, nir = sorted((first, second), key=lambda samples: _wavelengths_nm(samples)[0])
    vis_nm = _wavelengths_nm(vis)
    nir_nm = _wavelengths_nm(nir)
    overlap_from_nm = nir_nm[0] + _EDGE_NM
    overlap_to_nm = vis_nm[-1] - _EDGE_NM
    if not vis_nm[0] + _LEAST_OWN_RANGE_NM < overlap_from_nm < overlap_to_nm < nir_nm[-1] - _LEAST_OWN_RANGE_NM:
        return None

    vis_rows, nir_rows = _paired_rows(vis, nir)
    middle_nm = (overlap_from_nm + overlap_to_nm) / 2
    grid = np.concatenate([vis_nm[vis_nm <= middle_nm], nir_nm[nir_nm > middle_nm]])
    vis_values = resample(spectra_of(vis)[vis_rows], grid).values
    nir_values = resample(spectra_of(nir)[nir_rows], grid).values

    overlap = (grid > overlap_from_nm) & (grid < overlap_to_nm)
    difference = np.abs(vis_values - nir_values)[:, overlap].sum(axis=1)
    level = np.fmax(vis_values, nir_values)[:, overlap].sum(axis=1)
    agree = difference <= _MOST_RELATIVE_DIFFERENCE * level
    if 2 * agree.sum() <= len(agree):
        raise InputError(
            f"their values differ too much from {overlap_from_nm:.0f} to {overlap_to_nm:.0f} nm, which both cover"
        )

    nir_share = np.interp(grid, [overlap_from_nm, overlap_to_nm], [0, 1])
    blended = vis_values * (1 - nir_share) + nir_values * nir_share
    values = np.select([overlap, nir_share > 0], [blended, nir_values], vis_values)
    joined = replace(vis[vis_rows[agree]], inputs=on_wavelengths(values[agree], grid))
    return joined, _left_out(vis, vis_rows, agree) | _left_out(nir, nir_rows, agree)


def _left_out(samples: Samples, paired_rows: np.ndarray, agree: np.ndarray) -> dict[str, str]:
    reasons = {}
    for row, name in enumerate(samples.ids):
        if row not in paired_rows:
            reasons[name] = "it has no scan by the other PolyPen."
        elif row not in paired_rows[agree]:
            reasons[name] = "it has no scan by the other PolyPen that agrees with it."
    return reasons


def _paired_rows(vis: Samples, nir: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each. The second scan of a name goes with the other pen's second."""
    vis_rows = _rows_by_name(vis)
    nir_rows = _rows_by_name(nir)
    if not (vis_rows and nir_rows) and len(vis) == len(nir):
        return np.arange(len(vis)), np.arange(len(nir))
    shared = [key for key in vis_rows if key in nir_rows]
    if not shared:
        raise InputError(f"they have {len(vis)} and {len(nir)} scans, and no names in common to pair them by")
    return np.array([vis_rows[key] for key in shared]), np.array([nir_rows[key] for key in shared])


def _rows_by_name(samples: Samples) -> dict[tuple[str, int], int]:
    """The row of each scan that has a name, by that name and its count so far."""
    rows = {}
    counts: Counter[str] = Counter()
    for row, comment in enumerate(samples.columns["comment"]):
        name = _RANGE_WORD.sub("", comment).strip(" _-").casefold()
        if name:
            counts[name] += 1
            rows[name, counts[name]] = row
    return rows


def _wavelengths_nm(samples: Samples) -> np.ndarray:
    wavelengths_nm = spectra_of(samples).wavelengths_nm
    assert wavelengths_nm is not None
    return wavelengths_nm

"""One spectrum from the scans of a leaf with a visible and a near-infrared PolyPen."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Samples, Spectra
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
_MOST_APART = 0.35


def pen_pairs(files: Sequence[File]) -> dict[File, File]:
    """Two exports whose names differ only in VIS and NIR, or else the only two of a day in their folder."""
    groups = defaultdict(list)
    for file in files if len(files) > 1 else ():
        with suppress(InputError):
            if file.path.suffix.lower() in SUFFIXES and polypen.recognises(start := head(file.path), ""):
                bare, day = _RANGE_WORD.sub("", file.name).casefold(), _DAY.search(start)
                groups[bare if bare != file.name.casefold() else (file.path.parent, day and day[0])].append(file)
    return {group[0]: group[1] for group in groups.values() if len(group) == 2}


def joined(first: Samples, second: Samples) -> tuple[Samples, dict[str, str]] | None:
    """The leaves that both have, and why each other scan is left out. None if these are not the two kinds of pen.

    Scans are paired by their names or, where they have none, in order. One pen's values fade into the other's.
    """
    vis, nir = sorted((first, second), key=lambda samples: _nm(spectra_of(samples))[0])
    short, long = spectra_of(vis), spectra_of(nir)
    low, high = _nm(long)[0] + _EDGE_NM, _nm(short)[-1] - _EDGE_NM
    if not _nm(short)[0] + 100 < low < high < _nm(long)[-1] - 100:
        return None
    left, right = _paired(vis, nir)
    middle = (low + high) / 2
    grid = np.concatenate([_nm(short)[_nm(short) <= middle], _nm(long)[_nm(long) > middle]])
    one, other = resample(short[left], grid).values, resample(long[right], grid).values
    both = (grid > low) & (grid < high)
    alike = np.abs(one - other)[:, both].sum(axis=1) <= _MOST_APART * np.fmax(one, other)[:, both].sum(axis=1)
    if 2 * alike.sum() <= len(alike):
        raise InputError(f"their values differ too much from {low:.0f} to {high:.0f} nm, which both cover")
    share = np.interp(grid, [low, high], [0, 1])
    values = np.where(both, one * (1 - share) + other * share, np.where(share > 0, other, one))
    left_out = {
        samples.ids[row]: "it has no scan by the other PolyPen" + (" that agrees with it." if row in rows else ".")
        for samples, rows in ((vis, left), (nir, right))
        for row in np.setdiff1d(np.arange(len(samples)), rows[alike])
    }
    return replace(vis[left[alike]], inputs=on_wavelengths(values[alike], grid)), left_out


def _paired(vis: Samples, nir: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each. The second scan of a name goes with the other pen's second."""
    keys = []
    for samples in (vis, nir):
        names = samples.columns["comment"].map(lambda name: _RANGE_WORD.sub("", name).strip(" _-").casefold())
        keys.append({key: row for row, key in enumerate(zip(names, names.groupby(names).cumcount(), strict=True))})
    named = all(any(name for name, _ in each) for each in keys)
    if not named and len(vis) == len(nir):
        return np.arange(len(vis)), np.arange(len(nir))
    shared = [key for key in keys[0] if key[0] and key in keys[1]]
    if not shared:
        raise InputError(f"they have {len(vis)} and {len(nir)} scans, and no names in common to pair them by")
    return np.array([keys[0][key] for key in shared]), np.array([keys[1][key] for key in shared])


def _nm(spectra: Spectra) -> np.ndarray:
    assert spectra.wavelengths_nm is not None
    return spectra.wavelengths_nm

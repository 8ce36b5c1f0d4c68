"""Spectra that are copies of each other: identical, rounded, jittered, in other units, or one spot rescanned."""

import hashlib

import numpy as np

from turgor.core.samples import Spectra

# Among fewer bands, different leaves do agree by chance.
_FEWEST_BANDS = 16
_SKETCH_SIZE = 12
_NEIGHBOURS = 32
_TRIED = 3
# Differences as a share of a spectrum's standard deviation: that of six digits, and about that of three decimals.
_PRECISION = 1e-5
_ROUNDING = 3e-3
_APART = 2.5
_MAX_AUTOCORRELATION = 0.7
_SKETCH_BANDS = 16
# As a share of a spectrum's own variation. Moving the clip to another spot of the leaf changes more than this.
_SAME_SCAN = 0.005
_REMEMBERED_SCANS = 200


def copies_of(values: np.ndarray) -> np.ndarray:
    """An integer per spectrum, which copies share."""
    first_with: dict[bytes, int] = {}
    digests = (hashlib.sha256(row.tobytes()).digest() for row in values)
    leader = np.array([first_with.setdefault(digest, row) for row, digest in enumerate(digests)], dtype=int)
    shaped = np.intersect1d(leader, np.flatnonzero(np.ptp(values, axis=1) > 0))
    if values.shape[1] >= _FEWEST_BANDS and len(shaped) > 1:
        leader = _near_leaders(values, shaped)[leader]
    return np.unique(leader, return_inverse=True)[1]


def _near_leaders(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each row, the earliest one that it copies. It must match that row itself, so that no chain forms."""
    from scipy.spatial import KDTree  # predicting needs no SciPy

    directions = np.random.default_rng(0).normal(0, _SKETCH_SIZE**-0.5, (values.shape[1], _SKETCH_SIZE))
    parts = (values[part].astype(float) for part in np.array_split(rows, len(rows) // 1000 + 1))
    sketch = np.concatenate([part @ directions / np.linalg.norm(part, axis=1, keepdims=True) for part in parts])
    # Along its principal axes, the tree can rule out most rows at once.
    sketch = sketch @ np.linalg.eigh(np.cov(sketch.T))[1]
    gaps, neighbours = KDTree(sketch).query(sketch, min(_NEIGHBOURS, len(rows)), eps=1)
    # Copies end where the distances jump. The sketch gives them only roughly, so this is a generous first look.
    near_enough = gaps[:, 1:] < 2 * _ROUNDING
    jumps = np.column_stack([gaps[:, 2:] > _APART / 1.5 * gaps[:, 1:-1], gaps[:, -1] < _PRECISION]) & near_enough
    leader = np.arange(len(values))
    for place in np.flatnonzero(jumps.any(axis=1)):
        row, near, end = rows[place], rows[neighbours[place]], np.flatnonzero(jumps[place])[-1] + 2
        for other in leader[near[:end][near[:end] < row][:_TRIED]]:
            if _is_copy(values[row], values[other], values[near[min(end, len(near) - 1)]]):
                leader[row] = other
                break
    return leader


def _is_copy(spectrum: np.ndarray, other: np.ndarray, bystander: np.ndarray) -> bool:
    """Whether they differ only by a trace of white noise, which is far less than what sets the next nearest apart.

    Two leaves differ smoothly, or else by an instrument's noise, and then so does the bystander.
    """
    rest = _difference(spectrum, other)
    size = np.linalg.norm(rest)
    if size > _ROUNDING:
        return False
    white = rest[1:] @ rest[:-1] < _MAX_AUTOCORRELATION * size**2
    return bool(size < _PRECISION or (white and _APART * size < np.linalg.norm(_difference(spectrum, bystander))))


def _difference(spectrum: np.ndarray, other: np.ndarray) -> np.ndarray:
    """What no positive factor explains. Its length is a share of the spectrum's standard deviation."""
    a, b = spectrum.astype(float), other.astype(float)
    return (a - max(a @ b / (b @ b), 0) * b) / np.linalg.norm(a - a.mean())


def sketches(inputs: Spectra) -> np.ndarray:
    """Each spectrum's means over broad bands."""
    starts = np.arange(_SKETCH_BANDS) * len(inputs.bands) // _SKETCH_BANDS
    known = np.isfinite(inputs.values)
    sums = np.add.reduceat(np.where(known, inputs.values, 0), starts, axis=1)
    return (sums / np.add.reduceat(known, starts, axis=1, dtype=np.float32).clip(1)).astype(np.float32)


def views(sketched: np.ndarray) -> np.ndarray:
    """A number for each input, equal for near-identical ones."""
    found = np.arange(len(sketched))
    if len(sketched) < 2:
        return found
    tolerances = _SAME_SCAN**2 * _SKETCH_BANDS * sketched.var(axis=1)
    # Scans are compared with the first of each view, so that a slow change never chains them all together.
    firsts = [0]
    for row in range(1, len(sketched)):
        gaps = np.square(sketched[firsts] - sketched[row]).sum(axis=1)
        if gaps.min() <= tolerances[row]:
            found[row] = firsts[gaps.argmin()]
        else:
            firsts = [*firsts[-_REMEMBERED_SCANS:], row]
    return found

"""Spectra that are copies of each other: identical, rounded, jittered, in other units, or one spot rescanned."""

import hashlib

import numpy as np

from turgor.core.samples import Spectra
from turgor.spectra.binning import Bins

# Among fewer bands, different leaves do agree by chance.
_FEWEST_BANDS = 16
_PROJECTED_SIZE = 12
_NEIGHBOURS = 32
_NEIGHBOURS_TRIED = 3
# Differences as a share of a spectrum's standard deviation: that of six digits, and about that of three decimals.
_PRECISION = 1e-5
_ROUNDING = 3e-3
# The nearest spectrum that is no copy lies at least this many times further away than a copy.
_DISTANCE_RATIO = 2.5
_MAX_AUTOCORRELATION = 0.7

_SKETCH_BINS = 16
# As a share of a spectrum's own variation. Moving the clip to another spot of the leaf changes more than this.
_SAME_SCAN = 0.005
_REMEMBERED_SCANS = 200


def copies_of(values: np.ndarray) -> np.ndarray:
    """An integer per spectrum, which copies share."""
    first_row_with: dict[bytes, int] = {}
    original = np.empty(len(values), dtype=int)
    for row, spectrum in enumerate(values):
        digest = hashlib.sha256(spectrum.tobytes()).digest()
        original[row] = first_row_with.setdefault(digest, row)

    not_flat = np.flatnonzero(np.ptp(values, axis=1) > 0)
    distinct = np.intersect1d(original, not_flat)
    if values.shape[1] >= _FEWEST_BANDS and len(distinct) > 1:
        original = _originals_of_near_copies(values, distinct)[original]
    return np.unique(original, return_inverse=True)[1]


def _originals_of_near_copies(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each spectrum, the earliest of `rows` that it copies, or itself.

    It must match that row directly, so that no chain of small differences forms.
    """
    distances, neighbours = _nearest_neighbours(values, rows)
    # Copies end where the distances jump. These distances are rough, so this is only a generous first look.
    jumps = distances[:, 2:] > _DISTANCE_RATIO / 1.5 * distances[:, 1:-1]
    all_are_copies = distances[:, -1] < _PRECISION
    is_last_copy = np.column_stack([jumps, all_are_copies]) & (distances[:, 1:] < 2 * _ROUNDING)

    original = np.arange(len(values))
    for index in np.flatnonzero(is_last_copy.any(axis=1)):
        row, nearest = rows[index], neighbours[index]
        count = np.flatnonzero(is_last_copy[index])[-1] + 2  # the row itself comes first
        candidates = nearest[:count]
        next_nearest = nearest[min(count, len(nearest) - 1)]
        earlier = candidates[candidates < row][:_NEIGHBOURS_TRIED]
        for other in original[earlier]:
            if _is_copy(values[row], values[other], values[next_nearest]):
                original[row] = other
                break
    return original


def _nearest_neighbours(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, rough distances to the nearest of them, and their row numbers, by a random projection."""
    from scipy.spatial import KDTree  # predicting needs no SciPy

    directions = np.random.default_rng(0).normal(0, _PROJECTED_SIZE**-0.5, (values.shape[1], _PROJECTED_SIZE))
    parts = []
    for some_rows in np.array_split(rows, len(rows) // 1000 + 1):
        spectra = values[some_rows].astype(float)
        parts.append(spectra @ directions / np.linalg.norm(spectra, axis=1, keepdims=True))
    projected = np.concatenate(parts)
    # Along its principal axes, the tree can rule out most rows at once.
    projected = projected @ np.linalg.eigh(np.cov(projected.T)).eigenvectors
    distances, indices = KDTree(projected).query(projected, min(_NEIGHBOURS, len(rows)), eps=1)
    return distances, rows[indices]


def _is_copy(spectrum: np.ndarray, other: np.ndarray, next_nearest: np.ndarray) -> bool:
    """Whether the first two differ only by a trace of white noise, far smaller than the difference from the third.

    Two leaves differ smoothly, or else by an instrument's noise, and then the next nearest differs about as much.
    """
    residual = _residual(spectrum, other)
    distance = np.linalg.norm(residual)
    if distance < _PRECISION:
        return True
    if distance > _ROUNDING:
        return False
    is_white_noise = residual[1:] @ residual[:-1] < _MAX_AUTOCORRELATION * distance**2
    return bool(is_white_noise and _DISTANCE_RATIO * distance < np.linalg.norm(_residual(spectrum, next_nearest)))


def _residual(spectrum: np.ndarray, other: np.ndarray) -> np.ndarray:
    """What no positive multiple of `other` explains. Its length is a share of the spectrum's standard deviation."""
    spectrum, other = spectrum.astype(float), other.astype(float)
    factor = max(spectrum @ other / (other @ other), 0)
    return (spectrum - factor * other) / np.linalg.norm(spectrum - spectrum.mean())


def sketches(inputs: Spectra) -> np.ndarray:
    """Each spectrum's means over broad bins, with 0 for a blank one."""
    # Histories store these, so there are always as many: with fewer bands, some are repeated.
    bins = Bins(np.arange(_SKETCH_BINS + 1) * len(inputs.bands) // _SKETCH_BINS)
    return np.nan_to_num(bins.nanmean(inputs.values)).astype(np.float32)


def views(sketched: np.ndarray) -> np.ndarray:
    """An integer for each of the `sketches`, which rescans of one spot share."""
    first_scan = np.arange(len(sketched))
    if len(sketched) < 2:
        return first_scan
    tolerances = _SAME_SCAN**2 * _SKETCH_BINS * sketched.var(axis=1)
    # Scans are compared with the first of each spot, so that a slow change never chains them all together.
    spots = [0]
    for row in range(1, len(sketched)):
        squared_distances = np.square(sketched[spots] - sketched[row]).sum(axis=1)
        if squared_distances.min() <= tolerances[row]:
            first_scan[row] = spots[squared_distances.argmin()]
        else:
            spots = [*spots[-_REMEMBERED_SCANS:], row]
    return first_scan

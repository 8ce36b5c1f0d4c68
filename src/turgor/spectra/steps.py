"""The steps in a spectrum where one detector ends and the next begins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from turgor.core.samples import Spectra

# Where full-range instruments join their detectors.
_JOINS_WITHIN_NM = ((950, 1050), (1750, 1950))
# The first infrared detector is cooled and drifts least, so the others are brought to it.
_STEADY_NM = 1400
_BANDS_FITTED = 4
_LARGEST_STEP = 1.5


def without_steps(spectra: Spectra, joins_nm: Sequence[float] = ()) -> Spectra:
    """Each outer detector scaled to meet its neighbour. Without `joins_nm`, a step must stand out from the noise."""
    nm, values = spectra.wavelengths_nm, spectra.values.copy()
    if nm is None:
        return spectra
    rows = np.arange(len(values))
    for low, high in [(join, join) for join in joins_nm] or _JOINS_WITHIN_NM:
        # The first band of the later detector is one of these.
        first, last = np.searchsorted(nm, [low, high], side="right")
        starts = np.arange(max(first, _BANDS_FITTED), min(last, len(nm) - _BANDS_FITTED) + 1)
        if not len(starts):
            continue
        before, after, noise = np.stack([_ends(values, nm, start) for start in starts], axis=2)
        with np.errstate(all="ignore"):
            clarity = np.nan_to_num(np.abs(after - before) / (np.fmax(noise, np.median(noise, axis=1)[:, None]) + 1e-5))
            best = clarity.argmax(axis=1)
            factor = (after / before)[rows, best]
        real = (factor < _LARGEST_STEP) & (factor > 1 / _LARGEST_STEP) & ((clarity[rows, best] > 10) | bool(joins_nm))
        factor, later = np.where(real, factor, 1)[:, None], np.arange(len(nm)) >= starts[best][:, None]
        values *= np.where(later, 1, factor) if low < _STEADY_NM else np.where(later, 1 / factor, 1)
    return replace(spectra, values=values)


def _ends(values: np.ndarray, nm: np.ndarray, start: int) -> np.ndarray:
    """Where straight lines from either side reach the gap before band `start`, and how far the bands lie off them."""
    ends, noise = [], np.zeros(len(values))
    for bands in (slice(start - _BANDS_FITTED, start), slice(start, start + _BANDS_FITTED)):
        line = np.vander(nm[bands] - nm[start - 1 : start + 1].mean(), 2)
        fit = values[:, bands] @ np.linalg.pinv(line).T
        ends.append(fit[:, 1])
        noise += np.std(values[:, bands] - fit @ line.T, axis=1)
    return np.array([*ends, noise])

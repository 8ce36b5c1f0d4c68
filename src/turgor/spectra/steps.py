"""Splice correction: removing the steps in a spectrum where one detector ends and the next begins."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from turgor.core.samples import Spectra

# Where full-range instruments join their detectors.
_JOINS_WITHIN_NM = ((950, 1050), (1750, 1950))
# The first infrared detector is cooled and drifts least, so the others are scaled to it.
_REFERENCE_DETECTOR_NM = 1400
_BANDS_FITTED = 4
_LARGEST_FACTOR = 1.5
_LEAST_SIGNAL_TO_NOISE = 10


def without_steps(spectra: Spectra, joins_nm: Sequence[float] = ()) -> Spectra:
    """Each outer detector scaled to meet its neighbour. Without `joins_nm`, a step must stand out from the noise."""
    nm = spectra.wavelengths_nm
    if nm is None:
        return spectra
    values = spectra.values.copy()
    for low_nm, high_nm in [(join, join) for join in joins_nm] or _JOINS_WITHIN_NM:
        # The first band of the later detector is one of these.
        first, last = np.searchsorted(nm, [low_nm, high_nm], side="right")
        candidates = np.arange(max(first, _BANDS_FITTED), min(last, len(nm) - _BANDS_FITTED) + 1)
        if not len(candidates):
            continue
        start, factor, signal_to_noise = _clearest_step(values, nm, candidates)
        is_splice = (factor < _LARGEST_FACTOR) & (factor > 1 / _LARGEST_FACTOR)
        if not joins_nm:
            is_splice &= signal_to_noise > _LEAST_SIGNAL_TO_NOISE
        factor = np.where(is_splice, factor, 1)[:, None]
        after_step = np.arange(len(nm)) >= start[:, None]
        if low_nm < _REFERENCE_DETECTOR_NM:
            values *= np.where(after_step, 1, factor)
        else:
            values *= np.where(after_step, 1 / factor, 1)
    return replace(spectra, values=values)


def _clearest_step(
    values: np.ndarray, nm: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row: the band after its clearest step, the ratio across that step, and its signal-to-noise ratio."""
    before, after, noise = np.empty((3, len(values), len(candidates)))
    for index, start in enumerate(candidates):
        join_nm = nm[start - 1 : start + 1].mean()
        left, right = slice(start - _BANDS_FITTED, start), slice(start, start + _BANDS_FITTED)
        before[:, index], noise_before = _extrapolated(values[:, left], nm[left] - join_nm)
        after[:, index], noise_after = _extrapolated(values[:, right], nm[right] - join_nm)
        noise[:, index] = noise_before + noise_after
    with np.errstate(all="ignore"):
        noise = np.fmax(noise, np.median(noise, axis=1, keepdims=True)) + 1e-5
        signal_to_noise = np.nan_to_num(np.abs(after - before) / noise)
        factors = after / before
    rows, best = np.arange(len(values)), signal_to_noise.argmax(axis=1)
    return candidates[best], factors[rows, best], signal_to_noise[rows, best]


def _extrapolated(values: np.ndarray, offsets_nm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For a straight line through each row: its value at offset 0, and the standard deviation of its residuals."""
    design = np.vander(offsets_nm, 2)
    slope_and_intercept = values @ np.linalg.pinv(design).T
    return slope_and_intercept[:, 1], np.std(values - slope_and_intercept @ design.T, axis=1)

"""The Savitzky-Golay filter. SciPy has it too, but scipy.signal is slow to import, and predicting needs no SciPy."""

from functools import cache
from math import factorial

import numpy as np

_POLYNOMIAL_ORDER = 2


def savitzky_golay(spectra: np.ndarray, window: int, derivative: int = 0) -> np.ndarray:
    """Each row's smoothed value, slope or curvature, from a parabola fitted to `window` bands (an odd number).

    Only bands with a whole window around them are returned, so each row loses `window // 2` at either end.
    """
    if window == 1:
        return spectra
    # One pass over all rows, end to end, is the quickest. The windows that span two rows are then dropped.
    filtered = np.correlate(spectra.ravel(), _coefficients(window, derivative), "same").reshape(spectra.shape)
    half = window // 2
    return filtered[:, half:-half]


@cache
def _coefficients(window: int, derivative: int) -> np.ndarray:
    offsets = np.arange(window) - window // 2
    powers = np.vander(offsets, _POLYNOMIAL_ORDER + 1, increasing=True)
    return np.linalg.pinv(powers)[derivative] * factorial(derivative)

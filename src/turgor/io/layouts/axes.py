"""Rows and columns that describe the bands, and are no spectra: their wavelengths, wavenumbers or numbers.

Each function takes an array with a row for each supposed spectrum, and answers for each.
"""

import numpy as np

FEW_BANDS = 10
"""Up to so many, a spectrum may rise evenly by chance."""
_WAVELENGTH_TOLERANCE = 0.002
_LOWEST_NM = 100


def repeat_the_wavelengths(values: np.ndarray, wavelengths_nm: np.ndarray | None) -> np.ndarray:
    """In nanometres, in micrometres or as wavenumbers per centimetre. A shorter scan's end in blanks."""
    repeats = np.zeros(len(values), bool)
    if wavelengths_nm is None:
        return repeats
    for axis in (wavelengths_nm, wavelengths_nm / 1000, 1e7 / wavelengths_nm):
        # The first band rules out nearly all rows, and is quick to check.
        rows = np.flatnonzero(np.abs(values[:, 0] / axis[0] - 1) < _WAVELENGTH_TOLERANCE)
        differs = np.abs(values[rows] / axis - 1) >= _WAVELENGTH_TOLERANCE
        repeats[rows] = ~differs.any(axis=1)
    return repeats


def number_the_bands(values: np.ndarray) -> np.ndarray:
    """Whole numbers that count up, as a detector's pixels do."""
    numbers = np.zeros(len(values), bool)
    if values.shape[1] > FEW_BANDS:
        rows = np.flatnonzero((values[:, 1] - values[:, 0] == 1) & (values[:, 0] % 1 == 0))
        numbers[rows] = (np.diff(values[rows]) == 1).all(axis=1)
    return numbers


def look_like_wavelengths(values: np.ndarray) -> np.ndarray:
    """Above any percentage, and rising or falling in nearly even steps, as no measured light does."""
    alike = np.zeros(len(values), bool)
    for row in np.flatnonzero(values[:, 0] > _LOWEST_NM):
        steps = np.diff(values[row][np.isfinite(values[row])])
        if len(steps) >= FEW_BANDS:
            usual_step = np.median(steps)
            alike[row] = (np.abs(steps - usual_step) < abs(usual_step) / 2).all()
    return alike

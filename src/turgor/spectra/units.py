"""Telling percent from fractions, and absorbance from reflectance, where no header says which."""

from typing import Literal

import numpy as np

Scale = Literal["fraction", "percent", "standardised", "counts"]

FRACTION_UP_TO = 1.2
PERCENT_UP_TO = 200.0
"""Higher values are counts, or reflectance on a scale such as 10000."""
# A leaf's brightest bands pass 6% even without the infrared, which a fraction or a z-score hardly does.
_PERCENT_FROM = 4.5
_PERCENT_FROM_WITHOUT_WAVELENGTHS = 8.0
_Z_SCORES_UP_TO = 8
_LEAF_PEAK_FROM, _LEAF_PEAK_UP_TO = 0.15, 1.0
_LOW_QUANTILE, _HIGH_QUANTILE = 0.2, 0.9
_ROWS_LOOKED_AT = 200
_BANDS_LOOKED_AT = 64


def find_scale(values: np.ndarray, has_wavelengths: bool) -> Scale | None:
    """The scale of most rows; None if every row is blank or zero. Flat rows count only if all are flat."""
    low, high = _low_and_high(values)
    counted = _has_contrast(low, high)
    if not counted.any():
        counted = high != 0
    if not counted.any():
        return None
    low, high = low[counted], high[counted]
    clearly_negative = low < -0.1 * np.maximum(np.abs(high), 1)
    if clearly_negative.mean() > 0.25 and np.median(high) < _Z_SCORES_UP_TO:
        return "standardised"
    # The upper median, since the mean of a fraction and a percentage is neither.
    level = np.sort(high)[len(high) // 2]
    if level > PERCENT_UP_TO:
        return "counts"
    percent_from = _PERCENT_FROM if has_wavelengths else _PERCENT_FROM_WITHOUT_WAVELENGTHS
    return "percent" if level > percent_from else "fraction"


def are_counts(values: np.ndarray) -> np.ndarray:
    """For each row, whether it is far above any percentage, by the same measure as a whole table."""
    return _row_quantile(np.sort(values, axis=1), _HIGH_QUANTILE) > PERCENT_UP_TO


def is_doubtful(values: np.ndarray) -> bool:
    """Whether the rows say little about their unit: flat, or too bright for fractions and too dark for percent."""
    low, high = _low_and_high(values)
    return not _has_contrast(low, high).any() or FRACTION_UP_TO < np.median(high) <= _PERCENT_FROM


def in_other_unit(values: np.ndarray) -> np.ndarray:
    """Which of these fractions would be leaves if they were a hundred times larger or smaller.

    They give away a table that was pasted together from one export in percent and one in fractions.
    """
    bands = values[:, :: values.shape[1] // _BANDS_LOOKED_AT + 1]
    if not _is_leaflike(bands).any():
        return np.zeros(len(values), bool)
    return _is_leaflike(bands * 100) | _is_leaflike(bands / 100)


def has_absorbance(spectra: np.ndarray) -> bool:
    """Whether these spectra are positive nearly everywhere, and so have a logarithm. Standardised ones aren't."""
    return bool(np.mean(spectra > 0) > 0.9)


def looks_like_absorbance(values: np.ndarray, wavelengths_nm: np.ndarray) -> bool:
    """Whether most rows peak where chlorophyll or water absorbs, as no reflectance of a plant or a soil does."""
    rows = _some_rows(values)

    def near(nm: float) -> np.ndarray:
        bands = np.abs(wavelengths_nm - nm) <= 20
        return rows[:, bands].mean(axis=1) if bands.any() else np.full(len(rows), np.nan)

    with np.errstate(all="ignore"):
        blue, green, red, infrared = near(460), near(550), near(665), near(770)
        high_in_red = (red > 0.85) & (red < _PERCENT_FROM)
        falls_at_red_edge = high_in_red & (infrared > 0.05) & (red > 2 * infrared)
        dips_in_green = high_in_red & (green < 0.85 * np.minimum(blue, red))

        before, water, after = near(1270), near(1450), near(1640)
        high_at_water = (water > 0.4) & (water < _PERCENT_FROM) & (before > 0.05)
        peaks_at_water = high_at_water & (water > 1.3 * before) & (water > 1.15 * after)

        # Each row is judged by the first of these features that its bands reach.
        reached = [np.isfinite(red + infrared), np.isfinite(red)]
        is_absorbance = np.select(reached, [falls_at_red_edge, dips_in_green], default=peaks_at_water)
    return bool(is_absorbance.mean() > 0.5)


def _some_rows(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // _ROWS_LOOKED_AT + 1]


def _low_and_high(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The 20th and 90th percentile of some rows. Not their extremes: noise at a detector's edge takes any value."""
    rows = _some_rows(values)
    ordered = np.sort(rows[np.isfinite(rows).any(axis=1)], axis=1)
    return _row_quantile(ordered, _LOW_QUANTILE), _row_quantile(ordered, _HIGH_QUANTILE)


def _row_quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    """Of each sorted row, without its blanks, which come last."""
    counts = np.isfinite(ordered).sum(axis=1)
    return ordered[np.arange(len(ordered)), np.round((counts - 1) * share).astype(int)]


def _has_contrast(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return high - low > 0.1 * np.abs(high)


def _is_leaflike(bands: np.ndarray) -> np.ndarray:
    """Which rows are as bright as a leaf, and vary smoothly, as those of a lens cap or a white panel don't."""
    low, high = np.quantile(bands, [0.1, 0.9], axis=1)
    roughness = np.median(np.abs(np.diff(bands, axis=1)), axis=1)
    as_bright_as_a_leaf = (high > _LEAF_PEAK_FROM) & (high < _LEAF_PEAK_UP_TO) & (low >= 0)
    varies_smoothly = high - low > np.maximum(high / 5, 8 * roughness)
    return as_bright_as_a_leaf & varies_smoothly

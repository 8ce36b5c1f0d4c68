"""Telling percent from fractions, and absorbance from reflectance, where no header says which."""

from typing import Literal

import numpy as np

Scale = Literal["fraction", "percent", "standardised", "counts"]

# A leaf's brightest bands pass 6% even without the infrared, which a fraction or a z-score hardly does.
_PERCENT_FROM = 4.5
_PERCENT_FROM_WITHOUT_WAVELENGTHS = 8.0
FRACTION_UP_TO = 1.2
_COUNTS_FROM = 200.0
_LEAF_PEAK = (0.15, 1.0)
_BANDS_LOOKED_AT = 64


def find_scale(values: np.ndarray, has_wavelengths: bool) -> Scale | None:
    """What most rows are in; None if every row is blank or zero. Flat rows have a say only if all are flat."""
    low, high = _levels(values)
    shaped = high - low > 0.1 * np.abs(high)
    voting = shaped if shaped.any() else high != 0
    if not voting.any():
        return None
    low, high = low[voting], high[voting]
    if np.mean(low < -0.1 * np.maximum(np.abs(high), 1)) > 0.25 and np.median(high) < 8:
        return "standardised"
    level = np.sort(high)[len(high) // 2]
    if level > _COUNTS_FROM:
        return "counts"
    return (
        "percent" if level > (_PERCENT_FROM if has_wavelengths else _PERCENT_FROM_WITHOUT_WAVELENGTHS) else "fraction"
    )


def _levels(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A low and a high quantile of some rows, because noise at a detector's edge takes any value."""
    rows = np.sort(values[:: len(values) // 200 + 1], axis=1)
    known = np.isfinite(rows).sum(axis=1)
    rows, known = rows[known > 0], known[known > 0]
    low, high = (rows[np.arange(len(rows)), np.round((known - 1) * share).astype(int)] for share in (0.2, 0.9))
    return low, high


def in_other_unit(values: np.ndarray) -> np.ndarray:
    """Which of these fractions would be leaves if they were a hundred times larger or smaller.

    They give away a table that was pasted together from one export in percent and one in fractions.
    """
    bands = values[:, :: values.shape[1] // _BANDS_LOOKED_AT + 1]
    if not _leaflike(bands).any():
        return np.zeros(len(values), bool)
    return _leaflike(bands * 100) | _leaflike(bands / 100)


def _leaflike(bands: np.ndarray) -> np.ndarray:
    """Smooth, shaped and as bright as a leaf, as no lens cap or white panel is."""
    low, high = np.quantile(bands, [0.1, 0.9], axis=1)
    roughness = np.median(np.abs(np.diff(bands, axis=1)), axis=1)
    spread = high - low
    return (high > _LEAF_PEAK[0]) & (high < _LEAF_PEAK[1]) & (low >= 0) & (spread > np.maximum(high / 5, 8 * roughness))


def is_doubtful(values: np.ndarray) -> bool:
    """Whether the rows say little about their unit: flat, or too bright for fractions and too dark for percent."""
    low, high = _levels(values)
    return not (high - low > 0.1 * np.abs(high)).any() or FRACTION_UP_TO < np.median(high) <= _PERCENT_FROM


def looks_like_absorbance(values: np.ndarray, wavelengths_nm: np.ndarray) -> bool:
    """Whether most rows peak where chlorophyll or water absorbs, as no reflectance of a plant or a soil does."""
    rows = values[:: len(values) // 200 + 1]

    def at(nm: float) -> np.ndarray:
        near = np.abs(wavelengths_nm - nm) <= 20
        return rows[:, near].mean(axis=1) if near.any() else np.full(len(rows), np.nan)

    with np.errstate(all="ignore"):
        blue, green, red, infrared, shoulder, water, beyond = map(at, (460, 550, 665, 770, 1270, 1450, 1640))
        deep = (red > 0.85) & (red < _PERCENT_FROM)
        wet = (water > 0.4) & (water < _PERCENT_FROM) & (shoulder > 0.05)
        # By the red edge if the bands reach it, or else by the green or the water.
        peaked = np.select(
            [np.isfinite(red + infrared), np.isfinite(red)],
            [deep & (infrared > 0.05) & (red > 2 * infrared), deep & (green < 0.85 * np.minimum(blue, red))],
            wet & (water > 1.3 * shoulder) & (water > 1.15 * beyond),
        )
    return bool(peaked.mean() > 0.5)

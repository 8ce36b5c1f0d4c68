"""Whether a spectrum can be of a leaf at all: its brightness, contrast, noise and outline."""

import numpy as np

from turgor.core.modality import Measures, Rule
from turgor.core.vectors import TINY, binned, unit

RULES = {
    "dark": Rule("level", 0.5, "the spectrum is blank or very dark: check the lamp and the lens cap", None, 0.1),
    "flat": Rule("contrast", 0.4, "the spectrum is flat, like a white panel: point at a leaf", None, 0.1),
    "bright": Rule("level", 1.6, "the spectrum is far too bright: check its units and white reference", None, 10),
    # More than the tenth of the bands that may be blank, and filled with one value.
    "clipped": Rule("plateau", 3, "the top of the spectrum is cut off: shorten the integration time", 0.11),
    "noisy": Rule("noise", 4, "the spectrum is too noisy: check the light and the fibre, and scan again", 0.02),
    "unlike": Rule("distance", 1.5, "the spectrum isn't shaped like the training plants': is it of a leaf?", 0.25),
    "featureless": Rule("relief", 0.6, "the spectrum is a smooth curve, like that of soil: is it of a leaf?"),
    "distorted": Rule("residual", 1.2, "the spectrum has peaks or dips that no training plant had", 0.08),
    "foreign": Rule(
        "slope_distance",
        1.2,
        "the spectrum's slopes are unlike the training plants': it may be of another crop or instrument, "
        "or have been filled in or resampled from a coarser grid",
        trimmed=True,
    ),
    "shifted": Rule(
        "shift_nm",
        1.3,
        "the spectrum is shifted in wavelength: check the instrument's wavelength calibration",
        trimmed=True,
    ),
}
_BINS = 256
_BROAD_BINS = 32


def measure(prepared: np.ndarray) -> Measures:
    bands, smooth = prepared.shape[1], binned(prepared)
    ordered, tenth = np.sort(smooth, axis=1), smooth.shape[1] // 10
    # Between the deciles, because noise at a detector's edge takes any value.
    level, spread = np.sqrt(np.mean(smooth**2, axis=1)), ordered[:, -1 - tenth] - ordered[:, tenth]
    at = np.linspace(0, bands - 1, min(bands, _BINS)).astype(int)
    before, after = (prepared[:, np.clip(at + step, 0, bands - 1)].astype(float) for step in (-1, 1))
    return {
        "level": level,
        "contrast": spread / (level + TINY),
        "plateau": np.mean(prepared == prepared.max(axis=1, keepdims=True), axis=1),
        "noise": np.median(np.abs(before + after - 2 * prepared[:, at]), axis=1) / (spread + TINY),
        "relief": np.abs(np.diff(binned(smooth, _BROAD_BINS), 2)).sum(axis=1) / (spread + TINY),
        "outline": outline(smooth),
    }


def outline(smooth: np.ndarray) -> np.ndarray:
    """Each binned spectrum as a unit vector, whatever its brightness."""
    return unit(smooth - smooth.mean(axis=1, keepdims=True))

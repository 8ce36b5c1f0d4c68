"""Whether a spectrum can be of a leaf at all: its brightness, contrast, noise and outline."""

import numpy as np

from turgor.core.modality import Measures, Rule
from turgor.core.vectors import TINY, unit
from turgor.spectra.binning import binned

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
_BANDS_FOR_NOISE = 256
_BROAD_BINS = 32


def measure(prepared: np.ndarray) -> Measures:
    """The measures that RULES limit, for spectra with no blanks. Model files store their names."""
    smooth = binned(prepared)
    root_mean_square = np.sqrt(np.mean(smooth**2, axis=1))
    spread = _interdecile_range(smooth)
    broad_curvature = np.diff(binned(smooth, _BROAD_BINS), 2)
    return {
        "level": root_mean_square,
        "contrast": spread / (root_mean_square + TINY),
        "plateau": np.mean(prepared == prepared.max(axis=1, keepdims=True), axis=1),
        "noise": _median_second_difference(prepared) / (spread + TINY),
        "relief": np.abs(broad_curvature).sum(axis=1) / (spread + TINY),
        "outline": outline(smooth),
    }


def outline(smooth: np.ndarray) -> np.ndarray:
    """The shape of each binned spectrum, whatever its brightness: centred, and scaled to length 1."""
    return unit(smooth - smooth.mean(axis=1, keepdims=True))


def _interdecile_range(spectra: np.ndarray) -> np.ndarray:
    """Not the whole range, because noise at a detector's edge takes any value."""
    ordered = np.sort(spectra, axis=1)
    tenth = spectra.shape[1] // 10
    return ordered[:, -1 - tenth] - ordered[:, tenth]


def _median_second_difference(spectra: np.ndarray) -> np.ndarray:
    """Its absolute size in each spectrum, over evenly spaced bands."""
    last = spectra.shape[1] - 1
    bands = np.linspace(0, last, min(last + 1, _BANDS_FOR_NOISE)).astype(int)
    before = spectra[:, np.maximum(bands - 1, 0)].astype(float)
    after = spectra[:, np.minimum(bands + 1, last)].astype(float)
    return np.median(np.abs(before + after - 2 * spectra[:, bands]), axis=1)

"""How far a spectrum lies from a model's training spectra: in overall shape, in first derivative, and in wavelength.

Models go by the first derivative (the slopes), which the overall shape hides. So the slopes get a Mahalanobis distance.
Its covariance has also seen the training spectra shifted in wavelength: a shift then adds nothing to the distance, and
is measured and reported by itself.

The names of the measures and references are stored in model files.
"""

import numpy as np

from turgor.core.modality import Measures, References
from turgor.core.vectors import TINY, centres, distance_to_nearest, principal_axes
from turgor.spectra.binning import binned
from turgor.spectra.grid import shifted
from turgor.spectra.quality import outline
from turgor.spectra.recipe import SpectraRecipe
from turgor.spectra.savitzky_golay import savitzky_golay
from turgor.spectra.units import has_absorbance

LIKENESS = "likeness/"
"""Starts the name of a reference that holds logistic weights on absorbance, and of its measure: the odds."""
LOG_FLOOR = 0.02
_OUTLINE_COMPONENTS = 20
_SLOPE_COMPONENTS = 64
_SLOPE_WINDOW_BINS = 5
# Stored references are of slopes per ten bins.
_SLOPE_UNIT_BINS = 10
# The variance given to every direction of the standardised slopes, seen in training or not.
_RIDGE = 0.01
_SHIFTS_NM = (3, -1, 2, -3, 1, -2)
# Calibrations wander by about this much, and models tolerate it.
_HARMLESS_SHIFT_NM = 1.1
_EXAMPLES = 16
_ROWS_PER_EXAMPLE = 2


def references(recipe: SpectraRecipe, measures: Measures, known: References) -> References:
    """What a model stores of these spectra, together with the `known` references of one that is being adapted."""
    outlines = _appended(known.get("centres"), measures["outline"])
    _, outline_axes = principal_axes(outlines)
    return {
        "centres": centres(measures["outline"], known.get("centres")),
        "basis": outline_axes[:_OUTLINE_COMPONENTS],
        "examples": _examples(measures["embedding"]),
        **_slope_references(recipe, measures["embedding"], known),
    }


def novelty(measures: Measures, references: References) -> Measures:
    """Each spectrum's distances from those that `references` describe."""
    found = {
        "distance": distance_to_nearest(measures["outline"], references["centres"]),
        "residual": _pca_residual(measures["outline"], references["basis"]),
    }
    for name, weights in references.items():
        if name.startswith(LIKENESS):
            log_odds = absorbance(measures["embedding"]) @ weights[0, :-1] + weights[0, -1]
            found[name] = np.exp(log_odds.clip(-20, 20))
    if "slope_axes" in references:
        found["slope_distance"], found["shift_nm"] = _slope_distance_and_shift(measures["embedding"], references)
    return found


def absorbance(reflectance: np.ndarray) -> np.ndarray:
    """log(1/R), with a floor, since noise and gloss outweigh the leaf where it is nearly black."""
    return -np.log(reflectance.clip(0).astype(float) + LOG_FLOOR)


def _pca_residual(outlines: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """What the principal components leave of each outline."""
    residuals = outlines - outlines @ basis.T @ basis
    # Absolute, not squared, so that a few filled or spiky bands count for little.
    size = np.abs(residuals).mean(axis=1) * np.sqrt(outlines.shape[1])
    # With few bands the components leave nothing but rounding.
    return np.where(size <= 1e-6, 0.0, size)


def _slope_distance_and_shift(spectra: np.ndarray, references: References) -> tuple[np.ndarray, np.ndarray]:
    """Each spectrum's Mahalanobis distance, and its shift in nm, from the training site that it fits best."""
    slopes = _slopes(spectra)
    loadings = references["slope_axes"].astype(float)
    distances, shifts_nm = np.empty((2, len(references["sites"]), len(spectra)))
    for site, site_mean in enumerate(references["sites"]):
        z = (slopes - site_mean) * references["slope_scales"]
        # Woodbury's identity, for loadings that are at right angles to each other.
        explained = (z @ loadings.T) ** 2 @ (1 / ((loadings**2).sum(axis=1) + _RIDGE))
        unexplained = ((z**2).sum(axis=1) - explained).clip(0)
        distances[site] = np.sqrt(unexplained / (_RIDGE * z.shape[1]))
        shifts_nm[site] = np.maximum(np.abs(z @ references["shift_weights"][0]), _HARMLESS_SHIFT_NM)
    best_site = np.argmin(distances * shifts_nm, axis=0)
    rows = np.arange(len(spectra))
    return distances[best_site, rows], shifts_nm[best_site, rows]


def _slopes(spectra: np.ndarray) -> np.ndarray:
    """The first derivative of each outline, followed by that of the spectrum's logarithm."""
    smooth = binned(spectra)
    floor = 0.01 * np.abs(smooth).mean(axis=1, keepdims=True) + TINY
    slopes = []
    for curves in (outline(smooth), np.log(np.maximum(smooth, floor))):
        padded = np.pad(curves, [(0, 0), (_SLOPE_WINDOW_BINS // 2,) * 2], "edge")
        slopes.append(savitzky_golay(padded, _SLOPE_WINDOW_BINS, derivative=1))
    return _SLOPE_UNIT_BINS * np.hstack(slopes)


def _slope_references(recipe: SpectraRecipe, spectra: np.ndarray, known: References) -> References:
    site_mean = _slopes(spectra).mean(axis=0, keepdims=True)
    shifts_nm = np.resize(_SHIFTS_NM, len(spectra))
    if recipe.wavelengths_nm is None:
        shifts_nm[:] = 0
    ahead = _slopes(shifted(spectra, recipe.axis, shifts_nm))
    behind = _slopes(shifted(spectra, recipe.axis, -shifts_nm))
    both = np.vstack([ahead, behind])
    scales = known["slope_scales"] if "slope_scales" in known else _scales(both, spectra)
    z = (both - site_mean) * scales / np.sqrt(len(both))
    sds, axes = principal_axes(_appended(known.get("slope_axes"), z))

    # The generalised least-squares estimate of a shift, from what one nanometre does to the slopes.
    change_per_nm = shifts_nm @ (ahead - behind) * scales[0] / (2 * shifts_nm @ shifts_nm + TINY)
    weights = change_per_nm - axes.T @ (axes @ change_per_nm * sds**2 / (sds**2 + _RIDGE))
    weights /= weights @ change_per_nm + TINY
    return {
        "sites": _appended(known.get("sites"), site_mean),
        "slope_scales": scales,
        "slope_axes": (sds[:, None] * axes)[:_SLOPE_COMPONENTS],
        # A shift does the same to any instrument's spectra, and a new site's few would estimate it worse.
        "shift_weights": known.get("shift_weights", weights[None]),
    }


def _scales(slopes: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """The factors that standardise the slopes, as one row."""
    sds = slopes.std(axis=0).reshape(2, -1)  # of the outline's slopes, and of the logarithm's
    # A slope that hardly varies in a few plants may vary in the next.
    floors = 0.1 * np.median(sds, axis=1, keepdims=True)
    scales = 1 / (np.maximum(sds, floors) + 1e-9)
    if not has_absorbance(spectra):
        scales[1] = 0
    return scales.reshape(1, -1)


def _examples(spectra: np.ndarray) -> np.ndarray:
    """A few spectra as varied as these, to try a gap on. They are averages, so that no row is given away."""
    last_start = max(len(spectra) - _ROWS_PER_EXAMPLE, 0)
    starts = np.unique(np.linspace(0, last_start, _EXAMPLES).astype(int))
    return np.array([spectra[start : start + _ROWS_PER_EXAMPLE].mean(axis=0) for start in starts])


def _appended(earlier: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
    return rows if earlier is None else np.concatenate([earlier, rows])

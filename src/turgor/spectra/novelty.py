"""How far a spectrum lies from a model's training spectra: in outline, in its fine slopes, and along the wavelengths.

Models go by slopes, which an outline hides. So slopes get a Mahalanobis distance, by a covariance that has also seen
the training spectra shifted: a shift then adds nothing to the distance, and is measured and named by itself.
"""

import numpy as np

from turgor.core.modality import Measures, References
from turgor.core.vectors import TINY, binned, centres, distance_to_nearest, principal_axes
from turgor.spectra.grid import shifted
from turgor.spectra.quality import outline
from turgor.spectra.recipe import SpectraRecipe

LIKENESS = "likeness/"
"""Starts the name of a reference that holds logistic weights on absorbance, and of its measure: the odds."""
LOG_FLOOR = 0.02
_OUTLINE_COMPONENTS, _SLOPE_COMPONENTS = 20, 64
# The variance given to every direction of the standardised slopes, seen in training or not.
_RIDGE = 0.01
_SHIFTS_NM = (3, -1, 2, -3, 1, -2)
# Calibrations wander by about this much, and models bear it.
_HARMLESS_SHIFT_NM = 1.1
_EXAMPLES, _ROWS_PER_EXAMPLE = 16, 2


def references(recipe: SpectraRecipe, measures: Measures, known: References) -> References:
    """What to remember of these spectra, together with the `known` references of a model that is being adapted."""
    outlines = np.concatenate([known.get("centres", measures["outline"][:0]), measures["outline"]])
    return {
        "centres": centres(measures["outline"], known.get("centres")),
        "basis": principal_axes(outlines)[1][:_OUTLINE_COMPONENTS],
        "examples": _examples(measures["embedding"]),
    } | _slope_references(recipe, measures["embedding"], known)


def novelty(measures: Measures, references: References) -> Measures:
    shape, basis = measures["outline"], references["basis"]
    found = {
        "distance": distance_to_nearest(shape, references["centres"]),
        # Absolute, not squared, so that a few filled or spiky bands count for little.
        "residual": np.abs(shape - shape @ basis.T @ basis).mean(axis=1) * np.sqrt(shape.shape[1]),
    }
    found["residual"] *= found["residual"] > 1e-6  # Among few bands there is none, only rounding.
    for name, weights in references.items():
        if name.startswith(LIKENESS):
            found[name] = np.exp((absorbance(measures["embedding"]) @ weights[0, :-1] + weights[0, -1]).clip(-20, 20))
    if "slope_axes" not in references:
        return found
    slopes, loadings = _slopes(measures["embedding"]), references["slope_axes"].astype(float)
    distances, shifts = [], []
    for site in references["sites"]:
        z = (slopes - site) * references["slope_scales"]
        # Woodbury's identity, for loadings that are at right angles to each other.
        explained = (z @ loadings.T) ** 2 @ (1 / ((loadings**2).sum(axis=1) + _RIDGE))
        distances.append(np.sqrt(((z**2).sum(axis=1) - explained).clip(0) / (_RIDGE * z.shape[1])))
        shifts.append(np.maximum(np.abs(z @ references["shift_weights"][0]), _HARMLESS_SHIFT_NM))
    nearest = np.argmin(np.multiply(distances, shifts), axis=0), np.arange(len(slopes))
    return found | {"slope_distance": np.array(distances)[nearest], "shift_nm": np.array(shifts)[nearest]}


def absorbance(reflectance: np.ndarray) -> np.ndarray:
    """With a floor, since noise and gloss outweigh the leaf where it is nearly black."""
    return -np.log(reflectance.clip(0).astype(float) + LOG_FLOOR)


def _slopes(spectra: np.ndarray) -> np.ndarray:
    """Those of the outline, then those of absorbance."""
    smooth = binned(spectra)
    logs = np.log(np.maximum(smooth, 0.01 * np.abs(smooth).mean(axis=1, keepdims=True) + TINY))
    curves = (np.pad(curve, [(0, 0), (2, 2)], "edge") for curve in (outline(smooth), logs))
    # Savitzky-Golay over five bins, as in the views of `auto`.
    return np.hstack([2 * (curve[:, 4:] - curve[:, :-4]) + curve[:, 3:-1] - curve[:, 1:-3] for curve in curves])


def _slope_references(recipe: SpectraRecipe, spectra: np.ndarray, known: References) -> References:
    slopes = _slopes(spectra)
    site = slopes.mean(axis=0, keepdims=True)
    shifts_nm = np.resize(_SHIFTS_NM, len(spectra)) * (recipe.wavelengths_nm is not None)
    ahead, behind = (_slopes(shifted(spectra, recipe.axis, sign * shifts_nm)) for sign in (1, -1))
    scales = known["slope_scales"] if "slope_scales" in known else _scales(np.vstack([ahead, behind]), spectra)
    z = (np.vstack([ahead, behind]) - site) * scales / np.sqrt(2 * len(spectra))
    spread, axes = principal_axes(np.concatenate([known.get("slope_axes", z[:0]), z]))
    # The generalised least-squares estimate of a shift, from what one nanometre does to the slopes.
    per_nm = shifts_nm @ (ahead - behind) * scales[0] / (2 * shifts_nm @ shifts_nm + TINY)
    weights = per_nm - axes.T @ (axes @ per_nm * spread**2 / (spread**2 + _RIDGE))
    return {
        "sites": np.concatenate([known.get("sites", site[:0]), site]),
        "slope_scales": scales,
        "slope_axes": (spread[:, None] * axes)[:_SLOPE_COMPONENTS],
        # A shift does the same to any instrument's spectra, and a new site's few would estimate it worse.
        "shift_weights": known.get("shift_weights", weights[None] / (weights @ per_nm + TINY)),
    }


def _scales(slopes: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """The factors that standardise the slopes. A slope that hardly varies in a few plants may vary in the next."""
    spread = slopes.std(axis=0).reshape(2, -1)
    scales = 1 / (np.maximum(spread, 0.1 * np.median(spread, axis=1, keepdims=True)) + 1e-9)
    # Standardised spectra have no absorbance.
    scales[1] *= np.mean(spectra > 0) > 0.9
    return scales.reshape(1, -1)


def _examples(spectra: np.ndarray) -> np.ndarray:
    """A few spectra as varied as these, to try a gap on. They are averages, so that no row is given away."""
    starts = np.unique(np.linspace(0, max(len(spectra) - _ROWS_PER_EXAMPLE, 0), _EXAMPLES).astype(int))
    return np.array([spectra[start : start + _ROWS_PER_EXAMPLE].mean(axis=0) for start in starts])

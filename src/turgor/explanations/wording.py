"""Explanations as sentences."""

import numpy as np

from turgor.core.calibration import Predictions
from turgor.core.target import Target
from turgor.explanations.features import peaks, place
from turgor.explanations.wavelengths import window_width
from turgor.spectra.recipe import SpectraRecipe


def named(target: Target, code: float) -> str:
    """A class or a value, or "" for NaN."""
    if np.isnan(code):
        return ""
    return f"{code:.3g}" if target.is_value else target.classes[int(code)]


def prediction(target: Target, found: Predictions, row: int = 0) -> str:
    """Such as `dry (92%)`."""
    code = found.predicted[row]
    if target.is_value:
        return named(target, code)
    probability = found.probabilities[row, code]
    rare = "; favoured as rare in training" * bool(probability < found.probabilities[row].max())
    return named(target, code) + (" (over 99%)" if probability > 0.99 else f" ({probability:.0%}{rare})")


def strongest(recipe: SpectraRecipe, heights: np.ndarray) -> str:
    """Such as `around 1450 nm (water) and 710 nm (red edge)`."""
    places = [place(recipe, band) for band in peaks(recipe.axis, heights, 2 * window_width(recipe) - 1)]
    if not places:
        return "at no band in particular"
    return "around " + " and ".join(filter(None, [", ".join(places[:-1]), places[-1]]))

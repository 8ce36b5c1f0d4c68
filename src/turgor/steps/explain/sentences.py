"""An explanation's one-sentence summary, and the phrases that it shares with the pages. No code reads them back.

They aren't in `show`, because `summary` and `--json` must not wait for Matplotlib to load.
"""

from collections.abc import Sequence

import numpy as np

from turgor.core.calibration import Predictions
from turgor.core.target import Target
from turgor.core.wording import counted
from turgor.spectra.recipe import SpectraRecipe
from turgor.steps.explain.maps import Vegetation
from turgor.steps.explain.recurrence import Outcome
from turgor.steps.explain.wavelengths import FEATURES


def of_spectra(outcome: Outcome, recipe: SpectraRecipe, peaks: Sequence[int]) -> str:
    strongest = f"The evidence is strongest {around(recipe, peaks)}"
    match outcome:
        case "not_refitted":
            return f"{strongest} in this one fit; another may differ."
        case "no_group":
            return f"{strongest} in this one fit; to see what recurs, the plants must be named."
        case "no_skill":
            return "No region recurs: refitted to these spectra, the method shows no skill."
        case "no_region":
            return "No region recurs: none stands out in every fold, so none should be named."
        case "recurs":
            return f"The evidence that recurs in every fold is {around(recipe, peaks)}; other peaks may be higher."


def of_one_spectrum(prediction: str, recipe: SpectraRecipe, peaks: Sequence[int]) -> str:
    return f"The evidence for {prediction} is strongest {around(recipe, peaks)}."


def of_photos(count: int, vegetation: Vegetation) -> str:
    return f"In {counted(count, 'photo')} examined, {vegetation}."


def of_one_photo(vegetation: Vegetation) -> str:
    return f"Orange speaks for the prediction and blue against it; {vegetation}."


def label_text(target: Target, code: float) -> str:
    """A class or a value, or "" for NaN."""
    if np.isnan(code):
        return ""
    return f"{code:.3g}" if target.is_value else target.classes[int(code)]


def prediction_text(target: Target, predictions: Predictions, row: int = 0) -> str:
    """Such as `dry (92%)`."""
    code = predictions.predicted[row]
    label = label_text(target, code)
    if target.is_value:
        return label
    probability = predictions.probabilities[row, code]
    if probability > 0.99:
        return f"{label} (over 99%)"
    if probability < predictions.probabilities[row].max():
        return f"{label} ({probability:.0%}; favoured as rarer in training)"
    return f"{label} ({probability:.0%})"


def around(recipe: SpectraRecipe, bands: Sequence[int]) -> str:
    """Such as `around 1450 nm (water) and 710 nm (red edge)`."""
    if not bands:
        return "at no band in particular"
    *others, last = [_band_text(recipe, band) for band in bands]
    if others:
        return f"around {', '.join(others)} and {last}"
    return f"around {last}"


def _band_text(recipe: SpectraRecipe, band: int) -> str:
    """Such as `1450 nm (water)`, or the band's own name where there are no wavelengths."""
    if recipe.wavelengths_nm is None:
        return recipe.bands[band]
    nm = recipe.wavelengths_nm[band]
    for feature in FEATURES:
        if feature.start_nm <= nm <= feature.stop_nm:
            return f"{nm:.0f} nm ({feature.name})"
    return f"{nm:.0f} nm"

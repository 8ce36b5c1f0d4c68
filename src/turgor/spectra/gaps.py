"""Whether a model can do without what a spectrum lacks: blank bands, or the detail that a coarser grid misses.

Nothing in a filled spectrum says what was there. So the same loss is dealt to whole spectra that the model stores,
to see what it does to their answers.
"""

from collections.abc import Callable, Iterator

import numpy as np

from turgor.core.samples import Spectra
from turgor.spectra.recipe import MAX_BLANK_SHARE, SpectraRecipe

_COARSER = 1.2
_NAMED_STRETCHES = 3
_FACTORS, _WIDEST_STEP = (3, 4, 5, 7), 100
_FEWEST_BENDS, _IN_PHASE = 10, 0.9


def gaps(
    recipe: SpectraRecipe,
    inputs: Spectra,
    arrays: dict[str, np.ndarray],
    tolerable: Callable[[np.ndarray, np.ndarray], bool],
) -> list[str]:
    """For each spectrum, why what it lacks matters, or "". `tolerable` compares whole spectra with damaged ones."""
    reasons, step_nm, values = [""] * len(inputs), _coarser_step_nm(recipe, inputs), recipe.on_bands(inputs)
    whole, widest = _examples(arrays)
    seen = whole
    if step_nm and inputs.wavelengths_nm is not None:
        coarse = np.array([np.interp(inputs.wavelengths_nm, recipe.axis, example) for example in whole])
        seen = recipe.on_bands(Spectra(coarse, inputs.bands, inputs.wavelengths_nm))
        seen = np.where(np.isnan(seen), whole, seen)
        if step_nm > widest * np.median(np.diff(recipe.axis)) or not tolerable(whole, seen):
            return [_coarse_reason(f"the spectrum's grid (every {step_nm:.3g} nm)")] * len(inputs)

    tried: dict[bytes, bool] = {}

    def harms(lost: np.ndarray) -> bool:
        if (key := lost.tobytes()) not in tried:
            tried[key] = not tolerable(whole, np.array([recipe.filled(example, ~lost) for example in seen]))
        return tried[key]

    if not step_nm:
        for row, step, known in _resampled(values):
            if step > widest or harms(~known):
                reasons[row] = _coarse_reason(f"the grid that the spectrum was resampled from (every {step} bands)")
    blanks = np.isnan(values)
    for row in np.flatnonzero(blanks.any(axis=1) & (blanks.mean(axis=1) <= MAX_BLANK_SHARE)).tolist():
        if harms(blanks[row]):
            reasons[row] = _blank_reason(recipe, blanks[row])
    return reasons


def _resampled(values: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
    """The rows that bend only at every so many bands, being straight lines between them: row, step and those bands."""
    bands = np.arange(values.shape[1])
    if len(bands) < _FEWEST_BENDS * max(_FACTORS):
        return
    bends = np.abs(np.nan_to_num(np.diff(values, 2), copy=False))
    sharp = bends > 2 * bends.mean(axis=1, keepdims=True)
    counts = sharp.sum(axis=1)

    # Any likely step is a multiple of one of a few factors, which rules out most rows at little cost.
    most = np.max([sharp[:, phase::factor].sum(axis=1) for factor in _FACTORS for phase in range(factor)], axis=0)
    for row in np.flatnonzero((most >= _IN_PHASE * counts) & (counts >= _FEWEST_BENDS)).tolist():
        at = np.flatnonzero(sharp[row]) + 1
        phases = (np.bincount(at % step, minlength=step) for step in range(_WIDEST_STEP, 0, -1))
        found = next(each for each in phases if each.max() >= _IN_PHASE * len(at))
        yield row, len(found), (bands % len(found) == found.argmax()) | np.isin(bands, bands[[0, -1]])


def _examples(arrays: dict[str, np.ndarray]) -> tuple[np.ndarray, float]:
    """Whole spectra, and how many times coarser a grid may be for them still to show what it loses."""
    if "guard/examples" in arrays:
        return arrays["guard/examples"], np.inf
    # A file of format version 1 has only means, in which single leaves' fine detail cancels out.
    mean, spread = arrays["mean_spectrum"], arrays["band_sd"]
    return np.vstack([mean - spread, mean + spread, arrays.get("class_means", mean)]), 5


def _coarser_step_nm(recipe: SpectraRecipe, inputs: Spectra) -> float:
    """The inputs' usual step where it is wider than the model's, or 0 if it nowhere is."""
    given, wanted = inputs.wavelengths_nm, recipe.axis
    if given is None or recipe.wavelengths_nm is None:
        return 0.0
    middles = (wanted[:-1] + wanted[1:]) / 2
    steps = np.diff(given)[np.clip(np.searchsorted(given, middles) - 1, 0, len(given) - 2)]
    # A stretch that was cut out of the inputs is blank, not coarse.
    cut_out = np.isnan(recipe.on_bands(Spectra(np.zeros((1, len(given))), inputs.bands, given))[0])
    coarser = (steps > _COARSER * np.diff(wanted)) & ~cut_out[:-1] & ~cut_out[1:]
    return float(np.median(steps[coarser])) if coarser.any() else 0.0


def _coarse_reason(grid: str) -> str:
    return f"{grid} is too coarse for this model: measure as finely as in training, or train a model on that grid"


def _blank_reason(recipe: SpectraRecipe, blank: np.ndarray) -> str:
    edges = np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2)
    names = [
        recipe.bands[first] + (f" to {recipe.bands[end - 1]}" if end - first > 1 else "")
        for first, end in edges[:_NAMED_STRETCHES]
    ]
    where = ", ".join(names) + " nm" * (recipe.wavelengths_nm is not None) + " and more" * (len(edges) > len(names))
    return f"bands that the model relies on are blank ({where}): measure them, or train a model without them"

"""Whether a model can do without what a spectrum lacks: blank bands, or the detail that a coarser grid misses.

Nothing in a filled spectrum says what was there. So the same bands are removed from example spectra that the model
stores, to see what that does to their predictions.
"""

from collections.abc import Callable, Iterator

import numpy as np

from turgor.core.samples import Spectra
from turgor.spectra.recipe import MAX_BLANK_SHARE, SpectraRecipe

# A grid counts as coarser than the model's where its steps are this many times as wide.
_COARSER = 1.2
_NAMED_STRETCHES = 3
# To recognise a spectrum that was interpolated from every so many bands. Any likely step is a multiple of a factor.
_WIDEST_STEP = 100
_STEP_FACTORS = (3, 4, 5, 7)
_FEWEST_CORNERS = 10
_SHARE_ON_GRID = 0.9


def gaps(
    recipe: SpectraRecipe,
    inputs: Spectra,
    arrays: dict[str, np.ndarray],
    tolerable: Callable[[np.ndarray, np.ndarray], bool],
) -> list[str]:
    """For each spectrum, why what it lacks matters, or "". `tolerable` compares whole spectra with damaged ones."""
    examples = arrays["guard/examples"]
    coarsest_ratio = arrays.get("coarsest_ratio", np.inf)
    examples_as_measured = examples
    step_nm = _coarser_step_nm(recipe, inputs)
    if step_nm:
        examples_as_measured = _on_grid_of(inputs, recipe, examples)
        too_coarse = step_nm > coarsest_ratio * np.median(np.diff(recipe.axis))
        if too_coarse or not tolerable(examples, examples_as_measured):
            return [_coarse_reason(f"the spectrum's grid (every {step_nm:.3g} nm)")] * len(inputs)

    already_tried: dict[bytes, bool] = {}

    def matters(lost: np.ndarray) -> bool:
        key = lost.tobytes()
        if key not in already_tried:
            damaged = np.array([recipe.filled(example, ~lost) for example in examples_as_measured])
            already_tried[key] = not tolerable(examples, damaged)
        return already_tried[key]

    values = recipe.on_bands(inputs)
    reasons = [""] * len(inputs)
    if not step_nm:
        for row, step, measured in _interpolated_rows(values):
            if step > coarsest_ratio or matters(~measured):
                reasons[row] = _coarse_reason(f"the grid that the spectrum was resampled from (every {step} bands)")
    blanks = np.isnan(values)
    # Rows with more blanks than that are refused as invalid.
    filled_in = blanks.any(axis=1) & (blanks.mean(axis=1) <= MAX_BLANK_SHARE)
    for row in np.flatnonzero(filled_in).tolist():
        if matters(blanks[row]):
            reasons[row] = _blank_reason(recipe, blanks[row])
    return reasons


def _on_grid_of(inputs: Spectra, recipe: SpectraRecipe, examples: np.ndarray) -> np.ndarray:
    """The examples as the model would get them from the instrument that measured `inputs`."""
    assert inputs.wavelengths_nm is not None
    coarse = np.array([np.interp(inputs.wavelengths_nm, recipe.axis, example) for example in examples])
    restored = recipe.on_bands(Spectra(coarse, inputs.bands, inputs.wavelengths_nm))
    return np.where(np.isnan(restored), examples, restored)


def _interpolated_rows(values: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
    """The rows that are straight lines between every so many bands: row, step, and which bands were measured."""
    bands = values.shape[1]
    if bands < _FEWEST_CORNERS * max(_STEP_FACTORS):
        return
    curvature = np.abs(np.nan_to_num(np.diff(values, 2), copy=False))
    is_corner = curvature > 2 * curvature.mean(axis=1, keepdims=True)
    counts = is_corner.sum(axis=1)

    # Trying only the factors rules out most rows at little cost.
    most_on_grid = np.zeros(len(values))
    for factor in _STEP_FACTORS:
        for offset in range(factor):
            most_on_grid = np.maximum(most_on_grid, is_corner[:, offset::factor].sum(axis=1))
    suspects = (most_on_grid >= _SHARE_ON_GRID * counts) & (counts >= _FEWEST_CORNERS)

    for row in np.flatnonzero(suspects).tolist():
        step, offset = _widest_grid(np.flatnonzero(is_corner[row]) + 1)
        measured = np.arange(bands) % step == offset
        measured[[0, -1]] = True
        yield row, step, measured


def _widest_grid(corners: np.ndarray) -> tuple[int, int]:
    """The step and the offset, in bands, of the widest grid that holds nearly all the corners."""
    for step in range(_WIDEST_STEP, 1, -1):
        by_offset = np.bincount(corners % step)
        if by_offset.max() >= _SHARE_ON_GRID * len(corners):
            return step, int(by_offset.argmax())
    return 1, 0


def _coarser_step_nm(recipe: SpectraRecipe, inputs: Spectra) -> float:
    """The inputs' median step where it is wider than the model's, or 0 if it nowhere is."""
    given_nm, wanted_nm = inputs.wavelengths_nm, recipe.axis
    if given_nm is None or recipe.wavelengths_nm is None:
        return 0.0
    middles_nm = (wanted_nm[:-1] + wanted_nm[1:]) / 2
    band_below = np.clip(np.searchsorted(given_nm, middles_nm) - 1, 0, len(given_nm) - 2)
    steps_nm = np.diff(given_nm)[band_below]
    # A stretch that was cut out of the inputs is blank, not coarse.
    complete = Spectra(np.zeros((1, len(given_nm))), inputs.bands, given_nm)
    cut_out = np.isnan(recipe.on_bands(complete)[0])
    coarser = (steps_nm > _COARSER * np.diff(wanted_nm)) & ~cut_out[:-1] & ~cut_out[1:]
    return float(np.median(steps_nm[coarser])) if coarser.any() else 0.0


def _coarse_reason(grid: str) -> str:
    return f"{grid} is too coarse for this model: measure as finely as in training, or train a model on that grid"


def _blank_reason(recipe: SpectraRecipe, blank: np.ndarray) -> str:
    stretches = np.flatnonzero(np.diff(blank, prepend=False, append=False)).reshape(-1, 2)
    names = []
    for start, stop in stretches[:_NAMED_STRETCHES]:
        first, last = recipe.bands[start], recipe.bands[stop - 1]
        names.append(first if first == last else f"{first} to {last}")
    where = ", ".join(names)
    if recipe.wavelengths_nm is not None:
        where += " nm"
    if len(stretches) > _NAMED_STRETCHES:
        where += " and more"
    return f"bands that the model relies on are blank ({where}): measure them, or train a model without them"

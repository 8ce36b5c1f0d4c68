"""The leaf water that the ready-made model `leaf-water` estimates from a task's spectra, for `auto` to start from."""

from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Photos, Spectra
from turgor.core.task import Task
from turgor.model import leaf_water
from turgor.model.builder import GraphBuilder
from turgor.model.model import Model
from turgor.spectra.fingerprints import distance_to_seen
from turgor.spectra.grid import on_wavelengths, shifted
from turgor.spectra.recipe import SpectraRecipe

LINE_PRIOR = np.array([1.0, 1.0, 3.0])
"""The prior odds of each line of `line_slopes`."""
# Spectra count as the ready-made model's own training leaves if this share of them lies within this distance of those
# leaves' fingerprints. Rounding, or thinning to 10 nm, stays within the first, where other leaves hardly ever come.
# Thinning to 20 nm stays within the second, where a tenth of other leaves may.
_OWN_LEAVES_SHARE_WITHIN = {0.005: 0.01, 0.015: 0.4}
# In standard deviations of the water. Predictions must be indifferent to a shift of a nanometre.
_MOST_BIAS_FROM_SHIFT = 0.15
_ROWS_LOOKED_AT = 2000
_LEAST_SPREAD_G_M2 = 0.1


def may_start(inputs: Spectra | Photos) -> bool:
    """Whether the ready-made model reads these spectra steadily, and wasn't trained on them: that would flatter."""
    if not isinstance(inputs, Spectra) or inputs.wavelengths_nm is None:
        return False
    model = _leaf_water_for(inputs.wavelengths_nm)
    if model is None:
        return False
    some = inputs[np.random.default_rng(0).permutation(len(inputs))[:_ROWS_LOOKED_AT]]
    moved = replace(some, values=shifted(some.values, inputs.wavelengths_nm, np.ones(len(some))))
    prepared, _ = model.modality.prepare(model.recipe, some)
    prepared_moved, _ = model.modality.prepare(model.recipe, moved)

    water = _water(model, prepared)
    bias = np.mean(_water(model, prepared_moved) - water)
    is_steady = abs(bias) < _MOST_BIAS_FROM_SHIFT * water.std()
    distances = distance_to_seen(prepared, model.arrays)
    are_new = all(np.mean(distances < within) < share for within, share in _OWN_LEAVES_SHARE_WITHIN.items())
    return bool(is_steady and are_new)


@dataclass(frozen=True, eq=False)
class HeadStart:
    """From binned spectra to a column of leaf water, in g/m²."""

    model: Model
    interpolation: np.ndarray
    """The matrix from the bins to the model's bands."""

    @classmethod
    def of(cls, wavelengths_nm: np.ndarray | None, binning: np.ndarray) -> Self | None:
        """None if `leaf-water` can't read these wavelengths. `binning` is the matrix from bands to bins."""
        if wavelengths_nm is None:
            return None
        model = _leaf_water_for(wavelengths_nm)
        if model is None:
            return None
        bin_centres_nm = wavelengths_nm @ binning
        wanted_nm = cast(SpectraRecipe, model.recipe).axis
        interpolation = [np.interp(wanted_nm, bin_centres_nm, one_bin) for one_bin in np.eye(len(bin_centres_nm))]
        return cls(model, np.array(interpolation))

    def __call__(self, binned: np.ndarray) -> np.ndarray:
        return _water(self.model, binned @ self.interpolation)

    def node(self, graph: GraphBuilder, binned: str) -> str:
        """Add `self(binned)` to a graph."""
        scores = graph.include(self.model.graph.onnx, graph.op("MatMul", binned, self.interpolation))
        return graph.op("Gather", scores, [0], axis=1)


def line_slopes(task: Task, water: np.ndarray, fold_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slopes of the target's columns on water, by line; and by line and row, those fitted without the row's fold.

    The lines are a flat one, the least-squares line and, for a positive amount, a line through zero. That last one is
    leaf water in other units. It has one unknown less, which counts where the labels are ten.
    """
    y, weights = task.columns(), task.weights()[:, None]

    def means(values: np.ndarray) -> np.ndarray:
        """Weighted means without each fold in turn, and last with all folds."""
        sums = np.zeros((fold_of.max() + 2, 1 + values.shape[1]))
        np.add.at(sums, fold_of, np.hstack([weights, weights * values]))
        without_fold = sums.sum(axis=0) - sums
        return without_fold[:, 1:] / without_fold[:, :1]

    lines = [np.zeros_like(means(y))]
    if np.ptp(water) > _LEAST_SPREAD_G_M2:
        variance = means(water**2) - means(water) ** 2 + _LEAST_SPREAD_G_M2**2
        covariance = means(water * y) - means(water) * means(y)
        lines.append(covariance / variance)
        if task.target.is_value and (y > 0).all():
            lines.append(means(y) / (means(water) + _LEAST_SPREAD_G_M2))
    slopes = np.array(lines)
    return slopes[:, -1], slopes[:, fold_of]


def _water(model: Model, prepared: np.ndarray) -> np.ndarray:
    (water_and_margin,) = model.outputs(prepared, "scores")
    return water_and_margin[:, :1]


def _leaf_water_for(wavelengths_nm: np.ndarray) -> Model | None:
    """The part of `leaf-water` that reads spectra on this grid, if there is one."""
    example = on_wavelengths(np.zeros((1, len(wavelengths_nm))), wavelengths_nm)
    try:
        model = leaf_water.load().suited_to(example)
    except InputError:
        return None
    _, (why_unusable,) = model.modality.prepare(model.recipe, example)
    return None if why_unusable else model

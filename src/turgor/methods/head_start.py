"""The leaf water that the ready-made model `leaf-water` estimates from a task's spectra, for `auto` to start from."""

from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Photos, Spectra
from turgor.core.task import Task
from turgor.design.columns import names_leaf_water
from turgor.methods.correction import unit_of
from turgor.model import leaf_water
from turgor.model.builder import GraphBuilder
from turgor.model.model import Model
from turgor.spectra.fingerprints import distance_to_seen
from turgor.spectra.grid import on_wavelengths, shifted
from turgor.spectra.recipe import SpectraRecipe

# The prior odds of each line of `line_slopes`.
_LINE_PRIOR = (1.0, 1.0, 3.0)
# For weighed leaf water, the log odds of the line through zero rise by (this number / the labels that there are)².
_LABELS_FOR_ONE_FACTOR = 25
# How far weighed leaf water may be from the estimates: all leaves together, and then the median leaf.
_MOST_BIAS_FACTOR = 1.4
_MOST_MEDIAN_ERROR = 0.15
# Spectra count as the ready-made model's own training leaves if over this share of them lies within this distance of
# those leaves' fingerprints. Rounding, or thinning to 10 nm, stays within the first, where other leaves hardly ever
# come. Thinning to 20 nm stays within the second, where many leaves of a like species may.
_OWN_LEAVES_SHARE_WITHIN = {0.005: 0.01, 0.015: 0.8}
# Of the water's spread. Predictions must be indifferent to a shift of a nanometre.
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

    water, margins = model.outputs(prepared, "scores")[0].T
    bias = np.mean(_water(model, prepared_moved)[:, 0] - water)
    # A few leaves may be much alike by chance, so the spread of ten is at least the model's own margin.
    least_spread = margins.mean() * min(1, 10 / len(some)) ** 0.5
    is_steady = abs(bias) < _MOST_BIAS_FROM_SHIFT * max(water.std(), least_spread)
    distances = distance_to_seen(prepared, model.arrays)
    # One leaf may be near by chance.
    are_new = all(
        np.sum(distances < within) <= max(1, share * len(some)) for within, share in _OWN_LEAVES_SHARE_WITHIN.items()
    )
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


def line_priors(task: Task, water: np.ndarray, line_count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each line of `line_slopes`, its prior odds, and whether it counts even if it doesn't beat the mean.

    Ten leaves that are much alike can't show that a line holds. If they are weighed leaf water, they needn't.
    """
    odds = np.array(_LINE_PRIOR[:line_count])
    is_trusted = np.zeros(line_count, bool)
    if line_count == len(_LINE_PRIOR) and _is_leaf_water(task, water[:, 0]):
        odds[-1] *= np.exp((_LABELS_FOR_ONE_FACTOR / max(task.label_count(), 2)) ** 2)
        is_trusted[-1] = True
    return odds, is_trusted


def _is_leaf_water(task: Task, water_g_m2: np.ndarray) -> bool:
    """Whether the labels are as large as the estimates, and are headed as water or else follow them leaf by leaf."""
    factor = task.y.sum() / water_g_m2.sum()
    if not 1 / _MOST_BIAS_FACTOR < factor / unit_of(factor) < _MOST_BIAS_FACTOR:
        return False
    by_heading = names_leaf_water(task.target.column)
    if by_heading is not None:
        return by_heading
    return bool(np.median(np.abs(factor * water_g_m2 - task.y) / task.y) < _MOST_MEDIAN_ERROR)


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

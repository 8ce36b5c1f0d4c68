"""What the ready-made `leaf-water` makes of a task's spectra, for `auto` to start from."""

from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Photos, Spectra
from turgor.core.task import Task
from turgor.model.builder import GraphBuilder
from turgor.model.model import Model
from turgor.model.ready_made import leaf_water
from turgor.model.seen import distance_to_seen
from turgor.spectra.grid import on_wavelengths, shifted
from turgor.spectra.recipe import SpectraRecipe

LINE_ODDS = np.array([1.0, 1.0, 3.0])
"""The prior odds of each of `lines`."""
# (distance between fingerprints, share of rows within it). Rounding, or thinning to 10 nm, stays within the first,
# where other leaves hardly ever come. Thinning to 20 nm stays within the second, where a tenth of them may.
_OWN_LEAVES = ((0.005, 0.01), (0.015, 0.4))
# The share of its spread by which a shift of a nanometre may bias the water. Answers must be indifferent to one.
_STEADY = 0.15
_ROWS_LOOKED_AT = 2000
_LEAST_SPREAD_G_M2 = 0.1


def may_start(inputs: Spectra | Photos) -> bool:
    """Whether the ready-made model reads these spectra steadily, and wasn't trained on them: that would flatter."""
    if not isinstance(inputs, Spectra) or not (part := _part_for(inputs.wavelengths_nm)):
        return False
    nm = cast(np.ndarray, inputs.wavelengths_nm)
    some = inputs[np.random.default_rng(0).permutation(len(inputs))[:_ROWS_LOOKED_AT]]
    prepared, moved = (
        part.modality.prepare(part.recipe, replace(some, values=shifted(some.values, nm, np.full(len(some), by))))[0]
        for by in (0, 1)
    )
    water, water_moved = (part.outputs(each, "scores")[0][:, 0] for each in (prepared, moved))
    steady = abs(np.mean(water_moved - water)) < _STEADY * water.std()
    distances = distance_to_seen(prepared, part.arrays)
    return bool(steady) and all(np.mean(distances < within) < share for within, share in _OWN_LEAVES)


@dataclass(frozen=True, eq=False)
class HeadStart:
    """From binned spectra to a column of leaf water."""

    part: Model
    to_bands: np.ndarray

    @classmethod
    def of(cls, wavelengths_nm: np.ndarray | None, bins: np.ndarray) -> Self | None:
        if wavelengths_nm is None or not (part := _part_for(wavelengths_nm)):
            return None
        centres, wanted = wavelengths_nm @ bins, cast(SpectraRecipe, part.recipe).axis
        return cls(part, np.array([np.interp(wanted, centres, one) for one in np.eye(len(centres))]))

    def __call__(self, binned: np.ndarray) -> np.ndarray:
        return self.part.outputs(binned @ self.to_bands, "scores")[0][:, :1]

    def node(self, graph: GraphBuilder, binned: str) -> str:
        scores = graph.include(self.part.graph.onnx, graph.op("MatMul", binned, self.to_bands))
        return graph.op("Gather", scores, [0], axis=1)


def lines(task: Task, water: np.ndarray, fold_of: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each way to start, the slopes of the target's columns on water, and for each row those without its fold.

    The ways are from nothing, from the best line, and for an amount from a line through zero. That is leaf water in
    other units. It has one unknown less, which counts where the labels are ten.
    """
    y, weights = task.columns(), task.weights()[:, None]

    def means(values: np.ndarray) -> np.ndarray:
        """Without each fold, and last with them all."""
        sums = np.zeros((fold_of.max() + 2, 1 + values.shape[1]))
        np.add.at(sums, fold_of, np.hstack([weights, weights * values]))
        rest = sums.sum(axis=0) - sums
        return rest[:, 1:] / rest[:, :1]

    found = [np.zeros_like(means(y))]
    if np.ptp(water) > _LEAST_SPREAD_G_M2:
        variance = means(water**2) - means(water) ** 2 + _LEAST_SPREAD_G_M2**2
        found.append((means(water * y) - means(water) * means(y)) / variance)
        if task.target.is_value and (y > 0).all():
            found.append(means(y) / (means(water) + _LEAST_SPREAD_G_M2))
    return np.array(found)[:, -1], np.array(found)[:, fold_of]


def _part_for(wavelengths_nm: np.ndarray | None) -> Model | None:
    if wavelengths_nm is None:
        return None
    blank = on_wavelengths(np.zeros((1, len(wavelengths_nm))), wavelengths_nm)
    try:
        part = leaf_water.load().suited_to(blank)
    except InputError:
        return None
    return None if part.modality.prepare(part.recipe, blank)[1][0] else part

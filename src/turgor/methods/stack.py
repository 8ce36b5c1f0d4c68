"""`auto` for spectra: ridge regressions on several views, blended by how they do on held-out plants.

Where it helps, they start from a line through the ready-made model's leaf water, and learn only what that leaves.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import onnx

from turgor.core.task import Fit, Task
from turgor.methods.blend import blend
from turgor.methods.head_start import LINE_ODDS, HeadStart, lines
from turgor.methods.kernel_ridge import Kernel, RidgePath, ridge_path
from turgor.methods.preprocessing import miscalibrated
from turgor.methods.views import Binning, View, fit_views
from turgor.model.builder import GraphBuilder
from turgor.stats.splits import assign_folds

MAX_LANDMARKS = 700
# In standard deviations of the errors, as their median gives it. Fewer rows can't tell a slip from an extreme leaf.
_GROSS, _FEWEST_FOR_GROSS = 5, 50
_FOLDS, _FOLD_ROWS, _SHIFTED_ROWS = 10, 40, 200


@dataclass(frozen=True, eq=False)
class _Member:
    view: View
    kernel: Kernel
    path: RidgePath

    @property
    def name(self) -> str:
        return f"{self.view.name}, {'Gaussian' if self.kernel.gamma else 'linear'}"

    def node(self, graph: GraphBuilder, binned: str, coefficients: np.ndarray) -> str:
        if self.kernel.gamma or self.view.squashed:
            return self.kernel.node(graph, self.view.node(graph, binned), coefficients)
        return self.view.times(coefficients).node(graph, binned)


def fit(task: Task) -> Fit:
    bins = Binning(np.asarray(task.x).shape[1])
    x = bins(np.asarray(task.x))
    # Small folds are the quickest to leave out.
    fold_of = assign_folds(task.y, task.plants, task.options.seed, max(_FOLDS, len(task) // _FOLD_ROWS))
    task = _without_gross_errors(task, bins, x, fold_of)
    start = HeadStart.of(task.wavelengths_nm, bins.matrix) if task.head_start else None
    water = _water(start, x)
    slopes, held_out_slopes = lines(task, water, fold_of)

    # Ridge regression is linear in its target. So fits of the target and of the water serve whatever any line leaves.
    members = list(_members(task, bins, x, start, fold_of))
    of_target, of_water = np.split(np.array([each.path.held_out for each in members]), [-1], axis=-1)
    rivals = of_target + held_out_slopes[:, None, None] * (water - of_water)
    freedom = np.array([each.path.freedom for each in members])
    shares, held_out = blend(rivals, freedom, LINE_ODDS[: len(slopes)], task, fold_of)

    def blended(fits: np.ndarray, own: np.ndarray) -> np.ndarray:
        """One member's slopes or intercepts, from their shares by line and penalty."""
        by_line = np.tensordot(own, fits, 1)
        return by_line[..., :-1].sum(axis=0) - by_line[..., -1].T @ slopes

    used = [(each, own) for each, own in zip(members, shares.swapaxes(0, 1), strict=True) if own.any()]
    coefficients = {each: each.kernel.basis @ blended(each.path.slopes, own) for each, own in used}
    intercept = np.sum([blended(each.path.intercepts, own) for each, own in used], axis=0)
    on_water = shares.sum(axis=(1, 2))[None] @ slopes
    start = start if on_water.any() else None

    def scores(new: np.ndarray) -> np.ndarray:
        binned = bins(new)
        terms = [each.kernel(each.view(binned)) @ own for each, own in coefficients.items()]
        return np.sum(terms, axis=0) + intercept + _water(start, binned) @ on_water

    def graph() -> onnx.ModelProto:
        builder = GraphBuilder.for_spectra(bins.bands)
        binned = builder.op("MatMul", builder.floats(), bins.matrix)
        terms = [each.node(builder, binned, own) for each, own in coefficients.items()]
        terms += [builder.op("MatMul", start.node(builder, binned), on_water)] if start else []
        return builder.model(scores=reduce(lambda total, term: builder.op("Add", term, total), terms, intercept))

    details = {
        "blend": {each.name: round(float(own.sum()), 3) for each, own in used},
        "landmarks": len(members[0].kernel.landmarks),
    }
    return Fit(scores, graph, held_out, details | ({"started_from": "leaf-water"} if start else {}))


def _without_gross_errors(task: Task, bins: Binning, x: np.ndarray, fold_of: np.ndarray) -> Task:
    """With values such as a slipped decimal pulled towards their held-out estimates, as in Huber's loss."""
    if not task.target.is_value or len(task) < _FEWEST_FOR_GROSS:
        return task
    errors = task.y - next(_members(task, bins, x, None, fold_of)).path.held_out[..., 0]
    errors = errors[np.abs(errors).sum(axis=1).argmin()]
    limit = _GROSS * 1.48 * np.median(np.abs(errors))
    return replace(task, y=task.y - errors + errors.clip(-limit, limit))


def _members(
    task: Task, bins: Binning, x: np.ndarray, start: HeadStart | None, fold_of: np.ndarray
) -> Iterator[_Member]:
    """Each is fitted to the target's columns, and last to the water."""
    y, landmarks = np.hstack([task.columns(), _water(start, x)]), _landmarks(task)
    some = landmarks[:_SHIFTED_ROWS]
    if (moved := miscalibrated(task, some)) is not None:
        # A shift must not move the target's scores, so the members have to undo what it does to the water.
        moved = bins(moved)
        wanted = np.hstack([task.columns()[some], _water(start, moved)]) - y[some]
    for view in fit_views(x[landmarks]):
        seen = view(x)
        # Any points will do as landmarks, and these take a quarter of the room.
        points = seen[landmarks].astype(np.float16).astype(float)
        for kernel in (Kernel(points, gamma) for gamma in view.gammas):
            features = kernel(seen) @ kernel.basis
            shifts = None if moved is None else (kernel(view(moved)) @ kernel.basis - features[some], wanted)
            yield _Member(view, kernel, ridge_path(features, y, task.weights(), fold_of, shifts))


def _water(start: HeadStart | None, binned: np.ndarray) -> np.ndarray:
    return start(binned) if start else np.zeros((len(binned), 1))


def _landmarks(task: Task) -> np.ndarray:
    """In random order: every row if there are few, else a draw in which a rare class has its share."""
    weights, count = task.weights(), min(len(task), MAX_LANDMARKS)
    return np.random.default_rng(task.options.seed).choice(len(task), count, False, weights / weights.sum())

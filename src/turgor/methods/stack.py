"""`auto` for spectra: kernel ridge regressions on several preprocessings, blended by how they do on held-out plants.

Where it helps, they start from a straight line in the ready-made model's leaf water, and learn only its residuals.
Ridge regression is linear in its target. So each member is fitted once to the target and once to the water, and its
fit to the residuals of any line is then `fit to target - slope * fit to water`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from turgor.core.robust import robust_sd
from turgor.core.task import Fit, Task
from turgor.methods.blend import blend
from turgor.methods.head_start import HeadStart, line_priors, line_slopes
from turgor.methods.kernel_ridge import LINEAR, Kernel
from turgor.methods.preprocessing import shifted_by_1_nm
from turgor.methods.views import View, bins_for, bounded_view, fit_views
from turgor.model.builder import GraphBuilder
from turgor.model.onnx_messages import ModelProto
from turgor.spectra.binning import Bins
from turgor.stats.ridge import RidgePath, ridge_path
from turgor.stats.splits import assign_folds

MAX_LANDMARKS = 700
_PENALTIES = 10.0 ** np.arange(-7.0, 1.1, 2 / 3)
_OUTLIER_SDS = 5
# Fewer rows can't tell a typing error from an extreme leaf.
_FEWEST_ROWS_FOR_OUTLIERS = 50
_FEWEST_FOLDS = 10
# Small folds are the quickest to leave out.
_ROWS_PER_FOLD = 40
_SHIFTED_ROWS = 200
# The share of a shift's effect that counts as an error. The whole of it costs accuracy, and steadies little more.
_SHIFT_SHARE = 0.5
_ROWS_AT_ONCE = 1000


@dataclass(frozen=True, eq=False)
class _Member:
    """One view and kernel, fitted at every penalty. The responses are the target's columns, and last the water."""

    view: View
    kernel: Kernel
    path: RidgePath

    @property
    def name(self) -> str:
        return f"{self.view.name}, {'linear' if self.kernel.is_linear else 'Gaussian'}"


@dataclass(frozen=True, eq=False)
class _Term:
    """What one member adds to the scores, from binned spectra."""

    view: View
    kernel: Kernel
    coefficients: np.ndarray

    def __call__(self, binned: np.ndarray) -> np.ndarray:
        return self.kernel(self.view(binned)) @ self.coefficients

    def node(self, graph: GraphBuilder, binned: str) -> str:
        if self.kernel.is_linear and not self.view.squashed:
            # Two linear maps in a row are stored as one.
            return self.view.times(self.coefficients).node(graph, binned)
        return self.kernel.node(graph, self.view.node(graph, binned), self.coefficients)


@dataclass(frozen=True, eq=False)
class _Ensemble:
    """The fitted model: the sum of an intercept, the members' terms and any line in leaf water."""

    bins: Bins
    intercept: np.ndarray
    terms: list[_Term]
    head_start: HeadStart | None
    water_slopes: np.ndarray

    def scores(self, spectra: np.ndarray) -> np.ndarray:
        binned = _binned(self.bins, spectra)
        from_members = np.sum([term(binned) for term in self.terms], axis=0)
        return from_members + self.intercept + _water(self.head_start, binned) @ self.water_slopes

    def graph(self) -> ModelProto:
        builder = GraphBuilder.for_spectra(len(self.bins.matrix))
        binned = _binned_node(builder, self.bins, builder.floats())
        first, *others = [term.node(builder, binned) for term in self.terms]
        if self.head_start:
            others.append(builder.op("MatMul", self.head_start.node(builder, binned), self.water_slopes))
        total = builder.op("Add", first, self.intercept)
        for term in others:
            total = builder.op("Add", term, total)
        return builder.model(scores=total)


def fit(task: Task) -> Fit:
    spectra = np.asarray(task.x)
    bins = bins_for(spectra.shape[1])
    binned = _binned(bins, spectra)
    fold_count = max(_FEWEST_FOLDS, len(task) // _ROWS_PER_FOLD)
    fold_of = assign_folds(task.y, task.plants, task.options.seed, fold_count)
    task = _with_outliers_clipped(task, binned, fold_of)

    head_start = HeadStart.of(task.wavelengths_nm, bins.matrix) if task.head_start else None
    water = _water(head_start, binned)
    slopes, held_out_slopes = line_slopes(task, water, fold_of)
    members = list(_fit_members(task, bins, binned, head_start, fold_of))

    # Every combination of line, member and penalty is a candidate.
    predictions = np.array([member.path.held_out for member in members])
    of_target, of_water = predictions[..., :-1], predictions[..., -1:]
    candidates = of_target + held_out_slopes[:, None, None] * (water - of_water)
    degrees_of_freedom = np.array([member.path.degrees_of_freedom for member in members])
    odds, is_trusted = line_priors(task, water, len(slopes))
    shares, held_out = blend(candidates, degrees_of_freedom, task, fold_of, start_prior=odds, is_trusted=is_trusted)

    terms, intercepts, member_shares = [], [], {}
    for index, member in enumerate(members):
        own_shares = shares[:, index]
        if own_shares.any():
            coefficients = member.kernel.basis @ _blended(member.path.slopes, own_shares, slopes)
            terms.append(_Term(member.view, member.kernel, coefficients))
            intercepts.append(_blended(member.path.intercepts, own_shares, slopes))
            member_shares[member.name] = round(float(own_shares.sum()), 3)
    water_slopes = shares.sum(axis=(1, 2))[None] @ slopes
    if not water_slopes.any():
        head_start = None
    ensemble = _Ensemble(bins, np.sum(intercepts, axis=0), terms, head_start, water_slopes)

    details = {"blend": member_shares, "landmarks": len(members[0].kernel.landmarks)}
    if head_start:
        details["started_from"] = "leaf-water"
    return Fit(ensemble.scores, ensemble.graph, held_out, details)


def _blended(by_penalty: np.ndarray, shares: np.ndarray, line_slopes: np.ndarray) -> np.ndarray:
    """One member's slopes or intercepts for the lines' residuals, summed by its `shares` (lines by penalties)."""
    by_line = np.tensordot(shares, by_penalty, 1)
    for_target, for_water = by_line[..., :-1], by_line[..., -1]
    return for_target.sum(axis=0) - for_water.T @ line_slopes


def _with_outliers_clipped(task: Task, binned: np.ndarray, fold_of: np.ndarray) -> Task:
    """With values such as a slipped decimal pulled towards their held-out predictions, as in Huber's loss."""
    if not task.target.is_value or len(task) < _FEWEST_ROWS_FOR_OUTLIERS:
        return task
    landmark_rows = _landmark_rows(task)
    transformed = bounded_view(binned[landmark_rows])(binned)
    features = Kernel(transformed[landmark_rows], LINEAR).features(transformed)
    path = ridge_path(features, task.columns(), task.weights(), _PENALTIES, fold_of)
    by_penalty = task.y - path.held_out[..., 0]
    residuals = by_penalty[np.abs(by_penalty).sum(axis=1).argmin()]
    limit = _OUTLIER_SDS * robust_sd(residuals, centre=0)
    return replace(task, y=task.y - residuals + residuals.clip(-limit, limit))


def _fit_members(
    task: Task, bins: Bins, binned: np.ndarray, head_start: HeadStart | None, fold_of: np.ndarray
) -> Iterator[_Member]:
    water = _water(head_start, binned)
    responses = np.hstack([task.columns(), water])
    landmark_rows = _landmark_rows(task)

    shifted_rows = landmark_rows[:_SHIFTED_ROWS]
    shifted = shifted_by_1_nm(task, shifted_rows)
    if shifted is not None:
        shifted = _binned(bins, shifted)
        # A shift must not move the target's scores, so the members have to undo what it does to the water.
        response_changes = np.zeros_like(responses[shifted_rows])
        response_changes[:, -1:] = _water(head_start, shifted) - water[shifted_rows]

    for view in fit_views(binned[landmark_rows], for_classes=not task.target.is_value):
        transformed = view(binned)
        # Any points will do as landmarks, and rounded ones take a quarter of the room in the file.
        landmarks = transformed[landmark_rows].astype(np.float16).astype(float)
        for gamma in view.gammas:
            kernel = Kernel(landmarks, gamma)
            features = kernel.features(transformed)
            perturbations = None
            if shifted is not None:
                feature_changes = kernel.features(view(shifted)) - features[shifted_rows]
                perturbations = (_SHIFT_SHARE * feature_changes, _SHIFT_SHARE * response_changes)
            path = ridge_path(features, responses, task.weights(), _PENALTIES, fold_of, perturbations)
            yield _Member(view, kernel, path)


def _binned(bins: Bins, spectra: np.ndarray) -> np.ndarray:
    """Summed in float64, as in the graph, but a part at a time, to spare a float64 copy of all the spectra."""
    parts = np.array_split(spectra, len(spectra) // _ROWS_AT_ONCE + 1)
    return np.vstack([bins.mean(part, dtype=float) for part in parts])


def _binned_node(graph: GraphBuilder, bins: Bins, spectra: str) -> str:
    """Add `_binned(bins, spectra)` to a graph. On 2,151 bands, the bins' matrix would take six times as long."""
    widths = np.diff(bins.edges)
    padded = graph.op("Pad", spectra, [0, 0, 0, widths[0] - widths[-1]])
    by_bin = graph.op("Reshape", padded, [-1, len(widths), widths[0]])
    return graph.op("Div", graph.op("ReduceSum", by_bin, [2], keepdims=0), widths.astype(float))


def _water(head_start: HeadStart | None, binned: np.ndarray) -> np.ndarray:
    """A column of leaf water, or of zeros where there is no head start."""
    return head_start(binned) if head_start else np.zeros((len(binned), 1))


def _landmark_rows(task: Task) -> np.ndarray:
    """In random order: every row if there are few, else a draw in which a rare class has its share."""
    weights = task.weights()
    rng = np.random.default_rng(task.options.seed)
    return rng.choice(len(task), min(len(task), MAX_LANDMARKS), replace=False, p=weights / weights.sum())

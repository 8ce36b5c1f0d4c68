"""`auto` for spectra: kernel ridge models on several views, blended by how they do on held-out plants."""

from functools import reduce

import numpy as np
import onnx
from scipy.optimize import nnls

from turgor.core.task import Fit, Task
from turgor.methods.kernel_ridge import Kernel, fit_kernel_ridge
from turgor.methods.preprocessing import miscalibrated
from turgor.methods.views import binning, fit_views
from turgor.model.builder import GraphBuilder
from turgor.stats.splits import assign_folds

MAX_LANDMARKS = 1000
GAMMAS = {"linear": 0.0, "Gaussian": 0.3}
_FOLDS = 10
# Few plants can't tell the best member from the lucky one, so the blend is pulled towards equal shares.
_EVENNESS = 0.3


def fit(task: Task) -> Fit:
    bins = binning(np.asarray(task.x).shape[1])
    x, fold_of = task.x @ bins, assign_folds(task.y, task.plants, task.options.seed, _FOLDS)
    landmarks, moved = _landmarks(task), miscalibrated(task, np.arange(len(task)))
    moved = None if moved is None else moved @ bins
    members = []
    for view in fit_views(x[landmarks]):
        features, alike = view(x), None if moved is None else view(moved)
        for name, gamma in GAMMAS.items():
            ridge = fit_kernel_ridge(Kernel(features[landmarks], gamma), features, task, fold_of, alike)
            members.append((f"{view.name}, {name}", view, ridge))
    held_out = np.array([ridge.held_out for _, _, ridge in members])
    shares = _blend(held_out, task)
    blend = [(share, *member) for share, member in zip(shares, members, strict=True) if share]

    def scores(new: np.ndarray) -> np.ndarray:
        binned = new @ bins
        return np.sum([share * ridge(view(binned)) for share, _, view, ridge in blend], axis=0)

    def graph() -> onnx.ModelProto:
        builder = GraphBuilder.for_spectra(len(bins))
        binned = builder.op("MatMul", builder.floats(), bins)
        seen = {view: view.node(builder, binned) for view in dict.fromkeys(view for _, _, view, _ in blend)}
        terms = [ridge.kernel.node(builder, seen[view], share * ridge.coefficients) for share, _, view, ridge in blend]
        intercept = np.sum([share * ridge.intercept for share, _, _, ridge in blend], axis=0)
        return builder.model(scores=reduce(lambda total, term: builder.op("Add", term, total), terms, intercept))

    details = {"blend": {name: round(float(share), 3) for share, name, _, _ in blend}, "landmarks": len(landmarks)}
    return Fit(scores, graph, np.tensordot(shares, held_out, 1), details)


def _landmarks(task: Task) -> np.ndarray:
    """Every row if there are few; else a draw in which a rare class has its share."""
    weights, count = task.weights(), min(len(task), MAX_LANDMARKS)
    return np.sort(np.random.default_rng(task.options.seed).choice(len(task), count, False, weights / weights.sum()))


def _blend(held_out: np.ndarray, task: Task) -> np.ndarray:
    """Shares that are not negative, sum to 1 and leave the least held-out error."""
    errors = (task.errors(held_out) * np.sqrt(task.weights())[:, None]).reshape(len(held_out), -1)
    products = errors @ errors.T
    products = products / (products.diagonal().min() + 1e-12 * products.max() or 1.0) + _EVENNESS * np.eye(len(errors))
    # Scaled to sum to 1, this solution minimises the quadratic form over all such shares.
    system = np.vstack([np.linalg.cholesky(products).T, np.ones(len(errors))])
    shares = nnls(system, np.eye(len(system))[-1])[0]
    return shares / shares.sum()

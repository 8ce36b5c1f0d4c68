"""`plsda`: partial least squares, with its preprocessing and component count tuned on held-out plants."""

from dataclasses import dataclass

import numpy as np
import onnx

from turgor.core.calibration import lift
from turgor.core.task import Fit, Task
from turgor.methods.preprocessing import Preprocessing, miscalibrated, snv_node, standardiser
from turgor.model.builder import GraphBuilder
from turgor.stats.splits import folds

MAX_COMPONENTS = 30
_DEALS, _SMALL_ROWS = 3, 1000
_SHIFTED_ROWS = 32
# More choices do worse: the tuning starts to pick the lucky one.
PREPROCESSINGS = (
    Preprocessing(),
    Preprocessing(snv=True),
    Preprocessing(derivative=1, window=11),
    Preprocessing(derivative=2, window=11),
)


@dataclass(frozen=True, eq=False)
class Components:
    """A PLS fit, from which any smaller number of components can be read."""

    x_mean: np.ndarray
    y_mean: np.ndarray
    rotations: np.ndarray
    """From centred bands to scores, one column per component."""
    y_loadings: np.ndarray
    x_weights: np.ndarray
    explained: np.ndarray
    """The target's sum of squares that each component explains."""

    def path(self, x: np.ndarray) -> np.ndarray:
        """Predictions with 1, 2, ... components, along the first axis."""
        scores = x @ self.rotations - self.x_mean @ self.rotations
        return np.cumsum(scores.T[:, :, None] * self.y_loadings[:, None], axis=0) + self.y_mean

    def vip(self, count: int) -> np.ndarray:
        """Each band's variable importance in projection; their squares average 1."""
        explained = self.explained[:count]
        return np.sqrt(len(self.x_mean) * self.x_weights[:, :count] ** 2 @ explained / (explained.sum() or 1.0))


def components(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, count: int = MAX_COMPONENTS, ignored: np.ndarray | None = None
) -> Components:
    """Weighted PLS2 on standardised bands, deflating only x'y (Dayal and MacGregor's kernel algorithm 1).

    `ignored` holds changes of a row that should not change its prediction. Together they weigh as much as the rows.
    """
    (x_mean, spread), y_mean = standardiser(x, weights), weights @ y / weights.sum()
    root = np.sqrt(weights)[:, None]
    x = x - x_mean
    x /= spread
    x *= root
    covariance = x.T @ ((y - y_mean) * root)
    most = min(count, len(x) - 1, x.shape[1])
    if ignored is not None:
        x = np.vstack([x, ignored / spread * np.sqrt(weights.sum() / len(ignored))])
    floor = 1e-9 * np.linalg.norm(covariance)
    x_weights, rotations, loadings = np.zeros((3, x.shape[1], count))
    y_loadings, explained = np.zeros((count, y.shape[1])), np.zeros(count)
    for k in range(most):
        if np.linalg.norm(covariance) <= floor:
            break
        x_weights[:, k] = np.linalg.svd(covariance, full_matrices=False)[0][:, 0]
        rotations[:, k] = x_weights[:, k] - rotations @ (loadings.T @ x_weights[:, k])
        scores = x @ rotations[:, k]
        size = scores @ scores
        if size < 1e-12:
            break
        loadings[:, k], y_loadings[k] = scores @ x / size, rotations[:, k] @ covariance / size
        covariance -= size * np.outer(loadings[:, k], y_loadings[k])
        explained[k] = size * y_loadings[k] @ y_loadings[k]
    return Components(x_mean, y_mean, rotations / spread[:, None], y_loadings, x_weights, explained)


def fit(task: Task) -> Fit:
    x, y, weights = np.asarray(task.x), task.columns(), _weights(task)
    # On small data, one deal of the folds leaves much of the choice to luck.
    deals = _DEALS if len(task) <= _SMALL_ROWS else 1
    splits = [list(folds(task.y, task.plants, task.options.seed + deal)) for deal in range(deals)]
    some = np.linspace(0, len(x) - 1, _SHIFTED_ROWS).astype(int)
    moved = miscalibrated(task, some)

    def shifts(preprocessing: Preprocessing) -> np.ndarray | None:
        return None if moved is None else preprocessing(moved) - preprocessing(x[some])

    trials = []
    for preprocessing in PREPROCESSINGS:
        if 2 * preprocessing.window > x.shape[1] and preprocessing.window > 1:
            continue
        bands, held_out = preprocessing(x), np.empty((deals, MAX_COMPONENTS, *y.shape))
        ignored = shifts(preprocessing)
        for scores, deal in zip(held_out, splits, strict=True):
            for train, test in deal:
                fitted = components(bands[train], y[train], _weights(task[train]), ignored=ignored)
                scores[:, test] = fitted.path(bands[test])
        losses = (task.errors(held_out) ** 2).sum(axis=(0, 3)) @ weights
        best = int(losses.argmin())
        trials.append((losses[best], preprocessing, best + 1, held_out[:, best].mean(axis=0)))
    _, chosen, count, held_out = min(trials, key=lambda trial: trial[0])
    final = components(chosen(x), y, weights, count, shifts(chosen))

    def graph() -> onnx.ModelProto:
        builder, coefficients = GraphBuilder.for_spectra(x.shape[1]), final.rotations @ final.y_loadings
        spectra = snv_node(builder, builder.floats()) if chosen.snv else builder.floats()
        return builder.model(
            scores=builder.affine(spectra, chosen.absorb(coefficients), final.y_mean - final.x_mean @ coefficients)
        )

    return Fit(
        scores=lambda new: final.path(chosen(new))[-1],
        graph=graph,
        held_out=held_out,
        details={"preprocessing": str(chosen), "components": count},
        arrays={"pls/vip": np.pad(final.vip(count), chosen.window // 2)},
    )


def _weights(task: Task) -> np.ndarray:
    """Only a rare class is weighted up. Full balance spends PLS's few components on the smaller class's noise."""
    return (
        np.ones(len(task)) if task.target.is_value else lift(np.bincount(task.y)[task.y] / len(task), task.target.width)
    )

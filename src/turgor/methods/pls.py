"""`plsr` and `plsda`: partial least squares, with its preprocessing and components tuned on held-out plants."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnx
from scipy.special import stdtrit

from turgor.core.calibration import lift
from turgor.core.errors import InputError
from turgor.core.task import Fit, Task
from turgor.methods.preprocessing import Preprocessing, miscalibrated, snv_node, standardiser
from turgor.model.builder import GraphBuilder
from turgor.spectra.recipe import breaks
from turgor.stats.splits import folds

MAX_COMPONENTS, _MOST_FIXED = 30, 100
_DEALS, _SMALL_ROWS = 3, 1000
_SHIFTED_ROWS = 32
# More choices do worse: the tuning starts to pick the lucky one.
PREPROCESSINGS = {
    "none": Preprocessing(),
    "snv": Preprocessing(snv=True),
    "derivative1": Preprocessing(derivative=1, window=11),
    "derivative2": Preprocessing(derivative=2, window=11),
}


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

    def coefficients(self, count: int) -> np.ndarray:
        return self.rotations[:, :count] @ self.y_loadings[:count]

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


@dataclass(frozen=True, eq=False)
class _Trial:
    """One preprocessing, at its best number of components."""

    preprocessing: Preprocessing
    count: int
    errors: np.ndarray
    """The cross-validated root mean squared error with 1, 2, ... components."""
    held_out: np.ndarray
    replicates: np.ndarray
    """The coefficients of each fold of each deal."""
    final: Callable[[], Components]


def fit(task: Task) -> Fit:
    """With a given number of components nothing is tuned, and the fit is that of any textbook."""
    x, y, weights = np.asarray(task.x), task.columns(), _weights(task)
    fixed, limit = task.options.components, min(len(x) - 1, x.shape[1], _MOST_FIXED)
    if fixed is not None and not 1 <= fixed <= limit:
        raise InputError(f"This data allows from 1 to {limit} components. Correct `components={fixed}`.")
    most = max(min(MAX_COMPONENTS, limit), fixed or 0)
    # On small data, one deal of the folds leaves much of the choice to luck.
    deals = _DEALS if len(task) <= _SMALL_ROWS else 1
    splits = [list(folds(task.y, task.plants, task.options.seed + deal)) for deal in range(deals)]
    some = np.linspace(0, len(x) - 1, _SHIFTED_ROWS).astype(int)
    moved = None if fixed else miscalibrated(task, some)

    def tried(preprocessing: Preprocessing) -> _Trial:
        whole = _whole_windows(task, preprocessing.window)
        bands, held_out = preprocessing(x) * whole, np.empty((deals, most, *y.shape))
        ignored = None if moved is None else (preprocessing(moved) - preprocessing(x[some])) * whole
        fits = [
            [components(bands[train], y[train], _weights(task[train]), most, ignored) for train, _ in deal]
            for deal in splits
        ]
        for scores, deal, fitted in zip(held_out, splits, fits, strict=True):
            for (_, test), each in zip(deal, fitted, strict=True):
                scores[:, test] = each.path(bands[test])
        errors = np.sqrt((task.errors(held_out) ** 2).mean(axis=(0, 3)) @ weights / weights.sum())
        count = fixed or int(np.argmax(errors <= errors.min() * (1 + 1e-9))) + 1  # of equals, the fewest
        replicates = np.array([[preprocessing.absorb(each.coefficients(count)) for each in deal] for deal in fits])
        final = partial(components, bands, y, weights, count, ignored)
        return _Trial(preprocessing, count, errors, held_out[:, count - 1].mean(axis=0), replicates, final)

    best = min(map(tried, _preprocessings(task)), key=lambda trial: trial.errors[trial.count - 1])
    chosen, count, final = best.preprocessing, best.count, best.final()
    coefficients, intercept = (
        chosen.absorb(final.coefficients(count)),
        final.y_mean - final.x_mean @ final.coefficients(count),
    )

    def graph() -> onnx.ModelProto:
        builder = GraphBuilder.for_spectra(x.shape[1])
        spectra = snv_node(builder, builder.floats()) if chosen.snv else builder.floats()
        return builder.model(scores=builder.affine(spectra, coefficients, intercept))

    given = {name: value for name in ("components", "preprocessing") if (value := getattr(task.options, name))}
    details = {"preprocessing": str(chosen), "components": count}
    details |= {"penalty_on_shifts_of_1_nm": True} if moved is not None else {}
    return Fit(
        scores=lambda new: final.path(chosen(new))[-1],
        graph=graph,
        held_out=best.held_out,
        details=details | ({"given": given} if given else {}),
        arrays={
            "pls/vip": np.pad(final.vip(count), chosen.window // 2),
            "pls/coefficients": coefficients,
            "pls/margins": jackknife_margins(best.replicates),
            "pls/intercept": intercept,
            "pls/errors": best.errors,
        },
    )


def jackknife_margins(replicates: np.ndarray) -> np.ndarray:
    """Half of each 95% interval, from fits that each lack one fold (the second axis) of a deal (the first)."""
    segments = replicates.shape[1]
    return stdtrit(segments - 1, 0.975) * np.sqrt((segments - 1) * replicates.var(axis=1).mean(axis=0))


def _preprocessings(task: Task) -> list[Preprocessing]:
    name, bands = task.options.preprocessing, np.asarray(task.x).shape[1]
    fitting = {key: each for key, each in PREPROCESSINGS.items() if each.window == 1 or 2 * each.window <= bands}
    if name is None:
        return [Preprocessing()] if task.options.components else list(fitting.values())
    if name.lower() not in fitting:
        raise InputError(f"These spectra allow no preprocessing {name!r}. Give `preprocessing=` {', '.join(fitting)}.")
    return [fitting[name.lower()]]


def _whole_windows(task: Task, window: int) -> np.ndarray | bool:
    """False where a window spans a gap in the wavelengths, across which a derivative means nothing."""
    if task.wavelengths_nm is None or window == 1:
        return True
    return np.convolve(breaks(task.wavelengths_nm), np.ones(window - 1), "valid") == 0


def _weights(task: Task) -> np.ndarray:
    """Only a rare class is weighted up. Full balance spends PLS's few components on the smaller class's noise."""
    return (
        np.ones(len(task)) if task.target.is_value else lift(np.bincount(task.y)[task.y] / len(task), task.target.width)
    )

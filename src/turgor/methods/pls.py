"""`plsr` and `plsda`: partial least squares, with its preprocessing and components tuned on held-out plants."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from turgor.core.errors import InputError
from turgor.core.task import Fit, Task
from turgor.methods.preprocessing import Preprocessing, mean_and_sd, shifted_by_1_nm, snv_node
from turgor.model.builder import GraphBuilder
from turgor.model.onnx_messages import ModelProto
from turgor.spectra.recipe import breaks
from turgor.stats.splits import Split, folds

MAX_COMPONENTS = 30
"""The most that tuning tries."""
_MOST_GIVEN_COMPONENTS = 100
# On small data, one round of cross-validation leaves much of the choice to luck.
_REPEATS = 3
_MOST_ROWS_FOR_REPEATS = 1000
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
        by_component = scores.T[:, :, None] * self.y_loadings[:, None]
        return np.cumsum(by_component, axis=0) + self.y_mean

    def coefficients(self, count: int) -> np.ndarray:
        """Bands by the target's columns, with `count` components."""
        return self.rotations[:, :count] @ self.y_loadings[:count]

    def vip(self, count: int) -> np.ndarray:
        """Each band's variable importance in projection; their squares average 1."""
        explained = self.explained[:count]
        return np.sqrt(len(self.x_mean) * self.x_weights[:, :count] ** 2 @ explained / (explained.sum() or 1.0))


def components(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, count: int = MAX_COMPONENTS, nuisance: np.ndarray | None = None
) -> Components:
    """Weighted PLS2 on standardised bands, deflating only x'y (Dayal and MacGregor's kernel algorithm 1).

    `nuisance` holds changes of a row that should not change its prediction. Together they weigh as much as the rows.
    Components that the data doesn't allow are left at zero.
    """
    rows, bands = x.shape
    x_mean, x_sd = mean_and_sd(x, weights)
    y_mean = weights @ y / weights.sum()
    root_weights = np.sqrt(weights)[:, None]
    x = x - x_mean
    x /= x_sd
    x *= root_weights
    covariance = x.T @ ((y - y_mean) * root_weights)
    if nuisance is not None:
        x = np.vstack([x, nuisance / x_sd * np.sqrt(weights.sum() / len(nuisance))])

    negligible = 1e-9 * np.linalg.norm(covariance)
    x_weights, rotations, x_loadings = np.zeros((3, bands, count))
    y_loadings = np.zeros((count, y.shape[1]))
    explained = np.zeros(count)
    for k in range(min(count, rows - 1, bands)):
        if np.linalg.norm(covariance) <= negligible:
            break
        x_weights[:, k] = np.linalg.svd(covariance, full_matrices=False).U[:, 0]
        rotations[:, k] = x_weights[:, k] - rotations @ (x_loadings.T @ x_weights[:, k])
        scores = x @ rotations[:, k]
        sum_of_squares = scores @ scores
        if sum_of_squares < 1e-12:
            break
        x_loadings[:, k] = scores @ x / sum_of_squares
        y_loadings[k] = rotations[:, k] @ covariance / sum_of_squares
        covariance -= sum_of_squares * np.outer(x_loadings[:, k], y_loadings[k])
        explained[k] = sum_of_squares * y_loadings[k] @ y_loadings[k]
    return Components(x_mean, y_mean, rotations / x_sd[:, None], y_loadings, x_weights, explained)


@dataclass(frozen=True, eq=False)
class _Tuned:
    """One preprocessing, cross-validated, with its best number of components."""

    preprocessing: Preprocessing
    x: np.ndarray
    """The preprocessed spectra."""
    nuisance: np.ndarray | None
    count: int
    rmsecv: np.ndarray
    """The cross-validated root mean squared error with 1, 2, ... components."""
    held_out: np.ndarray
    fold_coefficients: np.ndarray
    """By repeat and fold."""

    @property
    def error(self) -> float:
        return self.rmsecv[self.count - 1]


def fit(task: Task) -> Fit:
    """With a given number of components nothing is tuned, and the fit is that of any textbook."""
    most = _most_components(task)
    repeats = _REPEATS if len(task) <= _MOST_ROWS_FOR_REPEATS else 1
    splits = [list(folds(task.y, task.plants, task.options.seed + repeat)) for repeat in range(repeats)]
    candidates = (_cross_validate(task, preprocessing, splits, most) for preprocessing in _preprocessings(task))
    best = min(candidates, key=lambda tuned: tuned.error)

    preprocessing = best.preprocessing
    final = components(best.x, task.columns(), _weights(task), best.count, best.nuisance)
    coefficients = preprocessing.absorb(final.coefficients(best.count))
    intercept = final.y_mean - final.x_mean @ final.coefficients(best.count)

    def graph() -> ModelProto:
        builder = GraphBuilder.for_spectra(len(coefficients))
        spectra = builder.floats()
        if preprocessing.snv:
            spectra = snv_node(builder, spectra)
        return builder.model(scores=builder.affine(spectra, coefficients, intercept))

    return Fit(
        scores=lambda new: final.path(preprocessing(new))[-1],
        graph=graph,
        held_out=best.held_out,
        details=_details(task, best),
        arrays={
            "pls/vip": np.pad(final.vip(best.count), preprocessing.window // 2),
            "pls/coefficients": coefficients,
            "pls/margins": jackknife_margins(best.fold_coefficients),
            "pls/intercept": intercept,
            "pls/errors": best.rmsecv,
        },
    )


def jackknife_margins(fold_coefficients: np.ndarray) -> np.ndarray:
    """Half of each 95% interval, from fits that each lack one fold (the second axis) in one repeat (the first)."""
    degrees_of_freedom = fold_coefficients.shape[1] - 1
    variance = degrees_of_freedom * fold_coefficients.var(axis=1).mean(axis=0)
    return stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variance)


def _cross_validate(task: Task, preprocessing: Preprocessing, splits: list[list[Split]], most: int) -> _Tuned:
    """Try up to `most` components, over the folds of each repeat in `splits`."""
    x, nuisance = _preprocessed(task, preprocessing)
    y, weights = task.columns(), _weights(task)
    held_out = np.empty((len(splits), most, *y.shape))
    fits: list[list[Components]] = []
    for repeat, of_repeat in enumerate(splits):
        fits.append([])
        for train, test in of_repeat:
            fitted = components(x[train], y[train], _weights(task[train]), most, nuisance)
            held_out[repeat][:, test] = fitted.path(x[test])
            fits[repeat].append(fitted)

    squared_errors = (task.errors(held_out) ** 2).mean(axis=(0, 3))
    rmsecv = np.sqrt(squared_errors @ weights / weights.sum())
    fewest_of_the_best = int(np.argmax(rmsecv <= rmsecv.min() * (1 + 1e-9))) + 1
    count = task.options.components or fewest_of_the_best
    coefficients = [[preprocessing.absorb(fitted.coefficients(count)) for fitted in of_repeat] for of_repeat in fits]
    return _Tuned(
        preprocessing=preprocessing,
        x=x,
        nuisance=nuisance,
        count=count,
        rmsecv=rmsecv,
        held_out=held_out[:, count - 1].mean(axis=0),
        fold_coefficients=np.array(coefficients),
    )


def _preprocessed(task: Task, preprocessing: Preprocessing) -> tuple[np.ndarray, np.ndarray | None]:
    """The preprocessed spectra and, for a fit that is tuned, what a shift of 1 nm does to some of them."""
    spectra = np.asarray(task.x)
    usable = _without_gap(task, preprocessing.window)
    x = preprocessing(spectra) * usable
    if task.options.components:
        return x, None
    rows = np.linspace(0, len(task) - 1, _SHIFTED_ROWS).astype(int)
    shifted = shifted_by_1_nm(task, rows)
    if shifted is None:
        return x, None
    return x, (preprocessing(shifted) - preprocessing(spectra[rows])) * usable


def _without_gap(task: Task, window: int) -> np.ndarray:
    """For each filtered band, 1, or 0 if its window spans a gap in the wavelengths: no derivative holds there."""
    if task.wavelengths_nm is None or window == 1:
        return np.ones(np.asarray(task.x).shape[1] - window + 1)
    gaps_in_window = np.convolve(breaks(task.wavelengths_nm), np.ones(window - 1), "valid")
    return np.where(gaps_in_window == 0, 1.0, 0.0)


def _most_components(task: Task) -> int:
    """How many components the error curve goes up to. Raises InputError if the user asked for too many."""
    rows, bands = np.asarray(task.x).shape
    given = task.options.components
    allowed = min(rows - 1, bands, _MOST_GIVEN_COMPONENTS)
    if given is not None and not 1 <= given <= allowed:
        raise InputError(f"This data allows from 1 to {allowed} components. Correct `components={given}`.")
    return max(min(MAX_COMPONENTS, allowed), given or 0)


def _preprocessings(task: Task) -> list[Preprocessing]:
    """Those to try."""
    bands = np.asarray(task.x).shape[1]
    allowed = {name: each for name, each in PREPROCESSINGS.items() if each.window == 1 or 2 * each.window <= bands}
    given = task.options.preprocessing
    if given is None:
        return [Preprocessing()] if task.options.components else list(allowed.values())
    if given.lower() not in allowed:
        raise InputError(f"These spectra allow no preprocessing {given!r}. Give `preprocessing=` {', '.join(allowed)}.")
    return [allowed[given.lower()]]


def _details(task: Task, best: _Tuned) -> dict[str, Any]:
    details: dict[str, Any] = {"preprocessing": str(best.preprocessing), "components": best.count}
    if best.nuisance is not None:
        details["penalty_on_shifts_of_1_nm"] = True
    options = {"components": task.options.components, "preprocessing": task.options.preprocessing}
    given = {name: value for name, value in options.items() if value}
    if given:
        details["given"] = given
    return details


def _weights(task: Task) -> np.ndarray:
    """Only a rare class is weighted up. Full balance spends PLS's few components on the smaller class's noise."""
    if task.target.is_value:
        return np.ones(len(task))
    class_shares = np.bincount(task.y) / len(task)
    half_an_even_share = 0.5 / task.target.width
    return np.maximum(1, half_an_even_share / class_shares[task.y])

"""Kernel ridge regression on landmark rows (Nyström's method): exact for small data, linear in time for large."""

from dataclasses import dataclass

import numpy as np

from turgor.core.task import Task
from turgor.model.builder import GraphBuilder

PENALTIES = 10.0 ** np.arange(-7.5, 0.1, 0.5)


@dataclass(frozen=True, eq=False)
class Kernel:
    """Similarity to each landmark: linear if `gamma` is 0, else Gaussian. Its scale is that of the landmarks."""

    landmarks: np.ndarray
    gamma: float

    @property
    def _size(self) -> float:
        return float(self.landmarks.var(axis=0).sum()) or 1.0

    def __call__(self, x: np.ndarray) -> np.ndarray:
        products = x @ self.landmarks.T
        if not self.gamma:
            return products / self._size
        squares = 2 * products - (x**2).sum(axis=1, keepdims=True) - (self.landmarks**2).sum(axis=1)
        return np.exp(squares * (self.gamma / self._size))

    def node(self, graph: GraphBuilder, x: str, coefficients: np.ndarray) -> str:
        """The kernel of `x`, times `coefficients`."""
        if not self.gamma:
            return graph.op("MatMul", x, self.landmarks.T @ coefficients / self._size)
        squares = graph.affine(x, 2 * self.landmarks.T, -(self.landmarks**2).sum(axis=1))
        squares = graph.op("Sub", squares, graph.op("ReduceSumSquare", x, [1]))
        return graph.op("MatMul", graph.op("Exp", graph.op("Mul", squares, self.gamma / self._size)), coefficients)


@dataclass(frozen=True, eq=False)
class KernelRidge:
    kernel: Kernel
    coefficients: np.ndarray
    intercept: np.ndarray
    held_out: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.kernel(x) @ self.coefficients + self.intercept


def fit_kernel_ridge(
    kernel: Kernel, x: np.ndarray, task: Task, fold_of: np.ndarray, alike: np.ndarray | None = None
) -> KernelRidge:
    """Choose the penalty on held-out folds. One eigendecomposition a fold serves every penalty.

    Each row of `alike` should get the score of that row of `x`: a difference costs as much as an error does.
    """
    strength, axes = np.linalg.eigh(kernel(kernel.landmarks))
    kept = strength > 1e-11 * strength[-1]
    basis = axes[:, kept] / np.sqrt(strength[kept])

    y, weights = task.columns(), task.weights()
    tests = [np.flatnonzero(fold_of == fold) for fold in np.unique(fold_of)]
    features = [kernel(x[test]) @ basis for test in tests]
    # A fold's training moments are the total less its own, so each row is multiplied out only once.
    own = [_moments(part, y[test], weights[test]) for part, test in zip(features, tests, strict=True)]
    width = y.shape[1]
    if alike is not None:
        for test, part, moments in zip(tests, features, own, strict=True):
            change = kernel(alike[test]) @ basis - part
            moments[1 + width :, 1 + width :] += change.T @ change
    total = np.sum(own, axis=0)
    held_out = np.empty((len(PENALTIES), *y.shape))
    for test, part, moments in zip(tests, features, own, strict=True):
        slopes, intercepts = _path(total - moments, width)
        held_out[:, test] = part @ slopes + intercepts[:, None]
    best = task.squared_error(held_out).argmin()
    slopes, intercepts = _path(total, width)
    return KernelRidge(kernel, basis @ slopes[best], intercepts[best], held_out[best].copy())


def _moments(features: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted cross-products of a constant, the targets and the features."""
    columns = np.column_stack([np.ones(len(y)), y, features]) * np.sqrt(weights)[:, None]
    return columns.T @ columns


def _path(moments: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Slopes and intercepts at each penalty."""
    means = moments[0, 1:] / moments[0, 0]
    covariance = moments[1:, 1:] / moments[0, 0] - np.outer(means, means)
    variance, axes = np.linalg.eigh(covariance[width:, width:])
    slopes = axes @ (axes.T @ covariance[width:, :width] / (variance.clip(0) + PENALTIES[:, None])[..., None])
    return slopes, means[:width] - means[width:] @ slopes

"""Kernel ridge regression on landmark rows (Nyström's method): exact for small data, linear in time for large."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, qr, solve_triangular

from turgor.model.builder import GraphBuilder

PENALTIES = 10.0 ** np.arange(-7.0, 1.1, 2 / 3)
_JITTER = 1e-9
_ROWS_AT_ONCE = 4000


@dataclass(frozen=True, eq=False)
class Kernel:
    """Similarity to each landmark: linear if `gamma` is 0, else Gaussian. Its scale is that of the landmarks."""

    landmarks: np.ndarray
    gamma: float

    @cached_property
    def _size(self) -> float:
        return float(self.landmarks.var(axis=0).sum()) or 1.0

    @cached_property
    def basis(self) -> np.ndarray:
        """Maps what the kernel gives to features, on which plain ridge regression is kernel ridge regression."""
        count, width = self.landmarks.shape
        if not self.gamma:
            return (np.eye(width) if count >= width else qr(self.landmarks.T, mode="economic")[0]) / np.sqrt(self._size)
        return solve_triangular(cholesky(self(self.landmarks) + _JITTER * np.eye(count)), np.eye(count))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The linear kernel gives `x` itself."""
        if not self.gamma:
            return x
        squares = x @ self.landmarks.T
        squares -= (x**2).sum(axis=1, keepdims=True) / 2
        squares -= (self.landmarks**2).sum(axis=1) / 2
        squares *= 2 * self.gamma / self._size
        return np.exp(squares, out=squares)

    def node(self, graph: GraphBuilder, x: str, coefficients: np.ndarray) -> str:
        """The kernel of `x`, times `coefficients`."""
        if self.gamma:
            squares = graph.affine(x, 2 * self.landmarks.T, -(self.landmarks**2).sum(axis=1))
            squares = graph.op("Sub", squares, graph.op("ReduceSumSquare", x, [1]))
            x = graph.op("Exp", graph.op("Mul", squares, self.gamma / self._size))
        return graph.op("MatMul", x, coefficients)


@dataclass(frozen=True, eq=False)
class RidgePath:
    """Ridge regressions, one for each of PENALTIES along the first axis."""

    slopes: np.ndarray
    intercepts: np.ndarray
    held_out: np.ndarray
    """Each row's scores from the fit without its fold."""
    freedom: np.ndarray
    """The effective number of slopes."""


def ridge_path(
    features: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    fold_of: np.ndarray,
    changes: tuple[np.ndarray, np.ndarray] | None = None,
) -> RidgePath:
    """One eigendecomposition serves every penalty and every fold.

    `changes` holds changes of a row's features, and what they should do to its scores. Together they weigh as much as
    the rows. They have no labels, so they stay when a fold is left out.
    """
    root, mean = np.sqrt(weights / weights.sum())[:, None], weights @ features / weights.sum()
    # The first column is the intercept's, which has no penalty.
    scores = np.hstack([root, features])
    scores[:, 1:] -= mean
    scores[:, 1:] *= root
    covariance, products = (scores.T @ scores)[1:, 1:], scores.T @ (y * root)
    if changes:
        covariance += changes[0].T @ changes[0] / len(changes[0])
        products[1:] += changes[0].T @ changes[1] / len(changes[0])
    variance, axes = np.linalg.eigh(covariance)
    products[1:] = axes.T @ products[1:]
    for part in np.array_split(scores, len(scores) // _ROWS_AT_ONCE + 1):
        part[:, 1:] = part[:, 1:] @ axes
    shrink = np.column_stack([np.ones(len(PENALTIES)), 1 / (variance.clip(0) + PENALTIES[:, None])])
    amounts = shrink[..., None] * products
    errors = y * root - np.tensordot(amounts, scores, (1, 1)).mT
    for rows in np.split(np.argsort(fold_of, kind="stable"), np.cumsum(np.bincount(fold_of))[:-1]):
        errors[:, rows] = _left_out(scores[rows], shrink, errors[:, rows])
    slopes, freedom = axes @ amounts[:, 1:], shrink @ np.einsum("ij,ij->j", scores, scores) - 1
    return RidgePath(slopes, amounts[:, 0] - mean @ slopes, y - errors / root, freedom)


def _left_out(scores: np.ndarray, shrink: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Without these rows in the fit, their errors e become (I - H)⁻¹ e, where H is their block of the hat matrix."""
    rows, width = scores.shape
    if rows <= width:
        return np.linalg.solve(np.eye(rows) - (scores * shrink[:, None]) @ scores.T, errors)
    # Woodbury's identity keeps the system as small as the features are few.
    return errors + scores @ np.linalg.solve(np.eye(width) / shrink[:, None] - scores.T @ scores, scores.T @ errors)

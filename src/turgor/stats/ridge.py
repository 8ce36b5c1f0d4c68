"""Ridge regression for many penalties at once. scikit-learn's takes a second to import, and refits for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

_ROWS_AT_ONCE = 4000


def ridge_slopes(x: np.ndarray, y: np.ndarray, penalties: Sequence[float]) -> np.ndarray:
    """The slopes that minimise `|y - x @ slopes|² + penalty * |slopes|²`, stacked by penalty, in the dtype of `x`.

    There is no intercept, so centre `x` and `y` first. To penalise one column of `x` more, scale it down.
    """
    # The system is as large as the rows or the features, whichever are fewer.
    dual = len(x) < x.shape[1]
    if dual:
        gram, right_side = x @ x.T, y
    else:
        gram, right_side = x.T @ x, x.T @ y
    identity = np.eye(len(gram))
    solutions = [cho_solve(cho_factor(gram + penalty * identity), right_side) for penalty in penalties]
    if dual:
        return np.array([x.T @ solution.astype(x.dtype) for solution in solutions])
    return np.array(solutions, dtype=x.dtype)


@dataclass(frozen=True, eq=False)
class RidgePath:
    """Cross-validated ridge regressions. The first axis of each array is the penalty."""

    slopes: np.ndarray
    """Penalties by features by responses."""
    intercepts: np.ndarray
    held_out: np.ndarray
    """Each row's predictions from the fit without its fold: penalties by rows by responses."""
    degrees_of_freedom: np.ndarray
    """The effective number of slopes."""

    def predict(self, x: np.ndarray, penalty_index: int) -> np.ndarray:
        return x @ self.slopes[penalty_index] + self.intercepts[penalty_index]


def ridge_path(
    x: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    fold_of: np.ndarray | None = None,
    perturbations: tuple[np.ndarray, np.ndarray] | None = None,
) -> RidgePath:
    """Weighted ridge regressions with an intercept. One eigendecomposition serves every penalty and every fold.

    Args:
        x: Rows by features.
        y: Rows by responses.
        weights: One for each row.
        penalties: On the squared slopes, against the weighted *mean* squared error. scikit-learn's `alpha` is
            `penalty * weights.sum()`.
        fold_of: Each row's fold, numbered from 0. By default each row is left out in turn.
        perturbations: Changes of a row's features, and the changes of its predictions that should follow. Together
            they weigh as much as the rows. They need no labels, so they stay when a fold is left out.
    """
    root_weights = np.sqrt(weights / weights.sum())[:, None]
    x_mean = weights @ x / weights.sum()
    weighted_y = y * root_weights
    # The first column is the intercept's, which has no penalty.
    design = np.hstack([root_weights, x])
    design[:, 1:] -= x_mean
    design[:, 1:] *= root_weights

    covariance = (design.T @ design)[1:, 1:]
    cross_products = design.T @ weighted_y
    if perturbations:
        x_changes, y_changes = perturbations
        covariance += x_changes.T @ x_changes / len(x_changes)
        cross_products[1:] += x_changes.T @ y_changes / len(x_changes)

    # Along the principal axes each slope is shrunk by itself. The design is rotated in place, to save memory.
    variances, axes = np.linalg.eigh(covariance)
    cross_products[1:] = axes.T @ cross_products[1:]
    for part in np.array_split(design, len(design) // _ROWS_AT_ONCE + 1):
        part[:, 1:] = part[:, 1:] @ axes
    shrinkage = np.column_stack([np.ones(len(penalties)), 1 / (variances.clip(0) + penalties[:, None])])
    coefficients = shrinkage[..., None] * cross_products

    residuals = weighted_y - np.tensordot(coefficients, design, (1, 1)).mT
    if fold_of is None:
        leverages = shrinkage @ design.T**2
        residuals /= (1 - leverages)[..., None]
    else:
        for fold in np.unique(fold_of):
            rows = np.flatnonzero(fold_of == fold)
            residuals[:, rows] = _held_out_residuals(design[rows], shrinkage, residuals[:, rows])

    slopes = axes @ coefficients[:, 1:]
    return RidgePath(
        slopes=slopes,
        intercepts=coefficients[:, 0] - x_mean @ slopes,
        held_out=y - residuals / root_weights,
        degrees_of_freedom=shrinkage @ np.einsum("ij,ij->j", design, design) - 1,
    )


def _held_out_residuals(design: np.ndarray, shrinkage: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Without these rows in the fit, their residuals e become (I - H)⁻¹ e, where H is their block of the hat matrix."""
    rows, columns = design.shape
    if rows <= columns:
        hat = (design * shrinkage[:, None]) @ design.T
        return np.linalg.solve(np.eye(rows) - hat, residuals)
    # Woodbury's identity gives the same from a system that is only as large as the columns.
    system = np.eye(columns) / shrinkage[:, None] - design.T @ design
    return residuals + design @ np.linalg.solve(system, design.T @ residuals)

"""Shares for many rival fits, from their scores on held-out plants.

Few rows can't tell the best fit from the lucky one. So rivals are averaged, never picked, and the fewer the rows, the
more the shares keep to what is simple and even.
"""

import numpy as np
from scipy.optimize import nnls

from turgor.core.task import Task

_FOLDS = 10
_EVENNESS = 0.3
# Each is a number of rows, and its pull fades with the square of the rows that there are: towards even shares among
# the members, towards a start that is left as it is, and towards the start that leaves least to learn.
_EVEN_ROWS, _TRUSTING_ROWS, _FRUGAL_ROWS = 100, 20, 7
# Beyond so many plants, averaging neighbouring fits still does better than the best of them.
_MOST_PLANTS = 66
_NEGLIGIBLE = 0.02


def blend(
    rivals: np.ndarray, freedom: np.ndarray, start_odds: np.ndarray, task: Task, fold_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rivals' shares, and each row's held-out scores by shares that its own fold had no say in.

    `rivals` has held-out scores by start, member and penalty, and `freedom` the effective number of slopes by the last
    two. The first start is from nothing. Another counts only if it beats that before the members add anything.
    """
    losses = np.array([(task.errors(each) ** 2).sum(axis=-1) for each in rivals])
    plants, per_row = min(len(np.unique(task.plants)), _MOST_PLANTS), 1 / len(task)
    started = np.arange(len(rivals))[:, None, None] > 0
    penalty_odds = np.exp(-freedom * started * (_TRUSTING_ROWS * per_row) ** 2)
    evenness = _EVENNESS + (_EVEN_ROWS * per_row) ** 2

    def shares(weights: np.ndarray) -> np.ndarray:
        totals = losses @ weights
        of_penalties = _by_likelihood(totals, plants, penalty_odds)
        errors = task.errors(np.einsum("smp,smprc->smrc", of_penalties, rivals)) * np.sqrt(weights)[:, None]
        of_members = np.array([_least_error(each.reshape(len(each), -1), evenness) for each in errors])
        within = of_members[..., None] * of_penalties
        odds = start_odds * np.exp(-(within * freedom).sum(axis=(1, 2)) * (_FRUGAL_ROWS * per_row) ** 2)
        odds[totals[:, 0, -1] > totals[0, 0, -1]] = 0
        left = (np.einsum("sm,smrc->src", of_members, errors) ** 2).sum(axis=(1, 2))
        return _by_likelihood(left, plants, odds)[:, None, None] * within

    held_out, fold_of, weights = np.empty(rivals.shape[-2:]), fold_of % _FOLDS, task.weights()
    for test in np.unique(fold_of)[:, None] == fold_of:
        held_out[test] = np.tensordot(shares(weights * ~test), rivals[..., test, :], 3)
    return shares(weights), held_out


def _by_likelihood(squared_errors: np.ndarray, plants: int, prior: np.ndarray) -> np.ndarray:
    """Shares along the last axis, as if each plant's error were normal."""
    logs = np.log(prior + 1e-300) - plants / 2 * np.log(squared_errors + 1e-300)
    odds = np.exp(logs - logs.max(axis=-1, keepdims=True)) * (prior > 0)
    odds[odds < _NEGLIGIBLE * odds.max(axis=-1, keepdims=True)] = 0
    return odds / odds.sum(axis=-1, keepdims=True)


def _least_error(errors: np.ndarray, evenness: float) -> np.ndarray:
    """Shares that are not negative, sum to 1 and leave the least error."""
    products = errors @ errors.T
    products = products / (products.diagonal().min() + 1e-12 * products.max() or 1.0) + evenness * np.eye(len(errors))
    # Scaled to sum to 1, this solution minimises the quadratic form over all such shares.
    system = np.vstack([np.linalg.cholesky(products).T, np.ones(len(errors))])
    shares = nnls(system, np.eye(len(system))[-1])[0]
    return shares / shares.sum()

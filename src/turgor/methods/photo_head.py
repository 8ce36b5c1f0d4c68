"""The head on frozen features: one ridge regression for each view of the photo, averaged.

Separate fits carry over to new plants better than one joint fit, and their cost is linear in the number of photos.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from turgor.core.task import Task
from turgor.stats.splits import FOLDS, folds

PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
"""For a view whose variances sum to about 1."""
_FEW_PLANTS = 12


@dataclass(frozen=True, eq=False)
class Head:
    centre: np.ndarray
    weights: np.ndarray
    offset: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        return (features - self.centre) @ self.weights + self.offset


def tune(task: Task, views: Sequence[int]) -> tuple[Head, np.ndarray, float]:
    """The head, its scores on held-out plants, and the penalty that those scores chose."""
    assert isinstance(task.x, np.ndarray)
    # With few plants, a fit that lacks a fifth of them is too unlike the final one to calibrate it.
    count = _FEW_PLANTS if len(np.unique(task.plants)) <= _FEW_PLANTS else FOLDS
    held_out = np.full((len(PENALTIES), len(task), task.target.width), np.nan)
    for train, test in folds(task.y, task.plants, task.options.seed, count):
        if len(train):
            held_out[:, test] = [head.scores(task.x[test]) for head in ridges(task[train], views, PENALTIES)]
    best = int(np.argmin(_losses(task, held_out)))
    return ridges(task, views, [PENALTIES[best]])[0], held_out[best], PENALTIES[best]


def ridges(task: Task, views: Sequence[int], penalties: Sequence[float]) -> list[Head]:
    """A head for each penalty. `views` are the widths of the features' parts."""
    assert isinstance(task.x, np.ndarray)
    weights, goals = task.weights().astype(np.float32), task.columns().astype(np.float32)
    centre, offset = weights @ task.x / len(task), weights @ goals / len(task)
    root, edges = np.sqrt(weights)[:, None], np.cumsum(views)[:-1]
    slopes = []
    for view, middle in zip(np.split(task.x, edges, axis=1), np.split(centre, edges), strict=True):
        scale = _scale(view)
        solutions = _solve((view - middle) * scale * root, (goals - offset) * root, penalties)
        slopes.append(solutions * scale[:, None] / len(views))
    return [Head(centre, joined, offset) for joined in np.concatenate(slopes, axis=1)]


def _losses(task: Task, held_out: np.ndarray) -> np.ndarray:
    """Class scores are judged by correlation: calibration will scale and shift them, so shrinking earns nothing."""
    if task.target.is_value:
        return task.squared_error(held_out)
    sets = np.array([task.columns(), *held_out])
    if task.target.kind == "ordered":
        sets = sets @ np.arange(task.target.width)[:, None]
    truth, *scores = (sets - sets.mean(axis=1, keepdims=True)).reshape(len(sets), -1)
    return np.array([-truth @ found / (np.linalg.norm(found) + 1e-9) for found in scores])


def _scale(view: np.ndarray) -> np.ndarray:
    """Factors that give the features like variances, without blowing up one that hardly varies."""
    spread = view.std(axis=0)
    return 1 / ((spread + 0.1 * spread.mean() + 1e-6) * len(spread) ** 0.5)


def _solve(x: np.ndarray, y: np.ndarray, penalties: Sequence[float]) -> np.ndarray:
    """Ridge slopes for each penalty, solved in the rows or in the features, whichever are fewer."""
    by_rows = len(x) < x.shape[1]
    gram, right = (x @ x.T, y) if by_rows else (x.T @ x, x.T @ y)
    solutions = [cho_solve(cho_factor(gram + penalty * np.eye(len(gram))), right) for penalty in penalties]
    slopes = np.array(solutions, dtype=np.float32)
    return x.T @ slopes if by_rows else slopes

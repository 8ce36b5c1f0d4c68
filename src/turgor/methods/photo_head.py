"""The head on frozen features: one ridge regression for each view of the photo, averaged.

Separate fits carry over to new plants better than one joint fit, and their cost is linear in the number of photos.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from turgor.core.calibration import softmax
from turgor.core.task import Task
from turgor.stats.splits import FOLDS, folds

PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
"""For a view whose variances sum to about 1."""
START_SHARES = (0.0, 0.15, 0.45, 0.6, 0.75)
"""Of the head, for a score that needs no labels. Past ten rows they fall, as the ridges come to know more than it."""
_FEW_PLANTS = 12
_RANK_WEIGHT, _RANK_REACH = 0.1, 1.5
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Head:
    centre: np.ndarray
    weights: np.ndarray
    offset: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        return (features - self.centre) @ self.weights + self.offset


def tune(
    task: Task, views: Sequence[int], start: np.ndarray | None = None
) -> tuple[Head, np.ndarray, dict[str, float]]:
    """The head, its scores on held-out plants, and the settings that those scores chose.

    `start` turns features into a score that was learnt elsewhere. Its share is as large as held-out plants support.
    """
    assert isinstance(task.x, np.ndarray)
    shares = np.multiply(START_SHARES, min(1, 10 / len(task)) ** 0.5)[: 1 if start is None else None]
    heads = _candidates(task, views, start, shares)
    centre, offset = heads[0].centre, heads[0].offset
    # With few plants, a fit that lacks a fifth of them is too unlike the final one to calibrate it.
    count = _FEW_PLANTS if len(np.unique(task.plants)) <= _FEW_PLANTS else FOLDS
    held_out = np.full((len(heads), len(task), task.target.width), np.nan)
    for train, test in folds(task.y, task.plants, task.options.seed, count):
        if len(train):
            parts = _candidates(task[train], views, start, shares)
            # Every class has the same offset. A fit that lacks one would speak against the very class held out.
            held_out[:, test] = [
                part.scores(task.x[test]) + (0 if task.target.is_value else offset - part.offset) for part in parts
            ]

    # Each counts by its likelihood, with a row worth half an independent one. Many labels single one out, and a few,
    # which would choose by luck, blend them.
    belief = softmax(-len(task) / 4 * np.log(_unexplained(task, np.nan_to_num(held_out)) + _TINY)[None])[0]
    weights = np.tensordot(belief, [head.weights for head in heads], 1)
    held_out = np.tensordot(belief, held_out, 1)
    mix, shift = _towards_rank(task, held_out)
    by_setting = belief.reshape(len(shares), -1, len(PENALTIES)).sum(axis=1)
    chosen = {"penalty": PENALTIES[by_setting.sum(axis=0).argmax()]}
    if start is not None:
        chosen["wilt_share"] = round(float(by_setting.sum(axis=1) @ shares), 2)
    head = Head(centre, (weights @ mix).astype(np.float32), (offset @ mix + shift).astype(np.float32))
    return head, held_out @ mix + shift, chosen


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


def _candidates(task: Task, views: Sequence[int], start: np.ndarray | None, shares: np.ndarray) -> list[Head]:
    """The ridges blended with a straight line in the start's score: by share, with the last view or not, by penalty."""
    heads = ridges(task, views, PENALTIES)
    if start is None:
        return heads
    centre, offset = heads[0].centre, heads[0].offset
    # The last view, which the start reads, is what the photo shows. That tells much of varied plants, little of a crop.
    others = np.repeat([len(views) / (len(views) - 1), 0], [sum(views[:-1]), views[-1]])[:, None].astype(np.float32)
    heads += [Head(centre, head.weights * others, offset) for head in heads]
    score, weights = (task.x - centre) @ start, task.weights()
    slopes = (weights * score) @ (task.columns() - offset) / (weights @ score**2 + _TINY)
    line = np.outer(start, slopes).astype(np.float32)
    return [
        Head(centre, (1 - share) * head.weights + share * line, offset) for share in shares.tolist() for head in heads
    ]


def _unexplained(task: Task, held_out: np.ndarray) -> np.ndarray:
    """Class scores are judged by correlation: calibration will scale and shift them, so shrinking earns nothing."""
    if task.target.is_value:
        return task.squared_error(held_out) / (len(task) * task.y.var() + _TINY)
    sets = np.array([task.columns(), *held_out])
    if task.target.kind == "ordered":
        sets = sets @ np.arange(task.target.width)[:, None]
    sets = (sets - sets.mean(axis=1, keepdims=True)).reshape(len(sets), -1)
    sets /= np.linalg.norm(sets, axis=1, keepdims=True) + _TINY
    return 1 - (sets[1:] @ sets[0]).clip(0) ** 2


def _towards_rank(task: Task, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A matrix and a shift that take from each ordered class's score its squared distance from the estimated rank.

    A few labels can place a photo on the scale, but can't tell each class from all others. Ridges shrink that
    estimate, so it is stretched until it varies as the labels do, and by half again, as the end classes have no bound.
    """
    width = task.target.width
    if task.target.kind != "ordered" or width < 3:
        return np.eye(width), np.zeros(width)
    ranks = np.arange(width) - (width - 1) / 2
    estimates, weights = np.nan_to_num(held_out) @ ranks, task.weights()
    stretch = np.sqrt(np.cov(task.y, aweights=weights, ddof=0) / (np.cov(estimates, aweights=weights, ddof=0) + 1e-4))
    return np.eye(width) + _RANK_WEIGHT * 2 * _RANK_REACH * stretch * np.outer(ranks, ranks), -_RANK_WEIGHT * ranks**2


def _scale(view: np.ndarray) -> np.ndarray:
    """Factors that give the features like variances, without blowing up one that hardly varies."""
    # A few rows tell little of a feature's own spread, so it is drawn towards that of the others.
    spread, pull = view.std(axis=0), 0.1 + 20 / len(view)
    return (1 + pull) / ((spread + pull * spread.mean() + 1e-6) * len(spread) ** 0.5)


def _solve(x: np.ndarray, y: np.ndarray, penalties: Sequence[float]) -> np.ndarray:
    """Ridge slopes for each penalty, solved in the rows or in the features, whichever are fewer."""
    by_rows = len(x) < x.shape[1]
    gram, right = (x @ x.T, y) if by_rows else (x.T @ x, x.T @ y)
    solutions = [cho_solve(cho_factor(gram + penalty * np.eye(len(gram))), right) for penalty in penalties]
    slopes = np.array(solutions, dtype=np.float32)
    return x.T @ slopes if by_rows else slopes

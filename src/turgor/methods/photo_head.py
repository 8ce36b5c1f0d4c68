"""The linear head on frozen features: one ridge regression for each block of features, averaged.

Separate fits carry over to new plants better than one joint fit, and their cost is linear in the number of photos.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from turgor.core.calibration import softmax
from turgor.core.task import Task
from turgor.stats.ridge import ridge_slopes
from turgor.stats.splits import FOLDS, folds

PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
"""For a block whose variances sum to about 1."""
ZERO_SHOT_SHARES = (0.0, 0.15, 0.45, 0.6, 0.75)
"""Of the head, for a score that needs no labels. Past ten rows they fall, as the ridges come to know more than it."""
_FEW_PLANTS = 12
_RANK_WEIGHT = 0.1
# The estimated rank varies half as much again as the labels do, since the end classes have no bound.
_RANK_STRETCH = 1.5
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Head:
    centre: np.ndarray
    weights: np.ndarray
    offset: np.ndarray

    def scores(self, features: np.ndarray) -> np.ndarray:
        return (features - self.centre) @ self.weights + self.offset


def tune(
    task: Task, widths: Sequence[int], zero_shot: np.ndarray | None = None
) -> tuple[Head, np.ndarray, dict[str, float]]:
    """The head, its scores on held-out plants, and the settings that those scores favour.

    Args:
        task: Its `x` holds the features.
        widths: The number of features in each block, from those that describe texture to those that tell what is shown.
        zero_shot: Weights that turn features into a score that was learnt elsewhere. That score gets as large a share
            as held-out plants support.
    """
    shares = np.multiply(ZERO_SHOT_SHARES, min(1, 10 / len(task)) ** 0.5)
    heads = _candidates(task, widths, zero_shot, shares)
    centre, offset = heads[0].centre, heads[0].offset

    held_out = np.full((len(heads), len(task), task.target.width), np.nan)
    # With few plants, a fit that lacks a fifth of them is too unlike the final one to calibrate it.
    fold_count = _FEW_PLANTS if len(np.unique(task.plants)) <= _FEW_PLANTS else FOLDS
    for train, test in folds(task.y, task.plants, task.options.seed, fold_count):
        if not len(train):
            continue
        for index, head in enumerate(_candidates(task[train], widths, zero_shot, shares)):
            scores = head.scores(np.asarray(task.x)[test])
            if not task.target.is_value:
                # Every class has the same offset. A fit that lacks one would speak against the very class held out.
                scores = scores + (offset - head.offset)
            held_out[index, test] = scores

    # Each candidate counts by its likelihood, with a row worth half an independent one. Many labels single one out,
    # and a few, which would choose by luck, average them.
    log_likelihoods = -len(task) / 4 * np.log(_unexplained_share(task, np.nan_to_num(held_out)) + _TINY)
    posterior = softmax(log_likelihoods[None])[0]
    weights = np.tensordot(posterior, [head.weights for head in heads], 1)
    held_out = np.tensordot(posterior, held_out, 1)

    mix, shift = _towards_rank(task, held_out)
    head = Head(centre, (weights @ mix).astype(np.float32), (offset @ mix + shift).astype(np.float32))
    chosen = {"penalty": PENALTIES[posterior.reshape(-1, len(PENALTIES)).sum(axis=0).argmax()]}
    if zero_shot is not None:
        chosen["wilt_share"] = round(float(posterior.reshape(len(shares), -1).sum(axis=1) @ shares), 2)
    return head, held_out @ mix + shift, chosen


def ridges(task: Task, widths: Sequence[int], penalties: Sequence[float]) -> list[Head]:
    """A head for each penalty: the mean of a ridge regression on each block of features."""
    features = np.asarray(task.x)
    weights = task.weights().astype(np.float32)
    responses = task.columns().astype(np.float32)
    centre = weights @ features / len(task)
    offset = weights @ responses / len(task)
    root_weights = np.sqrt(weights)[:, None]

    edges = np.cumsum(widths)[:-1]
    slopes = []
    for block, block_centre in zip(np.split(features, edges, axis=1), np.split(centre, edges), strict=True):
        scales = _feature_scales(block)
        x = (block - block_centre) * scales * root_weights
        y = (responses - offset) * root_weights
        slopes.append(ridge_slopes(x, y, penalties) * scales[:, None] / len(widths))
    return [Head(centre, of_penalty, offset) for of_penalty in np.concatenate(slopes, axis=1)]


def _candidates(task: Task, widths: Sequence[int], zero_shot: np.ndarray | None, shares: np.ndarray) -> list[Head]:
    """A head for each penalty or, given a zero-shot score, its blends with a straight line in that score.

    The blends are in order of the line's share, then by the blocks that they use, then by penalty.
    """
    heads = ridges(task, widths, PENALTIES)
    if zero_shot is None:
        return heads
    centre, offset = heads[0].centre, heads[0].offset

    # Texture tells most within one crop, and what the photo shows tells most among varied plants.
    middle = len(widths) // 2
    halves = (slice(0, middle + 1), slice(middle, None))
    heads += [_with_blocks(head, widths, half) for half in halves for head in heads]

    score, weights = (task.x - centre) @ zero_shot, task.weights()
    slopes = (weights * score) @ (task.columns() - offset) / (weights @ score**2 + _TINY)
    line = np.outer(zero_shot, slopes).astype(np.float32)
    blends = []
    for share in shares.tolist():
        blends += [Head(centre, (1 - share) * head.weights + share * line, offset) for head in heads]
    return blends


def _with_blocks(head: Head, widths: Sequence[int], blocks: slice) -> Head:
    """The mean of only these blocks' ridge regressions."""
    factors = np.zeros(len(widths), dtype=np.float32)
    factors[blocks] = len(widths) / len(widths[blocks])
    return Head(head.centre, head.weights * np.repeat(factors, widths)[:, None], head.offset)


def _unexplained_share(task: Task, held_out: np.ndarray) -> np.ndarray:
    """1 - R² for each candidate's held-out scores."""
    if task.target.is_value:
        return task.squared_error(held_out) / (len(task) * task.y.var() + _TINY)
    # Class scores are judged by correlation: calibration will scale and shift them, so shrinking earns nothing.
    vectors = np.array([task.columns(), *held_out])
    if task.target.kind == "ordered":
        vectors = vectors @ np.arange(task.target.width)[:, None]
    vectors = (vectors - vectors.mean(axis=1, keepdims=True)).reshape(len(vectors), -1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + _TINY
    correlations = vectors[1:] @ vectors[0]
    return 1 - correlations.clip(0) ** 2


def _towards_rank(task: Task, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A matrix and a shift that take from each ordered class's score its squared distance from the estimated rank.

    A few labels can place a photo on the scale, but can't tell each class from all others.
    """
    classes = task.target.width
    if task.target.kind != "ordered" or classes < 3:
        return np.eye(classes), np.zeros(classes)
    ranks = np.arange(classes) - (classes - 1) / 2
    estimates = np.nan_to_num(held_out) @ ranks
    # Ridges shrink the estimate, so it is stretched back.
    label_variance = np.cov(task.y, aweights=task.weights(), ddof=0)
    estimate_variance = np.cov(estimates, aweights=task.weights(), ddof=0)
    stretch = _RANK_STRETCH * np.sqrt(label_variance / (estimate_variance + 1e-4))
    # -(rank - estimate)² is 2 * rank * estimate - rank², and a term that is the same for all classes.
    mix = np.eye(classes) + _RANK_WEIGHT * 2 * stretch * np.outer(ranks, ranks)
    return mix, -_RANK_WEIGHT * ranks**2


def _feature_scales(block: np.ndarray) -> np.ndarray:
    """Factors that give the features like variances, without blowing up one that hardly varies."""
    sds = block.std(axis=0)
    # A few rows tell little of a feature's own spread, so it is shrunk towards that of the others.
    shrinkage = 0.1 + 20 / len(block)
    return (1 + shrinkage) / ((sds + shrinkage * sds.mean() + 1e-6) * len(sds) ** 0.5)

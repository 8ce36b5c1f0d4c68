"""One quick, fixed model, for comparisons that would take the real one too many fits.

Its scores are compared only with each other: the real model is usually better.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from turgor.audit.circumstances import Circumstance, circumstances
from turgor.audit.inputs import Inputs
from turgor.core.target import Target
from turgor.core.task import Options, Rows, Task
from turgor.core.vectors import binned
from turgor.design.columns import group_noun
from turgor.design.study import Study
from turgor.stats.evaluation import METRIC_NAMES, Evaluation, Scored
from turgor.stats.metrics import headline
from turgor.stats.splits import Split, folds
from turgor.stats.summary import MIN_PLANTS

MAX_ROWS = 2000
FEATURES = 128
_ROWS_A_PLANT = 25
_PENALTIES = np.logspace(-3, 4, 8)


@dataclass(frozen=True, eq=False)
class Probe:
    """Ridge regression, with its penalty chosen inside each training set."""

    rows: np.ndarray
    """The task's rows among the study's."""
    task: Task

    @cached_property
    def splits(self) -> list[Split]:
        return list(folds(self.task.y, self.task.plants, self.task.options.seed))

    @cached_property
    def by_plant(self) -> np.ndarray:
        return self.held_out(self.splits)

    def held_out(self, splits: Iterable[Split]) -> np.ndarray:
        """Each row's scores from the split that tests it; NaN where none does."""
        scores = np.full(responses(self.task).shape, np.nan)
        for train, test in splits:
            if len(train) > 1 and len(test):
                known = self.task[train]
                scores[test] = ridge(
                    np.asarray(known.x), responses(known), known.weights(), np.asarray(self.task.x[test])
                )
        return scores

    def score_by(self, groups: np.ndarray) -> float:
        """The headline figure where these groups are held out in place of the plants."""
        return self.score(self.held_out(folds(self.task.y, groups, self.task.options.seed)))

    def score(self, scores: np.ndarray) -> float:
        """The headline figure, over the rows that have scores."""
        rows, target = np.isfinite(scores[:, 0]), self.task.target
        return headline(self.task.y[rows], decide(scores[rows], target), target) if rows.any() else 0.0


def ridge(x: np.ndarray, y: np.ndarray, weights: np.ndarray, new: np.ndarray) -> np.ndarray:
    """As scikit-learn's RidgeCV on standardised columns, whose import alone takes longer than the whole audit."""
    shares, root, spread = weights / weights.sum(), np.sqrt(weights)[:, None], _spread(x)
    x_mean, y_mean = shares @ x, shares @ y
    x, y = (x - x_mean) / spread * root, (y - y_mean) * root
    sizes, axes = np.linalg.eigh(x.T @ x)
    scores, shrinkage = x @ axes, 1 / (sizes + _PENALTIES[:, None])
    slopes = shrinkage[:, :, None] * (scores.T @ y)
    left_out = (y - scores @ slopes) / (1 - shares - shrinkage @ scores.T**2)[:, :, None]
    return (new - x_mean) / spread @ (axes @ slopes[(left_out**2).sum(axis=(1, 2)).argmin()]) + y_mean


def standardised(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(axis=0)) / _spread(x)


def _spread(x: np.ndarray) -> np.ndarray:
    spread = x.std(axis=0)
    return np.where(spread > 1e-12 * np.abs(x[0]), spread, 1.0)


def is_ranked(target: Target) -> bool:
    """Whether the target is best learnt as one number."""
    return target.is_value or (target.kind == "ordered" and target.width > 2)


def responses(task: Task) -> np.ndarray:
    return task.y[:, None].astype(float) if is_ranked(task.target) else task.columns()


def decide(scores: np.ndarray, target: Target) -> np.ndarray:
    if not is_ranked(target):
        return scores.argmax(axis=1)
    return scores[:, 0] if target.is_value else scores[:, 0].round().clip(0, target.width - 1).astype(int)


def bounded(plants: np.ndarray, seed: int, most: int = MAX_ROWS) -> np.ndarray:
    """At most `most` rows. Plants keep several rows each, or no split could show a leak between them."""
    if len(plants) <= most:
        return np.arange(len(plants))
    rng = np.random.default_rng(seed)
    _, plant_of, sizes = np.unique(plants, return_inverse=True, return_counts=True)
    order = np.lexsort((rng.random(len(plants)), rng.permutation(len(sizes))[plant_of]))
    starts = np.flatnonzero(np.diff(plant_of[order], prepend=-1))
    turn = np.arange(len(order)) - np.repeat(starts, sizes[plant_of[order[starts]]])
    return np.sort(order[turn < max(_ROWS_A_PLANT, most // len(sizes))][:most])


@dataclass(frozen=True, eq=False)
class AuditedStudy:
    """A labelled study with all that the checks ask of it, each worked out once."""

    study: Study
    x: Rows | None = None
    """The inputs as the method takes them, if there is one."""
    seed: int = 0
    scored: Scored | None = None
    validation: Evaluation | None = None

    @property
    def metric(self) -> str:
        return METRIC_NAMES[self.study.target.headline]

    @property
    def noun(self) -> str:
        """What is held out."""
        return group_noun(self.study.group)

    @property
    def can_probe(self) -> bool:
        return self.study.plant_count >= MIN_PLANTS

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.study.samples, self.study.copies, self.study.y)

    @cached_property
    def probe(self) -> Probe:
        named = np.flatnonzero(self.study.named)
        return self.probe_on(named[bounded(self.study.plants[named], self.seed)])

    def probe_on(self, rows: np.ndarray) -> Probe:
        study = self.study
        x = self.x if isinstance(self.x, np.ndarray) else self.inputs.appearance
        task = Task(binned(x[rows], FEATURES), study.y[rows], study.plants[rows], study.target, Options(seed=self.seed))
        return Probe(rows, task)

    @cached_property
    def circumstances(self) -> list[Circumstance]:
        return circumstances(self.study)

    @cached_property
    def days(self) -> Circumstance | None:
        """The finest column that puts the rows in order of time."""
        dated = [each for each in self.circumstances if each.role == "day" and each.ordered]
        return max(dated, key=lambda each: len(np.unique(each.values)), default=None)

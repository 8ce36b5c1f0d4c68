"""One quick, fixed model, for comparisons that would take the real one too many fits.

Its scores are compared only with each other: the real model is usually better.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from turgor.audit.circumstances import Circumstance, circumstances
from turgor.audit.inputs import Inputs
from turgor.core.evaluation import METRIC_NAMES, Evaluation, Scored
from turgor.core.samples import Photos
from turgor.core.study import Study
from turgor.core.target import Target
from turgor.core.task import Options, Rows, Task
from turgor.core.vectors import binned
from turgor.stats.evaluation import MIN_PLANTS
from turgor.stats.metrics import headline
from turgor.stats.splits import Split, folds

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
                known, scale = self.task[train], StandardScaler()
                ridge = RidgeCV(_PENALTIES).fit(scale.fit_transform(known.x), responses(known), known.weights())
                scores[test] = ridge.predict(scale.transform(self.task.x[test])).reshape(len(test), -1)
        return scores

    def score(self, scores: np.ndarray) -> float:
        """The headline figure, over the rows that have scores."""
        rows, target = np.isfinite(scores[:, 0]), self.task.target
        return headline(self.task.y[rows], decide(scores[rows], target), target) if rows.any() else 0.0


def is_ranked(target: Target) -> bool:
    """Whether the target is best learnt as one number."""
    return target.is_value or (target.kind == "ordered" and target.width > 2)


def responses(task: Task) -> np.ndarray:
    return task.y[:, None].astype(float) if is_ranked(task.target) else task.columns()


def decide(scores: np.ndarray, target: Target) -> np.ndarray:
    if not is_ranked(target):
        return scores.argmax(axis=1)
    return scores[:, 0] if target.is_value else scores[:, 0].round().clip(0, target.width - 1).astype(int)


def bounded(plants: np.ndarray, seed: int) -> np.ndarray:
    """At most MAX_ROWS rows. Plants keep several rows each, or no split could show a leak between them."""
    if len(plants) <= MAX_ROWS:
        return np.arange(len(plants))
    rng = np.random.default_rng(seed)
    _, plant_of, sizes = np.unique(plants, return_inverse=True, return_counts=True)
    order = np.lexsort((rng.random(len(plants)), rng.permutation(len(sizes))[plant_of]))
    starts = np.flatnonzero(np.diff(plant_of[order], prepend=-1))
    turn = np.arange(len(order)) - np.repeat(starts, sizes[plant_of[order[starts]]])
    return np.sort(order[turn < max(_ROWS_A_PLANT, MAX_ROWS // len(sizes))][:MAX_ROWS])


@dataclass(frozen=True, eq=False)
class AuditedStudy:
    study: Study
    inputs: Inputs
    """Of the study's own rows."""
    x: Rows
    seed: int = 0
    refit: bool = True
    scored: Scored | None = None
    validation: Evaluation | None = None

    @property
    def metric(self) -> str:
        return METRIC_NAMES[self.study.target.headline]

    @property
    def units(self) -> str:
        """What is held out, in the plural."""
        return "plants" if self.study.group else "samples"

    @property
    def probed(self) -> bool:
        return self.refit and self.study.plant_count >= MIN_PLANTS

    @cached_property
    def probe(self) -> Probe:
        study, named = self.study, np.flatnonzero(self.study.named)
        rows = named[bounded(study.plants[named], self.seed)]
        x = self.inputs.appearance if isinstance(self.x, Photos) else self.x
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

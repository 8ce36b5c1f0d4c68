"""One quick, fixed model, for comparisons that would take the real one too many fits.

Its scores are compared only with each other: the real model is usually better.
"""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from turgor.audit.circumstances import Circumstance, circumstances
from turgor.audit.inputs import Inputs
from turgor.core.target import Target
from turgor.core.task import Options, Rows, Task
from turgor.design.columns import group_noun
from turgor.design.study import Study
from turgor.spectra.binning import binned
from turgor.stats.evaluation import METRIC_NAMES, Evaluation, Scored
from turgor.stats.metrics import headline
from turgor.stats.ridge import ridge_path
from turgor.stats.splits import Split, folds
from turgor.stats.summary import MIN_PLANTS

MAX_ROWS = 2000
FEATURES = 128
_ROWS_PER_PLANT = 25
# An input is wild if its prediction lies outside the measured values by this share of their range.
_WILD_RANGES = 0.25
_MOST_WILD = 0.05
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
        """Each row's scores with its plant held out."""
        return self.held_out(self.splits)

    def held_out(self, splits: Iterable[Split]) -> np.ndarray:
        """Each row's scores from the split that tests it; NaN where none does."""
        x, y = np.asarray(self.task.x), responses(self.task)
        scores = np.full(y.shape, np.nan)
        for train, test in splits:
            if len(train) > 1 and len(test):
                scores[test] = ridge_predictions(x[train], y[train], self.task[train].weights(), x[test])
        return scores

    def score_by(self, groups: np.ndarray) -> float:
        """The headline metric where these groups are held out in place of the plants."""
        return self.score(self.held_out(folds(self.task.y, groups, self.task.options.seed)))

    def score(self, scores: np.ndarray) -> float:
        """The headline metric, over the rows that have scores."""
        rows = np.isfinite(scores[:, 0])
        if not rows.any():
            return 0.0
        return headline(self.task.y[rows], as_predictions(scores[rows], self.task.target), self.task.target)


@dataclass(frozen=True, eq=False)
class AuditedStudy:
    """A labelled study with all that the checks ask of it, each worked out once."""

    study: Study
    _: KW_ONLY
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
        """What is held out, such as `plant` or `tray`."""
        return group_noun(self.study.group)

    @property
    def can_probe(self) -> bool:
        return self.study.plant_count >= MIN_PLANTS

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.study.samples, self.study.copies, self.study.y)

    @cached_property
    def probe(self) -> Probe:
        """Without the wild inputs, which would swamp every comparison."""
        if not len(self.wild):
            return self._probe_of_all
        return self._probe_of(np.setdiff1d(np.flatnonzero(self.study.named), self.wild))

    @cached_property
    def held_out_values(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows, and the value predicted for each: by the model if it was validated, or else by the probe."""
        if self.scored:
            return self.scored.rows, self.scored.predictions.predicted
        return self._probe_of_all.rows, self._probe_of_all.by_plant[:, 0]

    @cached_property
    def wild(self) -> np.ndarray:
        """The few rows whose held-out prediction lies far outside all the measured values."""
        if not (self.study.target.is_value and self.can_probe):
            return np.empty(0, int)
        rows, predicted = self.held_out_values
        low, high = self.study.y.min(), self.study.y.max()
        beyond = np.maximum(low - predicted, predicted - high)
        wild = rows[beyond > _WILD_RANGES * (high - low)]
        # Where there are many, it is the model that fails.
        return wild if len(wild) <= max(1, _MOST_WILD * len(rows)) else wild[:0]

    @cached_property
    def score_without_wild(self) -> float:
        """The model's headline metric, which one wild input can ruin."""
        assert self.validation
        if not len(self.wild):
            return self.validation.score.value
        rows, predicted = self.held_out_values
        kept = ~np.isin(rows, self.wild)
        return headline(self.study.y[rows[kept]], predicted[kept], self.study.target)

    @cached_property
    def _probe_of_all(self) -> Probe:
        return self._probe_of(np.flatnonzero(self.study.named))

    def _probe_of(self, named: np.ndarray) -> Probe:
        study = self.study
        rows = named[bounded(study.plants[named], self.seed)]
        x = self.x if isinstance(self.x, np.ndarray) else self.inputs.features
        features = binned(x[rows], FEATURES)
        return Probe(rows, Task(features, study.y[rows], study.plants[rows], study.target, Options(seed=self.seed)))

    @cached_property
    def circumstances(self) -> list[Circumstance]:
        return circumstances(self.study)

    @cached_property
    def days(self) -> Circumstance | None:
        """The finest column that puts the rows in order of time."""
        dated = [each for each in self.circumstances if each.kind == "day" and each.ordered]
        return max(dated, key=lambda each: len(np.unique(each.values)), default=None)


def ridge_predictions(x: np.ndarray, y: np.ndarray, weights: np.ndarray, new_x: np.ndarray) -> np.ndarray:
    """As scikit-learn's RidgeCV on standardised columns: the penalty has the least leave-one-out error."""
    scale = _column_sd(x)
    path = ridge_path(x / scale, y, weights, _PENALTIES / weights.sum())
    errors = ((path.held_out - y) ** 2).sum(axis=2) @ weights
    return path.predict(new_x / scale, int(errors.argmin()))


def standardised(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(axis=0)) / _column_sd(x)


def _column_sd(x: np.ndarray) -> np.ndarray:
    """1 for a column that is constant but for rounding."""
    sd = x.std(axis=0)
    return np.where(sd > 1e-12 * np.abs(x[0]), sd, 1.0)


def is_ranked(target: Target) -> bool:
    """Whether the target is best learnt as one number: a value, or the rank of an ordered class."""
    return target.is_value or target.is_graded


def responses(task: Task) -> np.ndarray:
    """The labels as the probe learns them: one column of numbers, or a 0/1 column for each class."""
    return task.y[:, None].astype(float) if is_ranked(task.target) else task.columns()


def as_predictions(scores: np.ndarray, target: Target) -> np.ndarray:
    """Values or class codes, from scores in the form of `responses`."""
    if target.is_value:
        return scores[:, 0]
    if target.is_graded:
        return scores[:, 0].round().clip(0, target.width - 1).astype(int)
    return scores.argmax(axis=1)


def bounded(plants: np.ndarray, seed: int, most: int = MAX_ROWS) -> np.ndarray:
    """At most `most` rows, at random. Plants keep several rows each, or no split could show a leak between them."""
    if len(plants) <= most:
        return np.arange(len(plants))
    rng = np.random.default_rng(seed)
    _, plant_of, sizes = np.unique(plants, return_inverse=True, return_counts=True)
    # The plants in a random order, and each one's rows in a random order.
    order = np.lexsort((rng.random(len(plants)), rng.permutation(len(sizes))[plant_of]))
    starts = np.flatnonzero(np.diff(plant_of[order], prepend=-1))
    place_in_plant = np.arange(len(order)) - np.repeat(starts, sizes[plant_of[order[starts]]])
    rows_per_plant = max(_ROWS_PER_PLANT, most // len(sizes))
    return np.sort(order[place_in_plant < rows_per_plant][:most])

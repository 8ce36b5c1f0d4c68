"""Nested cross-validation: a method tunes and calibrates itself inside each training fold."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from turgor.core.calibration import Calibration, Predictions, interpret
from turgor.core.modality import Kind
from turgor.core.progress import track
from turgor.core.task import Fit, Rows, Task
from turgor.design.study import Study
from turgor.methods.registry import find_method
from turgor.stats.calibration import calibrate
from turgor.stats.evaluation import Evaluation, Scored
from turgor.stats.splits import Split, folds
from turgor.stats.summary import summarise


@dataclass(frozen=True, eq=False)
class Fitted:
    fit: Fit
    calibration: Calibration
    seconds: float

    def predict(self, x: Rows) -> Predictions:
        return interpret(self.calibration, self.fit.scores(x))


def fit_calibrated(kind: Kind, task: Task) -> Fitted:
    start = time.perf_counter()
    fit = find_method(kind, task.options.method).fit(task)
    return Fitted(fit, calibrate(fit.held_out, task.y, task.plants, task.target), time.perf_counter() - start)


def outer_splits(study: Study, seed: int) -> list[Split]:
    rows = np.flatnonzero(study.named)
    return [(rows[train], rows[test]) for train, test in folds(study.y[rows], study.plants[rows], seed)]


def cross_validate(kind: Kind, task: Task, splits: Iterable[Split], label: str = "Testing on unseen plants") -> Scored:
    parts = [(test, fit_calibrated(kind, task[train]).predict(task.x[test])) for train, test in track(splits, label)]
    return pool(task, parts)


def pool(task: Task, parts: list[tuple[np.ndarray, Predictions]]) -> Scored:
    """The folds' held-out predictions, in the order of the rows."""
    rows = np.concatenate([test for test, _ in parts])
    order = np.argsort(rows, kind="stable")
    rows = rows[order]
    predictions = Predictions.stack([found for _, found in parts])[order]
    fold_of = np.repeat(np.arange(len(parts)), [len(test) for test, _ in parts])[order]
    return Scored(task.target, rows, task.y[rows], task.plants[rows], predictions, fold_of)


def summarise_folds(scored: Scored, group: str | None, *, same_plants: bool = False) -> Evaluation:
    evaluation = summarise(scored, group, same_plants=same_plants)
    return replace(evaluation, not_validated=tuple(name for name, by in evaluation.classes.items() if by.plants < 2))

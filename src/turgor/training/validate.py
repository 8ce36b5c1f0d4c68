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

MOST_SPECTRA_REFITTED = 500
"""An explanation refits the method to no more than these, to see which bands recur."""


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
    calibration = calibrate(fit.held_out, task.y, task.plants, task.target)
    return Fitted(fit, calibration, seconds=time.perf_counter() - start)


def outer_splits(study: Study, seed: int) -> list[Split]:
    """The folds that give the score. Rows that name no plant are in none."""
    rows = np.flatnonzero(study.named)
    return [(rows[train], rows[test]) for train, test in folds(study.y[rows], study.plants[rows], seed)]


def cross_validate(
    kind: Kind, task: Task, splits: Iterable[Split], label: str = "Testing on unseen plants", keep_models: bool = False
) -> Scored:
    parts, fold_models = [], []
    for train, test in track(splits, label):
        fitted = fit_calibrated(kind, task[train])
        parts.append((test, fitted.predict(task.x[test])))
        if keep_models:
            fold_models.append((fitted.fit.graph().SerializeToString(), fitted.calibration))
    return replace(pool(task, parts), fold_models=tuple(fold_models))


def pool(task: Task, parts: list[tuple[np.ndarray, Predictions]]) -> Scored:
    """The folds' held-out predictions, in the order of the rows. `parts` has each fold's rows and predictions."""
    rows = np.concatenate([test for test, _ in parts])
    fold_of = np.repeat(np.arange(len(parts)), [len(test) for test, _ in parts])
    predictions = Predictions.stack([predictions for _, predictions in parts])
    order = np.argsort(rows, kind="stable")
    rows = rows[order]
    return Scored(task.target, rows, task.y[rows], task.plants[rows], predictions[order], folds=fold_of[order])


def summarise_folds(scored: Scored, group: str | None, *, independent_rows: bool = False) -> Evaluation:
    """As `summarise`, and it names the classes that are on one plant, which no fold could both learn and test."""
    evaluation = summarise(scored, group, independent_rows=independent_rows)
    on_one_plant = tuple(name for name, score in evaluation.classes.items() if score.plants < 2)
    return replace(evaluation, not_validated=on_one_plant)

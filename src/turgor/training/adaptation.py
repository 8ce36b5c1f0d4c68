"""Choosing how far to correct a model for a new site, and cross-validating that choice."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from turgor.core.calibration import Calibration, ClassCalibration, ValueCalibration, interpret, softmax
from turgor.core.progress import track
from turgor.core.task import Task
from turgor.methods.correction import Correction, fit_correction, fit_water_correction, fit_water_line, water_factor
from turgor.model.model import Model
from turgor.stats.calibration import calibrate_few, margin_of
from turgor.stats.evaluation import Scored
from turgor.stats.splits import folds
from turgor.training.validate import pool

_FOLDS = 10
# A factor on the width of the correction's prior, and the share of the least error so far that it must get under.
# With few samples a wide prior often wins by luck.
_PRIOR_WIDTHS = ((1.0, 1.0), (5.0, 0.8))
# From fewer weighed leaves, a pattern that wins on them often fails on other species.
_FEWEST_LEAVES_FOR_A_PATTERN = 20

_Fitter = Callable[[Task], Correction]


@dataclass(frozen=True, eq=False)
class NewSite:
    """Labelled samples, as the old model sees them."""

    task: Task
    """Its `x` has the old outputs (log odds, or the value) and then the embedding."""
    margins: np.ndarray
    """One column if the model gives each input a margin of its own, and otherwise none."""

    @classmethod
    def of(
        cls, model: Model, scores: np.ndarray, embedding: np.ndarray, y: np.ndarray, plants: np.ndarray
    ) -> "NewSite":
        weights, biases = _scores_to_outputs(model.calibration)
        x = np.column_stack([scores @ weights + biases, embedding])
        return cls(Task(x, y, plants, model.target), scores[:, model.target.width :])

    def __getitem__(self, rows: np.ndarray) -> "NewSite":
        return NewSite(self.task[rows], self.margins[rows])


@dataclass(frozen=True, eq=False, kw_only=True)
class Adaptation:
    correction: Correction
    corrected: bool
    """False where the correction changes nothing."""
    calibration: Calibration
    margin_factor: float = 1.0
    """By which each input's own margin is widened."""

    def scores(self, site: NewSite) -> np.ndarray:
        return np.hstack([self.correction(np.asarray(site.task.x)), self.margin_factor * site.margins])

    def for_graph(self, model: Model) -> Correction:
        """The same correction, as one that takes the old network's own scores."""
        weights, biases = _scores_to_outputs(model.calibration)
        on_outputs, on_embedding = np.split(self.correction.weights, [model.target.width])
        on_scores = np.vstack([weights @ on_outputs, on_embedding])
        correction = Correction(on_scores, biases @ on_outputs + self.correction.offset)
        has_own_margins = model.width > model.target.width
        return correction.with_margins(self.margin_factor) if has_own_margins else correction


def fit_adaptation(model: Model, site: NewSite) -> Adaptation:
    """The simplest correction that no other beats on held-out plants, and a new calibration in any case."""
    task = site.task
    x = np.asarray(task.x)
    splits = list(folds(task.y, task.plants, seed=0, count=_FOLDS))

    def held_out(fit: _Fitter) -> np.ndarray:
        outputs = np.empty((len(task), task.target.width))
        for train, test in splits:
            outputs[test] = fit(task[train])(x[test])
        return outputs

    def squared_error(outputs: np.ndarray) -> float:
        predicted = outputs if task.target.is_value else softmax(outputs)
        return float(((predicted - task.columns()) ** 2).sum())

    best_fit, bolder_fits = _fitters(model, task)
    best_outputs = held_out(best_fit)
    for fit, share in bolder_fits:
        outputs = held_out(fit)
        if squared_error(outputs) < share * squared_error(best_outputs):
            best_fit, best_outputs = fit, outputs
    correction = best_fit(task)
    corrected = best_fit is not Correction.none

    if not site.margins.size:
        calibration = calibrate_few(best_outputs, task.y, task.plants, task.target, model.calibration)
        return Adaptation(correction=correction, corrected=corrected, calibration=calibration)
    factor = margin_of((best_outputs[:, 0] - task.y) / site.margins[:, 0], task.plants)
    calibration = ValueCalibration(factor * float(np.median(site.margins)), own_margins=True)
    old = model.calibration
    if isinstance(old, ValueCalibration) and old.least and old.least_trusted:
        # In the labels' units, and well under the driest leaf that was weighed.
        least = min(old.least * water_factor(task), float(task.y.min()) / 2)
        # What read as no water tells nothing, even where the correction adds some to every leaf.
        line = fit_water_line(task)
        least_trusted = max(least, float(line.weights[0, 0] * old.least_trusted + line.offset[0]))
        calibration = replace(calibration, least=least, least_trusted=least_trusted)
    return Adaptation(correction=correction, corrected=corrected, calibration=calibration, margin_factor=factor)


def cross_validate_adaptation(model: Model, site: NewSite, rows: np.ndarray) -> Scored:
    """The choice to correct or not is made anew inside each fold of `rows`, so that it doesn't flatter the score."""
    splits = list(folds(site.task.y[rows], site.task.plants[rows], seed=0, count=_FOLDS))
    parts = []
    for train, test in track(splits, "Testing on unseen plants"):
        adaptation = fit_adaptation(model, site[rows[train]])
        parts.append((rows[test], interpret(adaptation.calibration, adaptation.scores(site[rows[test]]))))
    return pool(site.task, parts)


def _fitters(model: Model, task: Task) -> tuple[_Fitter, list[tuple[_Fitter, float]]]:
    """The simplest fit, and the bolder ones, each with the share of the least error so far that it must get under."""
    if model.least_value is None:
        bolder = partial(fit_correction, model.kind)
        return Correction.none, [(partial(bolder, boldness=width), share) for width, share in _PRIOR_WIDTHS]
    if task.label_count() < _FEWEST_LEAVES_FOR_A_PATTERN:
        return fit_water_line, []
    return fit_water_line, [(partial(fit_water_correction, boldness=width), share) for width, share in _PRIOR_WIDTHS]


def _scores_to_outputs(calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
    """The weights and biases that turn a network's scores into log odds, or pick out its value."""
    if isinstance(calibration, ClassCalibration):
        return np.array(calibration.weights), np.array(calibration.biases)
    scores = 2 if calibration.own_margins else 1
    return np.eye(scores, 1), np.zeros(1)

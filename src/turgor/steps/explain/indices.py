"""The standard vegetation indices, scored as the model was, to show what the model adds."""

from dataclasses import dataclass, replace

import numpy as np

from turgor.core.calibration import Predictions, interpret
from turgor.core.samples import Photos, Spectra
from turgor.core.task import Task
from turgor.design.study import Study
from turgor.spectra.indices import INDICES
from turgor.stats.calibration import calibrate
from turgor.stats.evaluation import Estimate, Evaluation, Scored
from turgor.stats.summary import MIN_PLANTS, lead, summarise
from turgor.training.validate import outer_splits, pool

# The best-known four: with few, a linear model of them all can't overfit a small trial.
INDICES_NM = {name.upper(): INDICES[name].wavelengths_nm for name in ("ndvi", "pri", "wi", "ndwi")}


@dataclass(frozen=True)
class IndexScore:
    name: str
    score: Estimate
    """The headline metric on held-out plants."""
    model_lead: Estimate | None
    """The model's headline less this one, paired by plant; None where the model's own rows are not at hand."""


@dataclass(frozen=True)
class IndexComparison:
    scores: list[IndexScore]
    model: Evaluation | None
    same_folds: bool
    """False where the model was trained on other data, and only the indices are cross-validated."""


def indices(inputs: Spectra | Photos) -> dict[str, np.ndarray]:
    """The indices that the bands allow, with one value for each spectrum. One that lacks it gets the median."""
    if not isinstance(inputs, Spectra):  # photos have no standard index of water
        return {}
    found = {}
    for name in INDICES_NM:
        values = INDICES[name.lower()].of(inputs)
        if np.isfinite(values).any():
            found[name] = np.nan_to_num(values, nan=np.nanmedian(values))
    return found


def score_indices(
    study: Study, values: dict[str, np.ndarray], seed: int, model_rows: Scored | None
) -> list[IndexScore]:
    """Each index alone and all together, on the folds that `seed` gives and the rows that the model was scored on."""
    if model_rows:
        study = replace(study, named=np.isin(np.arange(len(study.y)), model_rows.rows))
    if not values or study.plant_count < MIN_PLANTS or np.ptp(study.y[study.named]) == 0:
        return []
    columns = {name: each[:, None] for name, each in values.items()}
    if len(columns) > 1:
        columns[" + ".join(columns)] = np.hstack(list(columns.values()))
    splits = outer_splits(study, seed)
    scores = []
    for name, x in columns.items():
        task = Task(x, study.y, study.plants, study.target)
        rows = pool(task, [(test, _linear_prediction(task[train], x[test])) for train, test in splits])
        evaluation = summarise(rows, study.group, independent_rows=study.independent_rows)
        model_lead = lead(model_rows, rows) if model_rows else None
        scores.append(IndexScore(name, evaluation.score, model_lead))
    return scores


def _linear_prediction(task: Task, new: np.ndarray) -> Predictions:
    """Least squares, then the calibration and decision rule that every method gets.

    With at most five coefficients there is nothing to overfit, so the calibration needs no inner folds.
    """
    known = _with_intercept(np.asarray(task.x))
    root_weights = np.sqrt(task.weights())[:, None]
    coefficients = np.linalg.lstsq(known * root_weights, task.columns() * root_weights)[0]
    calibration = calibrate(known @ coefficients, task.y, task.plants, task.target)
    return interpret(calibration, _with_intercept(new) @ coefficients)


def _with_intercept(x: np.ndarray) -> np.ndarray:
    return np.column_stack([x, np.ones(len(x))])

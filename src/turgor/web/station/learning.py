"""A better model from the labels in a history."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from turgor.core.calibration import interpret
from turgor.core.errors import InputError
from turgor.model.model import Model
from turgor.web.formats import FORMATS
from turgor.web.history.history import History
from turgor.web.history.records import BeforeAfter
from turgor.web.station.exports import with_contents

MIN_LABELS = 10


def learn(model: Model, history: History, family: str, scratch: Path) -> tuple[Model, BeforeAfter]:
    """Adapt the model, or train afresh if its own training was flawed or there are more labels than adapting takes.

    The labels are of the plants that the model will be used on, so names that training had too are no objection.
    """
    from turgor.steps.adapt import MAX_SAMPLES, adapt
    from turgor.steps.evaluate import evaluate
    from turgor.steps.train import train

    labelled = history.labelled(family)
    target = model.target
    if len(labelled) < MIN_LABELS:
        raise InputError(f"Learning takes {MIN_LABELS} labels, and there are {len(labelled)}. Label more readings.")
    table = FORMATS[model.kind].table(with_contents(history, labelled), scratch)
    if model.doubts or len(labelled) > MAX_SAMPLES:
        before = evaluate(model, table, target=target.column, group="plant", new_plants=True).model.validation
        order = target.classes if target.kind == "ordered" else None
        crop = model.provenance.trained_for
        new = train(table, target=target.column, group="plant", order=order, trained_for=crop)
    else:
        adapted = adapt(model, table, target=target.column, group="plant", new_plants=True)
        before = adapted.before
        new = adapted
    if new.target != target:
        raise InputError(f"The labels don't cover all that {target.column!r} can be. Label wetter and drier plants.")
    after = new.validation
    assert before and after
    metric = "rmse" if target.is_value else "accuracy"
    comparison = BeforeAfter(
        samples=after.samples,
        plants=after.plants,
        metric=metric,
        before=before.metrics[metric].value,
        after=after.metrics[metric].value,
    )
    return new, comparison


def held_out_predictions(learnt: Model) -> dict[int, float]:
    """Of a model that has just been learnt, by the reading's id, in the order of its scored rows."""
    assert learnt.study and learnt.scored
    ids = learnt.study.samples.columns["id"].iloc[learnt.scored.rows].astype(int)
    return dict(zip(ids.tolist(), learnt.scored.predictions.predicted.astype(float).tolist(), strict=True))


def against_earlier(learnt: Model, earlier: Model, earlier_held_out: Mapping[int, float]) -> BeforeAfter | None:
    """Both on the same readings. For one that `earlier` was fitted on, its held-out prediction of the time counts.

    None if no reading can score it, as where an older history didn't keep those predictions.
    """
    assert learnt.study and learnt.scored
    scored = learnt.scored
    before = np.array([earlier_held_out.get(number, np.nan) for number in held_out_predictions(learnt)])
    new_rows = np.flatnonzero(np.isnan(before))
    if len(new_rows):
        assessment = earlier.assess(learnt.study.samples.inputs[scored.rows[new_rows]])
        predicted = interpret(earlier.calibration, assessment.scores).predicted
        before[new_rows] = np.where(assessment.in_training, np.nan, predicted)
    fair = np.isfinite(before)
    if not fair.any():
        return None

    def score(predictions: np.ndarray) -> float:
        errors = predictions[fair] - scored.truth[fair]
        return float(np.sqrt(np.mean(errors**2)) if learnt.target.is_value else np.mean(errors == 0))

    return BeforeAfter(
        samples=int(fair.sum()),
        plants=len(np.unique(scored.plants[fair])),
        metric="rmse" if learnt.target.is_value else "accuracy",
        before=score(before),
        after=score(scored.predictions.predicted),
    )

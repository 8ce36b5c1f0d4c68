"""A better model from the labels in a history."""

from pathlib import Path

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

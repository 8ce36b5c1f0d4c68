"""Scoring a saved model on labelled data."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from turgor.core.errors import InputError
from turgor.core.evaluation import Evaluation, Scored
from turgor.core.finding import Finding
from turgor.core.samples import Samples
from turgor.core.study import Study
from turgor.core.wording import counted
from turgor.io.tables.keys import column_called
from turgor.model.model import SEEN_NAMES, Model
from turgor.stats.evaluation import MIN_PLANTS, summarise
from turgor.training.data import gather
from turgor.training.labels import target_column
from turgor.training.plants import name_digests, plant_column
from turgor.training.study import labelled, study_of, usable
from turgor.training.train import Run


def evaluate(
    model: Model,
    *data: Any,
    target: Any = None,
    group: Any = None,
    labels: str | Path | None = None,
    wavelengths_nm: Any = None,
    **join: str,
) -> Evaluation:
    """How `model` does on labelled data. Unfamiliar inputs are scored too, so that the guards can't flatter it."""
    validation = run_evaluation(model, *gather(data, target, group, labels, wavelengths_nm, **join)).model.validation
    assert validation
    return validation


def run_evaluation(model: Model, samples: Samples, target: str | None, group: str | None) -> Run:
    """A run whose model carries the figures and findings of this test in place of those of its training."""
    study = study_for(model, samples, target, group)
    readings = model.assess(study.samples.inputs)
    model.warn(readings.distances)
    sound = study.named & (readings.status != "invalid")
    if not sound.any():
        raise InputError("No row has a usable input, a label and a plant name. Check the data and `group=`.")
    seen = model.has_seen(study.digests)
    known = np.isin(study.plants, study.plants[seen])
    # A plant that the model was fitted on is no test of it. It is scored only where there is nothing else.
    rows = next(np.flatnonzero(kept) for kept in (sound & ~known, sound & ~seen, sound) if kept.any())
    scored = Scored(study.target, rows, study.y[rows], study.plants[rows], model.interpret(readings.scores[rows]))
    validation = summarise(scored, study.group)
    findings = (
        *_familiar(model, study, known, rows),
        *_doubts(study, validation, int(np.sum(readings.status == "unfamiliar"))),
    )
    return Run(replace(model, validation=validation, findings=findings), study, scored)


def label_column(model: Model, samples: Samples, given: str | None) -> str:
    """`stress` stands in for the model's own column only where classes have names: numbers could mean anything."""
    target = model.target
    if given or column_called(samples.columns, target.column) or target.is_value:
        return target_column(samples, given or target.column)
    if all(map(str.isdigit, target.classes)):
        return target_column(samples, column_called(samples.columns, "folder") or target.column)
    return target_column(samples, None)


def study_for(model: Model, samples: Samples, target: str | None, group: str | None) -> Study:
    """New labelled samples, in the terms of an existing model."""
    model.require(samples.kind)
    column = label_column(model, samples, target)
    samples, copies = usable(labelled(samples, column), model.recipe)
    own = model.provenance.group and column_called(samples.columns, model.provenance.group)
    group = plant_column(samples, group or own, column)
    return study_of(samples, replace(model.target, column=column), group, copies)


def _familiar(model: Model, study: Study, known: np.ndarray, scored: np.ndarray) -> Iterator[Finding]:
    """`known` marks the rows of every plant that has an input among the training data."""
    evidence = {"rows": int(known.sum())}
    if known[scored].any():
        what = "plants" if study.group else "inputs"
        message = f"The model was trained on these very {what}, so this score says nothing about new plants."
        yield Finding("training_data", "serious", message, "Evaluate on other plants.", evidence)
        return
    if known.any():
        message = f"{known.sum()} of {len(known)} inputs are training data or of its plants, and are in no score."
        yield Finding("training_data", "warning", message, "Check that the other rows are of other plants.", evidence)
    tested = study[scored]
    if count := len(np.unique(tested.plants[model.has_seen(name_digests(tested), SEEN_NAMES)] if study.group else [])):
        message = (
            f"{count} of the {tested.plant_count} plants have the name of a training plant. "
            "If they are the same plants, this score is higher than it would be on new ones."
        )
        remedy = "Leave them out, unless the names were only used again."
        yield Finding("training_names", "warning", message, remedy, {"plants": count})


def _doubts(study: Study, validation: Evaluation, unfamiliar: int) -> Iterator[Finding]:
    for name, score in validation.classes.items():
        if 0 < score.plants < MIN_PLANTS:
            plants = counted(score.plants, "plant" if study.group else "distinct sample")
            message = f"The class {name!r} is tested on {plants}, so its score says little about other plants."
            evidence = {"class": name, "plants": score.plants, "samples": score.samples}
            yield Finding("few_plants", "warning", message, "Test on more plants of that class.", evidence)
    if unfamiliar:
        message = (
            f"{unfamiliar} of {len(study.y)} inputs are unlike the training data. They are in the score all the same."
        )
        remedy = "`turgor predict` gives each one's reason; `turgor adapt` takes a model to a new site."
        yield Finding("unfamiliar", "warning", message, remedy, {"rows": unfamiliar})
    if study.group is None:
        message = "No column names the plants, so the intervals may be too narrow."
        yield Finding("no_group", "warning", message, "Name that column with `group=`.")

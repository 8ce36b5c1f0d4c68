"""Scoring a saved model on labelled data."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from turgor.core.errors import InputError
from turgor.core.evaluation import Evaluation, Scored
from turgor.core.finding import Finding
from turgor.core.samples import Samples
from turgor.core.study import Study
from turgor.model.model import Model
from turgor.stats.evaluation import summarise
from turgor.tables.keys import column_called
from turgor.training.data import gather
from turgor.training.labels import target_column
from turgor.training.plants import plant_column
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
    seen = model.has_seen(study.digests)
    # A row that the model was fitted on is no test of it; they are scored only where there is nothing else.
    rows = np.flatnonzero(study.named & (readings.status != "invalid") & (~seen | seen[study.named].all()))
    if not len(rows):
        raise InputError("No row has a usable input, a label and a plant name. Check the data and --group.")
    scored = Scored(study.target, rows, study.y[rows], study.plants[rows], model.interpret(readings.scores[rows]))
    findings = _findings(study, int(seen.sum()), bool(seen[rows].any()), int(np.sum(readings.status == "unfamiliar")))
    return Run(replace(model, validation=summarise(scored, study.group), findings=findings), study, scored)


def study_for(model: Model, samples: Samples, target: str | None, group: str | None) -> Study:
    """New labelled samples, in the terms of an existing model."""
    model.require(samples.kind)
    column = target_column(samples, target or column_called(samples.columns, model.target.column))
    samples, copies = usable(labelled(samples, column), model.recipe)
    own = model.provenance.group and column_called(samples.columns, model.provenance.group)
    group = plant_column(samples, group or own, column)
    return study_of(samples, replace(model.target, column=column), group, copies)


def _findings(study: Study, seen: int, scored_seen: bool, unfamiliar: int) -> tuple[Finding, ...]:
    found, total = [], len(study.y)
    if scored_seen:
        message = "The model was trained on these very inputs, so this score says nothing about new plants."
        found.append(Finding("training_data", "serious", message, "Evaluate on other plants.", {"rows": seen}))
    elif seen:
        message = f"{seen} of {total} inputs were among the model's training data, and are left out of the score."
        remedy = "Check that the other rows are not of the same plants."
        found.append(Finding("training_data", "warning", message, remedy, {"rows": seen}))
    if unfamiliar:
        message = f"{unfamiliar} of {total} inputs are unlike the training data. They are in the score all the same."
        remedy = "`turgor predict` gives each one's reason; `turgor adapt` takes a model to a new site."
        found.append(Finding("unfamiliar", "warning", message, remedy, {"rows": unfamiliar}))
    if study.group is None:
        message = "No column names the plants, so the intervals may be too narrow."
        found.append(Finding("no_group", "warning", message, "Name that column with --group."))
    return tuple(found)

"""Scoring a saved model on labelled data."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from turgor.audit import audit_test_set, without_skill_if_leaked
from turgor.core.errors import InputError
from turgor.core.finding import Finding, by_severity
from turgor.core.input_counts import InputCounts
from turgor.core.progress import OnProgress, note, reporting
from turgor.core.samples import Samples
from turgor.core.wording import counted
from turgor.design.choices import Choices, Where
from turgor.design.columns import column_called, group_noun
from turgor.design.resolve import DesignedSamples
from turgor.design.study import Study, plant_columns
from turgor.io.tables.table import TableSource
from turgor.model.assessment import Assessment
from turgor.model.decisions.policy import Policy
from turgor.model.model import Model
from turgor.ready_made.loading import as_model
from turgor.stats.evaluation import Evaluation, Scored
from turgor.stats.summary import MIN_PLANTS, on_later_dates, summarise
from turgor.training.data import gather
from turgor.training.labels import class_folders, target_column
from turgor.training.overlap import Overlap, recognised_plants, too_good_for_new_plants
from turgor.training.study import labelled, study_of, usable


class TestResult(Evaluation):
    """An Evaluation on a test set, with what lies behind it."""

    model: Model
    """The model that was tested, with this test's validation, findings and rows in place of its training's."""

    def __init__(self, model: Model) -> None:
        super().__init__(**vars(model.validation))
        self.model = model

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.model.findings

    @property
    def input_counts(self) -> InputCounts | None:
        """An input is used if it is in the score."""
        return self.model.input_counts


def evaluate(
    model: Model | str | Path,
    *data: Any,
    target: str | ArrayLike | None = None,
    group: str | ArrayLike | None = None,
    labels: TableSource | None = None,
    plant: str | None = None,
    plant_pattern: str | None = None,
    day: str | None = None,
    day_pattern: str | None = None,
    date_order: str | None = None,
    in_year: int | None = None,
    where: Where = None,
    independent_rows: bool = False,
    wavelengths_nm: ArrayLike | None = None,
    new_plants: bool = False,
    progress: OnProgress | None = None,
) -> TestResult:
    """Score a model on labelled plants that it has not seen, or on its training plants on later dates.

    Inputs that the guards would refuse are scored too, so that refusing hard cases can't improve the score.

    Args:
        model: A model, or its file.
        *data: As for `train`, and so are `target`, `group`, `independent_rows`, `labels`, `plant`,
            `plant_pattern`, `day`, `day_pattern`, `date_order`, `in_year`, `where`, `wavelengths_nm` and `progress`.
        new_plants: States that these are other plants than those of training, even where their names are the same.

    Returns:
        The figures, in the form of `Model.validation`, with the `findings` on this test.

    Example:
        >>> turgor.evaluate("model.turgor", "next-season.csv").to_frame()
    """
    with reporting(progress):
        model = as_model(model)
        choices = Choices(
            plant=plant,
            plant_pattern=plant_pattern,
            day=day,
            day_pattern=day_pattern,
            date_order=date_order,
            in_year=in_year,
            where=where,
        )
        samples, target, group = gather(
            data, choices, target=target, group=group, labels=labels, wavelengths_nm=wavelengths_nm
        )
        model = model.suited_to(samples.inputs)
        study = study_for(model, samples, target, group, independent_rows=independent_rows)
        return TestResult(tested_on(model, study, new_plants))


def study_for(
    model: Model, samples: DesignedSamples, target: str | None, group: str | None, *, independent_rows: bool = False
) -> Study:
    """New labelled samples, in the terms of an existing model. By default they are grouped as its own were."""
    model.require(samples.kind)
    column = label_column(model, samples, target)
    samples, copies = usable(labelled(samples, column), model.recipe)
    if group is None and not independent_rows and model.provenance.group:
        as_in_training = column_called(samples.columns, model.provenance.group)
        if as_in_training and plant_columns(samples.design)[:1] != (as_in_training,):
            note(f"As in training, rows with the same {as_in_training!r} count together. For another, give `group=`.")
            group = as_in_training
    labels = replace(model.target, column=column)
    return study_of(samples, labels, copies, group=group, independent_rows=independent_rows)


def label_column(model: Model, samples: Samples, given: str | None) -> str:
    """`stress` stands in for the model's own column, but not for numbers or amounts, which could be of anything."""
    target = model.target
    if target.column == "folder" and not class_folders(samples):
        return target_column(samples, given)
    if given or target.is_value or column_called(samples.columns, target.column):
        return target_column(samples, given or target.column)
    if target.direction_unknown or all(name.isdigit() for name in target.classes):
        return target_column(samples, class_folders(samples) or target.column)
    return target_column(samples, None)


def tested_on(model: Model, study: Study, new_plants: bool, *, adapting: bool = False) -> Model:
    """The model with the validation, findings and scored rows of this test in place of its training's."""
    readings = model.assess(study.samples.inputs)
    if adapting:
        model.warn_of_flaws()
    else:
        model.warn(readings.distances)
    scorable = study.named & (readings.status != "invalid")
    if not scorable.any():
        raise InputError("No row has a usable input, a label and a plant name. Check the data and `group=`.")
    # Adapting takes leaf water in any unit.
    takes_any_unit = adapting and model.least_value is not None
    if model.target.is_value and not takes_any_unit:
        predicted = model.interpret(readings.scores[scorable]).predicted
        Policy.of(model, threshold=None).check_labels(study.y[scorable], predicted, readings.usable_scores)
    overlap = Overlap.of(model, study, readings.in_training, new_plants)
    rows = overlap.rows_to_score(scorable)
    scored = Scored(study.target, rows, study.y[rows], study.plants[rows], model.interpret(readings.scores[rows]))
    evaluation = summarise(scored, study.group, independent_rows=study.independent_rows)

    findings = list(overlap.findings(rows))
    if overlap.later[rows].any():
        evaluation = on_later_dates(evaluation, scored, study.samples.design.days.numbers[rows])
        findings += recognised_plants(model, scored, evaluation)
    elif not new_plants and not any(finding.severity == "serious" for finding in findings):
        findings += too_good_for_new_plants(model, study, evaluation)
    findings += audit_test_set(study, scored, evaluation)
    findings += _classes_on_few_plants(evaluation)
    findings += _unfamiliar_inputs(readings.status)
    findings += _uncalibrated_inputs(readings.status)
    return replace(
        model,
        validation=without_skill_if_leaked(evaluation, findings),
        findings=by_severity(findings),
        study=study,
        scored=scored,
        input_counts=_input_counts(study, readings, rows),
    )


def _input_counts(study: Study, readings: Assessment, scored_rows: np.ndarray) -> InputCounts:
    reasons = np.full(len(study.y), "it may be of a training plant", dtype=object)
    reasons[~study.named] = f"it has no {study.group!r}"
    is_invalid = readings.status == "invalid"
    reasons[is_invalid] = readings.reasons[is_invalid]
    reasons[scored_rows] = ""
    return InputCounts.of(study.samples.ids, reasons, study.samples.skipped)


def _classes_on_few_plants(evaluation: Evaluation) -> Iterator[Finding]:
    for name, score in evaluation.classes.items():
        if 0 < score.plants < MIN_PLANTS:
            plants = counted(score.plants, group_noun(evaluation.group))
            message = f"The class {name!r} is tested on {plants}, so its score says little about other plants."
            evidence = {"class": name, "plants": score.plants, "samples": score.samples}
            yield Finding("few_plants", "warning", message, "Test on more plants of that class.", evidence)


def _unfamiliar_inputs(statuses: np.ndarray) -> Iterator[Finding]:
    count = int(np.sum(statuses == "unfamiliar"))
    if count:
        message = f"{count} of {len(statuses)} inputs are unlike the training data. They are in the score all the same."
        remedy = "`turgor predict` gives each one's reason; `turgor adapt` takes a model to a new site."
        yield Finding("unfamiliar", "warning", message, remedy, {"rows": count})


def _uncalibrated_inputs(statuses: np.ndarray) -> Iterator[Finding]:
    count = int(np.sum(statuses == "uncalibrated"))
    if count:
        message = (
            "The instrument ends near 1000 nm, so `turgor predict` gives no value for its spectra. "
            "This is the score of the uncalibrated estimates."
        )
        remedy = "`turgor adapt` calibrates the model with these weighed leaves."
        yield Finding("uncalibrated", "warning", message, remedy, {"rows": count})

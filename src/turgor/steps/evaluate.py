"""Scoring a saved model on labelled data."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from turgor.audit import audit_test, heeding
from turgor.core.errors import InputError
from turgor.core.finding import Finding, by_severity
from turgor.core.progress import OnProgress, reporting
from turgor.core.samples import Samples
from turgor.core.wording import counted, plural
from turgor.design.choices import Choices, Where
from turgor.design.columns import column_called, group_noun
from turgor.design.study import Study
from turgor.io.tables.table import TableSource
from turgor.model.model import Model, load
from turgor.model.seen import SEEN_NAMES
from turgor.stats.evaluation import Evaluation, Scored
from turgor.stats.summary import MIN_PLANTS, summarise
from turgor.training.data import gather
from turgor.training.labels import target_column
from turgor.training.plants import name_digests, plant_codes, settle_plants
from turgor.training.study import labelled, study_of, usable

_LEAP = 0.5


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
    """Score a model on labelled plants that it has not seen.

    Inputs that the guards would refuse are scored too, so that refusing hard cases can't improve the score.

    Args:
        model: A model, or its file.
        *data: As for `train`, and so are `target`, `group`, `labels`, `plant`, `plant_pattern`, `day`,
            `day_pattern`, `date_order`, `wavelengths_nm` and `progress`.
        new_plants: States that these are other plants than those of training, even where their names are the same.

    Returns:
        The figures, in the form of `Model.validation`, with the `findings` on this test.

    Example:
        >>> turgor.evaluate("model.turgor", "next-season.csv").to_frame()
    """
    with reporting(progress):
        model = model if isinstance(model, Model) else load(model)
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
        return TestResult(tested_on(model, study_for(model, samples, target, group), new_plants))


def tested_on(model: Model, study: Study, new_plants: bool) -> Model:
    readings = model.assess(study.samples.inputs)
    model.warn(readings.distances)
    sound = study.named & (readings.status != "invalid")
    if not sound.any():
        raise InputError("No row has a usable input, a label and a plant name. Check the data and `group=`.")
    known = np.isin(study.plants, study.plants[readings.in_training])
    namesakes = ~known & (not new_plants and has_training_name(model, study))
    new = sound & ~known & ~namesakes
    if namesakes.any() and len(np.unique(study.plants[new])) < MIN_PLANTS:
        new = sound & ~known
    # A plant that the model was fitted on is no test of it. It is scored only where there is nothing else.
    rows = next(np.flatnonzero(kept) for kept in (new, sound & ~readings.in_training, sound) if kept.any())
    scored = Scored(study.target, rows, study.y[rows], study.plants[rows], model.interpret(readings.scores[rows]))
    evaluation = summarise(scored, study.group)
    overlap = list(_overlap(study, known, namesakes, rows))
    if not (new_plants or any(finding.severity == "serious" for finding in overlap)):
        overlap += _too_good(model, study, evaluation)
    unfamiliar = int(np.sum(readings.status == "unfamiliar"))
    findings = by_severity(
        [*overlap, *audit_test(study[rows], evaluation), *_weaknesses(study, evaluation, unfamiliar)]
    )
    return replace(model, validation=heeding(findings, evaluation), findings=findings, study=study, scored=scored)


def label_column(model: Model, samples: Samples, given: str | None) -> str:
    """`stress` stands in for the model's own column, but not for numbers or amounts, which could be of anything."""
    target = model.target
    if given or column_called(samples.columns, target.column) or target.is_value:
        return target_column(samples, given or target.column)
    if all(map(str.isdigit, target.classes)) or target.direction_unknown:
        return target_column(samples, column_called(samples.columns, "folder") or target.column)
    return target_column(samples, None)


def study_for(model: Model, samples: Samples, target: str | None, group: str | None) -> Study:
    """New labelled samples, in the terms of an existing model."""
    model.require(samples.kind)
    column = label_column(model, samples, target)
    samples, copies = usable(labelled(samples, column), model.recipe)
    own = model.provenance.group and column_called(samples.columns, model.provenance.group)
    samples, group = settle_plants(samples, group or own, column)
    return study_of(samples, replace(model.target, column=column), group, copies)


def has_training_name(model: Model, study: Study) -> np.ndarray:
    """For each row, whether its plant is called what one of the model's training plants was."""
    found = np.zeros(len(study.y), dtype=bool)
    if column := _same_grouping(model, study):
        named = plant_codes(study.samples.columns[column]) >= 0
        found[named] = model.has_seen(name_digests(replace(study, group=column, named=named)), SEEN_NAMES)
    return np.isin(study.plants, study.plants[found])


def _same_grouping(model: Model, study: Study) -> str | None:
    """The column whose names can be compared with those of training: trays' names say nothing about plants'."""
    if not (own := model.provenance.group):
        return None
    nouns = {group_noun(own), group_noun(study.group)} - {"group"}
    return column_called(study.samples.columns, own) or (study.group if len(nouns) < 2 else None)


def _overlap(study: Study, known: np.ndarray, namesakes: np.ndarray, scored: np.ndarray) -> Iterator[Finding]:
    """`known` marks the rows of plants with an input among the training data, and `namesakes` those named like one."""
    groups, evidence = plural(group_noun(study.group)), {"rows": int(known.sum())}
    if known[scored].any():
        message = f"The model was trained on these very {groups}, so this score says nothing about new plants."
        yield Finding("training_data", "serious", message, "Evaluate on other plants.", evidence)
        return
    if known.any():
        message = f"{known.sum()} of {len(known)} inputs are training data or of its {groups}, and are in no score."
        yield Finding("training_data", "warning", message, "Check that the other rows are of other plants.", evidence)
    if count := len(np.unique(study.plants[namesakes])):
        message = f"{count} of the {counted(study.plant_count, group_noun(study.group))} have a name from training"
        remedy, evidence = "If they are other plants that reuse the names, give `new_plants=True`.", {"plants": count}
        if namesakes[scored].any():
            message += ", so the model may only be recognising them."
            yield Finding("training_names", "serious", message, remedy, evidence)
        else:
            yield Finding("training_names", "warning", f"{message}, and are in no score.", remedy, evidence)


def _too_good(model: Model, study: Study, evaluation: Evaluation) -> Iterator[Finding]:
    """Training plants that were renamed, or never named, give themselves away by a score that new ones didn't get."""
    if not (own := model.validation) or not evaluation.skill:
        return
    before, now = own.metrics[own.headline], evaluation.metrics[own.headline]
    if _same_grouping(model, study):
        # Names that differ speak for new plants, so it takes a leap from no skill.
        suspect = not own.skill and now.value - max(before.value, 0) >= _LEAP
    else:
        suspect = not own.skill or now.low > before.high
    if suspect:
        message = (
            "These may be the training plants again, as they score better than held-out plants did. "
            f"They get {now.value:.2f}, against {before}{'' if own.skill else ' and no skill'} in training."
        )
        remedy = "If you know that they are other plants, give `new_plants=True`."
        evidence = {"score": round(now.value, 3), "in_training": round(before.value, 3)}
        yield Finding("training_plants", "serious", message, remedy, evidence)


def _weaknesses(study: Study, validation: Evaluation, unfamiliar: int) -> Iterator[Finding]:
    for name, score in validation.classes.items():
        if 0 < score.plants < MIN_PLANTS:
            plants = counted(score.plants, group_noun(study.group))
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

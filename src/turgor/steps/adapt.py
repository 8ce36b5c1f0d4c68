"""Taking a model to a new season, site or instrument with a few labelled samples."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from turgor.audit import heeding
from turgor.core.calibration import Calibration, ClassCalibration, ValueCalibration, interpret, softmax
from turgor.core.errors import InputError
from turgor.core.finding import Finding, by_severity
from turgor.core.progress import OnProgress, note, reporting, track
from turgor.core.task import Task
from turgor.core.wording import counted
from turgor.design.choices import Choices, Where
from turgor.design.columns import group_noun
from turgor.design.study import Study
from turgor.io.tables.table import TableSource
from turgor.methods.correction import Correction, corrected_graph, fit_correction
from turgor.model.model import Model, load
from turgor.model.runtime import Graph
from turgor.stats.calibration import calibrate_few, margin_of
from turgor.stats.evaluation import Evaluation, Scored
from turgor.stats.splits import folds
from turgor.stats.summary import MIN_PLANTS, summarise
from turgor.steps.evaluate import study_for, tested_on
from turgor.training.data import gather
from turgor.training.guards import impossible_reasons, widen_guard
from turgor.training.provenance import now, remembered
from turgor.training.study import note_left_out
from turgor.training.validate import pool

# Nine is the fewest that can set a 90% range.
MIN_SAMPLES, MAX_SAMPLES = 9, 1000
_FOLDS = 10
# Boldness, and the share of the error so far that it must get under: few samples often favour the bold by luck.
_STEPS = ((1.0, 1.0), (5.0, 0.8))
_SINGLE_PLANTS = ("plant", "pot", "tree", "vine", "seedling", "sapling", "bush", "individual")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AdaptedModel(Model):
    """A Model, with how it compares with the one that it was made from. Once saved and loaded, it is a plain Model."""

    before: Evaluation
    """The old model on the new samples."""
    after: Evaluation
    """This model on the same samples, each held out with its plant. It is also the `validation`."""
    corrected: bool
    """False where the old predictor was kept, and only its plausible answers and guards were set anew."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each metric: its value and interval, before and after."""
        parts = [
            each.to_frame().set_index("metric").set_axis([when, f"{when}_low", f"{when}_high"], axis=1)
            for when, each in (("before", self.before), ("after", self.after))
        ]
        return pd.concat(parts, axis=1).reset_index()


def adapt(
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
    trained_for: str = "",
    progress: OnProgress | None = None,
) -> AdaptedModel:
    """Take a model to a new season, site or instrument, from 10 to 50 labelled samples.

    The original training data is not needed.

    Args:
        model: A model, or its file. It is left as it is.
        *data: As for `train`, and so are `target`, `group`, `labels`, `plant`, `plant_pattern`, `day`,
            `day_pattern`, `date_order`, `wavelengths_nm` and `progress`.
        new_plants: States that these are other plants than those of training, even where their names are the same.
        trained_for: The new crop and conditions, in your words. Without it, the model keeps its description.

    Returns:
        A new Model, which also has the scores `before` and `after`, and `to_frame()` to set them side by side.

    Example:
        >>> new = turgor.adapt("model.turgor", "new-site.csv")
        >>> new.to_frame()
        >>> new.save("new-site.turgor")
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
        study, inputs = _usable(model, study_for(model, samples, target, group))
        return _adapted(model, study, inputs, new_plants, trained_for or model.provenance.trained_for)


def _adapted(model: Model, study: Study, inputs: np.ndarray, new_plants: bool, trained_for: str) -> AdaptedModel:
    # The old model's test tells which rows may be of its training plants. They would set too narrow a range.
    old = tested_on(model, study, new_plants)
    assert old.scored
    assert old.validation
    kept = ~study.named | np.isin(np.arange(len(inputs)), old.scored.rows)
    note_left_out([(name, "it may be of a training plant") for name in compress(study.samples.ids, ~kept)])
    study, inputs = _enough(study[kept]), inputs[kept]

    scores, embedding = model.embedded(inputs)
    weights, biases = _to_log_odds(model.calibration)
    x = np.column_stack([scores @ weights + biases, embedding])
    task = Task(x, study.y, study.plants, model.target)
    margins = scores[:, model.target.width :]
    scored = _cross_validate(model, task, margins, np.flatnonzero(study.named))
    after = summarise(scored, study.group)
    doubts = [finding for finding in old.findings if finding.severity == "serious"]
    doubts += _unproven(model, heeding(doubts, after))
    after = heeding(doubts, after)

    correction, calibration, widening, corrected = _choose(model, task, margins)
    on_old, on_embedding = np.split(correction.weights, [model.target.width])
    on_scores = Correction(np.vstack([weights @ on_old, on_embedding]), biases @ on_old + correction.offset)
    on_scores = on_scores.with_margins(widening) if margins.size else on_scores
    guard, guard_arrays = widen_guard(model, inputs, embedding, study.plants, corrected)
    step = {"samples": len(task), "corrected": corrected, "before": asdict(old.validation)["metrics"]}
    known = model.value_range
    new = replace(
        model,
        calibration=calibration,
        guard=guard,
        validation=after,
        findings=by_severity([*model.findings, *doubts]),
        details=model.details | {"adaptations": [*model.details.get("adaptations", []), step]},
        provenance=replace(model.provenance, created=now(), trained_for=trained_for),
        value_range=known and (min(known[0], float(study.y.min())), max(known[1], float(study.y.max()))),
        graph=Graph(corrected_graph(model.graph.onnx, on_scores)),
        arrays=model.arrays | guard_arrays | remembered(study, model.arrays),
        probe=(inputs[:4], np.hstack([correction(x[:4]), widening * margins[:4]])),
        study=study,
        scored=scored,
    )
    as_model = {field.name: getattr(new, field.name) for field in fields(Model)}
    return AdaptedModel(**as_model, before=old.validation, after=after, corrected=corrected)


def _usable(model: Model, study: Study) -> tuple[Study, np.ndarray]:
    """The samples that can teach something (real plants that the model has not seen), and their prepared inputs."""
    if len(study.y) > MAX_SAMPLES:
        raise InputError(
            f"There are {len(study.y)} samples, over adapt's limit of {MAX_SAMPLES}. Train a model on them."
        )
    inputs = model.modality.prepare(model.recipe, study.samples.inputs)[0]
    reasons = np.array(impossible_reasons(model, inputs), dtype=object)
    reasons[model.has_seen(study.digests)] = "the model was trained on it"
    note_left_out([(name, reason) for name, reason in zip(study.samples.ids, reasons, strict=True) if reason])
    study, inputs = _enough(study[reasons == ""]), inputs[reasons == ""]
    if study.plant_count < MIN_PLANTS:
        if (noun := group_noun(study.group)) in _SINGLE_PLANTS:
            raise InputError(
                f"The samples are of only {counted(study.plant_count, noun)}, so adapting would learn to tell those "
                "apart. Take them from ten plants or so, and from three at the least."
            )
        note(f"{study.group!r} has fewer than three values here, so each sample is taken as a plant of its own.")
        study = replace(study, group=None, plants=study.copies, named=np.ones(len(study.y), dtype=bool))
    return study, inputs


def _enough(study: Study) -> Study:
    if (count := len(set(study.copies))) < MIN_SAMPLES:
        raise InputError(
            f"Only {count} different, new, labelled samples are usable. Adapting takes 10 to 50: add some."
        )
    if len(set(study.y)) < 2:
        raise InputError(f"All samples have the same {study.target.column!r}. Add both stressed and unstressed plants.")
    return study


def _unproven(model: Model, after: Evaluation) -> Iterator[Finding]:
    """A few rows are too few to see repeats in, so unnamed ones can keep a model's skill but never give it."""
    if after.skill and not after.group and not (model.validation and model.validation.skill):
        message = (
            "The model had shown no skill before it was adapted, and the new samples don't name three plants or more, "
            "so its new score may rest on repeats of the same few."
        )
        remedy = "Add a column that names each row's plant, even if each row is another, and give it as `group=`."
        yield Finding("unnamed_repeats", "serious", message, remedy)


def _cross_validate(model: Model, task: Task, margins: np.ndarray, rows: np.ndarray) -> Scored:
    """The choice to correct or not is made anew inside each fold, so that it doesn't flatter the score."""
    parts = []
    for train, test in track(list(folds(task.y[rows], task.plants[rows], 0, _FOLDS)), "Testing on unseen plants"):
        correction, calibration, widening, _ = _choose(model, task[rows[train]], margins[rows[train]])
        scores = np.hstack([correction(np.asarray(task.x)[rows[test]]), widening * margins[rows[test]]])
        parts.append((rows[test], interpret(calibration, scores)))
    return pool(task, parts)


def _choose(model: Model, task: Task, margins: np.ndarray) -> tuple[Correction, Calibration, float, bool]:
    """A correction if it does better on held-out plants than the old predictor does, and else none.

    `margins` has a column if the model gives each input its own. They are kept, times the factor that is returned.
    """
    kind, old, x = model.kind, model.calibration, np.asarray(task.x)
    unchanged = Correction.none(task)(x)
    splits = list(folds(task.y, task.plants, 0, _FOLDS))

    def loss(outputs: np.ndarray) -> float:
        return float((((outputs if task.target.is_value else softmax(outputs)) - task.columns()) ** 2).sum())

    chosen, best = 0.0, unchanged
    for boldness, share in _STEPS:
        held_out = np.empty_like(unchanged)
        for train, test in splits:
            held_out[test] = fit_correction(kind, task[train], boldness)(x[test])
        if loss(held_out) < share * loss(best):
            chosen, best = boldness, held_out
    correction = fit_correction(kind, task, chosen) if chosen else Correction.none(task)
    if not margins.size:
        return correction, calibrate_few(best, task.y, task.plants, task.target, old), 1.0, bool(chosen)
    widening = margin_of((best - task.columns())[:, 0] / margins[:, 0], task.plants)
    return correction, ValueCalibration(widening * float(np.median(margins)), True), widening, bool(chosen)


def _to_log_odds(calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(calibration, ClassCalibration):
        return np.array(calibration.weights), np.array(calibration.biases)
    return np.eye(1 + calibration.own_margins, 1), np.zeros(1)

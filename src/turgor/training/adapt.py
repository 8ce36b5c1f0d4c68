"""Taking a model to a new season, site or instrument with a few labelled samples."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from turgor.core.calibration import Calibration, ClassCalibration, interpret, softmax
from turgor.core.errors import InputError
from turgor.core.evaluation import Evaluation
from turgor.core.modality import Kind
from turgor.core.progress import note
from turgor.core.samples import Samples
from turgor.core.study import Study
from turgor.core.task import Task
from turgor.methods.correction import Correction, corrected_graph, fit_correction
from turgor.model.model import Model
from turgor.model.runtime import Graph
from turgor.stats.calibration import calibrate_few
from turgor.stats.evaluation import MIN_PLANTS, summarise
from turgor.stats.splits import folds
from turgor.training.data import gather
from turgor.training.evaluate import study_for
from turgor.training.guards import impossible_reasons, widen_guard
from turgor.training.provenance import now, remembered
from turgor.training.study import note_left_out
from turgor.training.validate import pool

# Nine is the fewest that can set a 90% range.
MIN_SAMPLES, MAX_SAMPLES = 9, 1000
_FOLDS = 10
# Boldness, and the share of the error so far that it must get under: few samples often favour the bold by luck.
_STEPS = ((1.0, 1.0), (5.0, 0.8))


@dataclass(frozen=True, eq=False)
class Adaptation:
    model: Model
    before: Evaluation
    """The old model on the new samples. The new model's `validation` has the same samples, each held out."""
    corrected: bool
    """False where the old predictor was kept, and only its confidence and guards were set anew."""


def adapt(
    model: Model,
    *data: Any,
    target: Any = None,
    group: Any = None,
    labels: str | Path | None = None,
    wavelengths_nm: Any = None,
    trained_for: str = "",
    **join: str,
) -> Model:
    """A new model for the site that `data` comes from. The original training data is not needed."""
    return run_adaptation(model, *gather(data, target, group, labels, wavelengths_nm, **join), trained_for).model


def run_adaptation(
    model: Model, samples: Samples, target: str | None, group: str | None, trained_for: str = ""
) -> Adaptation:
    kind = model.kind
    study, inputs = _new_study(model, samples, target, group)
    scores, embedding = model.embedded(inputs)
    weights, biases = _to_log_odds(model.calibration)
    task = Task(np.column_stack([scores @ weights + biases, embedding]), study.y, study.plants, model.target)

    # The choice to correct or not is made anew inside each fold, so that the score after is not flattered by it.
    named, parts = np.flatnonzero(study.named), []
    for train, test in folds(task.y[named], task.plants[named], 0, _FOLDS):
        correction, calibration, _ = _choose(kind, task[named[train]], model.calibration)
        parts.append((named[test], interpret(calibration, correction(np.asarray(task.x)[named[test]]))))
    after = pool(task, parts)
    before = summarise(replace(after, predictions=model.interpret(scores[after.rows])), study.group)

    correction, calibration, corrected = _choose(kind, task, model.calibration)
    on_old, on_embedding = np.split(correction.weights, [model.target.width])
    on_scores = Correction(np.vstack([weights @ on_old, on_embedding]), biases @ on_old + correction.offset)
    guard, guard_arrays = widen_guard(model, inputs, embedding, study.plants)
    step = {"samples": len(task), "corrected": corrected, "before": asdict(before)["metrics"]}
    adapted = replace(
        model,
        calibration=calibration,
        guard=guard,
        validation=summarise(after, study.group),
        details=model.details | {"adaptations": [*model.details.get("adaptations", []), step]},
        provenance=replace(
            model.provenance,
            created=now(),
            trained_for=trained_for or model.provenance.trained_for,
        ),
        graph=Graph(corrected_graph(model.graph.onnx, kind, on_scores)),
        arrays=model.arrays | guard_arrays | remembered(study, model.arrays),
        probe=(inputs[:4], correction(np.asarray(task.x)[:4])),
    )
    return Adaptation(adapted, before, corrected)


def _new_study(model: Model, samples: Samples, target: str | None, group: str | None) -> tuple[Study, np.ndarray]:
    """The samples that can teach something (real plants that the model has not seen), and their prepared inputs."""
    study = study_for(model, samples, target, group)
    if len(study.y) > MAX_SAMPLES:
        raise InputError(
            f"There are {len(study.y)} samples, over adapt's limit of {MAX_SAMPLES}. Train a model on them."
        )
    inputs = model.modality.prepare(model.recipe, study.samples.inputs)[0]
    reasons = np.array(impossible_reasons(model, inputs), dtype=object)
    reasons[model.has_seen(study.digests)] = "the model was trained on it"
    note_left_out([(name, reason) for name, reason in zip(study.samples.ids, reasons, strict=True) if reason])
    study, inputs = study[reasons == ""], inputs[reasons == ""]
    if study.plant_count < MIN_PLANTS:
        if study.group:
            note(f"{study.group!r} has fewer than three values here, so each sample is taken as a plant of its own.")
        study = replace(study, group=None, plants=study.copies, named=np.ones(len(study.y), dtype=bool))
    if (count := len(set(study.copies))) < MIN_SAMPLES:
        raise InputError(
            f"Only {count} different, new, labelled samples are usable. Adapting takes 10 to 50: add some."
        )
    if len(set(study.y)) < 2:
        raise InputError(f"All samples have the same {study.target.column!r}. Add both stressed and unstressed plants.")
    return study, inputs


def _choose(kind: Kind, task: Task, old: Calibration) -> tuple[Correction, Calibration, bool]:
    """A correction if it does better on held-out plants than the old predictor does, and else none."""
    x = np.asarray(task.x)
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
    return correction, calibrate_few(best, task.y, task.plants, task.target, old), bool(chosen)


def _to_log_odds(calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(calibration, ClassCalibration):
        return np.array(calibration.weights), np.array(calibration.biases)
    return np.eye(1), np.zeros(1)

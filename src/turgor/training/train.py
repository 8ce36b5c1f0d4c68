"""From data to a validated model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from turgor.audit import audit
from turgor.core.evaluation import Scored
from turgor.core.samples import Photos, Samples
from turgor.core.study import Study
from turgor.core.task import Options
from turgor.methods.registry import choose_methods
from turgor.model.model import Model
from turgor.model.runtime import Graph
from turgor.training.data import gather, take_join
from turgor.training.guards import fit_guard
from turgor.training.provenance import provenance, remembered
from turgor.training.study import design, task_for
from turgor.training.validate import cross_validate, fit_calibrated, outer_splits, summarise_folds

_PROBE_ROWS = {"spectra": 64, "photos": 4}


@dataclass(frozen=True, eq=False)
class Run:
    """A model with the labelled data that it was trained or tested on: all that a summary or a report needs."""

    model: Model
    study: Study
    scored: Scored | None


def train(
    *data: Any,
    target: Any = None,
    group: Any = None,
    order: Sequence[str] | None = None,
    labels: str | Path | None = None,
    wavelengths_nm: Any = None,
    validate: bool = True,
    trained_for: str = "",
    **options: Any,
) -> Model:
    """Train a model and estimate how it will do on new plants.

    `target` and `group` are column names, or a label and a plant name for each row. `labels` is a sheet to join.
    `options` are `method`, `seed` and the other fields of Options,
    and `plant`, `plant_pattern`, `day` and `date_order`.
    """
    samples, target, group = gather(data, target, group, labels, wavelengths_nm, **take_join(options))
    return run_training(samples, target, group, order, Options(**options), validate, trained_for).model


def run_training(
    samples: Samples,
    target: str | None,
    group: str | None,
    order: Sequence[str] | None,
    options: Options,
    validate: bool = True,
    trained_for: str = "",
) -> Run:
    kind = samples.kind
    choose_methods(kind, [options.method], options)  # a wrong name or option is refused before any long work
    study = design(samples, target, group, order)
    recipe, task = task_for(study, options)
    scored = cross_validate(kind, task, outer_splits(study, options.seed)) if validate else None
    validation = summarise_folds(scored, study.group) if scored else None

    fitted = fit_calibrated(kind, task)
    guard, guard_arrays = fit_guard(study, recipe, task, fitted.fit)
    probe = np.unique(np.linspace(0, len(task) - 1, _PROBE_ROWS[kind]).astype(int))
    model = Model(
        method=options.method,
        target=study.target,
        recipe=recipe,
        calibration=fitted.calibration,
        guard=guard,
        validation=validation,
        findings=audit(study, task, scored, validation),
        details=fitted.fit.details,
        provenance=provenance(study, options.seed, [options.method], trained_for),
        graph=Graph(fitted.fit.graph().SerializeToString()),
        arrays=fitted.fit.arrays | guard_arrays | typical_spectra(study) | remembered(study, {}),
        probe=(
            study.samples.modality.prepare(recipe, study.samples.inputs[probe])[0],
            fitted.fit.scores(task.x[probe]),
        ),
    )
    return Run(model, study, scored)


def typical_spectra(study: Study) -> dict[str, np.ndarray]:
    """What explanations compare one spectrum with."""
    if isinstance(study.samples.inputs, Photos):
        return {}
    values = study.samples.inputs.values
    found = {"mean_spectrum": values.mean(axis=0), "band_sd": values.std(axis=0)}
    if not study.target.is_value:
        found["class_means"] = np.array([values[study.y == code].mean(axis=0) for code in range(study.target.width)])
    return found

"""Methods side by side, on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from turgor.audit import audit
from turgor.core.calibration import Predictions, interpret
from turgor.core.errors import InputError
from turgor.core.evaluation import Estimate, Evaluation, Scored
from turgor.core.finding import Finding
from turgor.core.progress import track
from turgor.core.samples import Samples
from turgor.core.study import Study
from turgor.core.target import Target
from turgor.core.task import Options, Task
from turgor.methods.registry import choose_methods, default_methods
from turgor.model.manifest import Provenance
from turgor.stats.evaluation import lead
from turgor.stats.imbalance import thin_to_ratio
from turgor.stats.metrics import metrics, plant_sums
from turgor.training.data import gather, take_join
from turgor.training.provenance import provenance
from turgor.training.study import design, task_for
from turgor.training.validate import Fitted, fit_calibrated, outer_splits, pool, summarise_folds

# Scoring every training photo again would cost as much as an epoch.
TRAINING_ROWS = 1000


@dataclass(frozen=True)
class MethodResult:
    """One method at one imbalance ratio. Figures other than `held_out` are means over the folds."""

    method: str
    ratio: float | None
    """Of the largest class to the smallest in the training folds; None for the data as it is."""
    held_out: Evaluation
    training: dict[str, float]
    """Metrics and `loss` on rows that the method was fitted on."""
    tuning: dict[str, float]
    """The same on the training plants that it held out to tune itself: the peach paper's validation set."""
    held_out_loss: float
    gap: float
    """The headline metric in training, less that on held-out plants."""
    seconds: float
    epochs: float | None
    curves: list[dict[str, float]]
    """A network's learning curves in the first fold."""
    behind: Estimate | None = None
    """How far the headline is below that of the best method at this ratio, paired by plant; None for the best."""


def score_method(study: Study, task: Task, ratio: float | None = None) -> tuple[MethodResult, Scored]:
    """With a ratio, the training folds are thinned to it."""
    seed = task.options.seed
    splits = outer_splits(study, seed)
    if ratio:
        splits = [(train[thin_to_ratio(study.y[train], ratio, seed)], test) for train, test in splits]
    parts, training, tuning, seconds, details = [], [], [], [], []
    for train, test in track(splits, task.options.method + (f" at {ratio:g} to 1" if ratio else "")):
        fold = task[train]
        fitted = fit_calibrated(study.samples.kind, fold)
        parts.append((test, fitted.predict(task.x[test])))
        inside, outside = _own_figures(fitted, fold)
        training.append(inside)
        tuning.append(outside)
        seconds.append(fitted.seconds)
        details.append(fitted.fit.details)
    scored = pool(task, parts)
    held_out, trained = summarise_folds(scored, study.group), _mean(training)
    entry = MethodResult(
        method=task.options.method,
        ratio=ratio,
        held_out=held_out,
        training=trained,
        tuning=_mean(tuning),
        held_out_loss=_figures(scored.predictions, scored.truth, task.target)["loss"],
        gap=trained[held_out.headline] - held_out.metrics[held_out.headline].value,
        seconds=float(np.mean(seconds)),
        epochs=float(np.mean([each["epochs"] for each in details])) if "epochs" in details[0] else None,
        curves=details[0].get("curves", []),
    )
    return entry, scored


def _own_figures(fitted: Fitted, task: Task) -> tuple[dict[str, float], dict[str, float]]:
    """On the rows that it was fitted on, and on those that it held out."""
    held = np.isfinite(fitted.fit.held_out).all(axis=1)
    rows = np.flatnonzero(held if held.all() else ~held)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:TRAINING_ROWS])
    return (
        _figures(fitted.predict(task.x[rows]), task.y[rows], task.target),
        _figures(interpret(fitted.calibration, fitted.fit.held_out[held]), task.y[held], task.target),
    )


def _figures(found: Predictions, truth: np.ndarray, target: Target) -> dict[str, float]:
    figures = metrics(plant_sums(truth, found.predicted, np.zeros(len(truth)), target)[0], target)
    if target.is_value:
        losses = (found.predicted - truth) ** 2
    else:
        losses = -np.log(found.probabilities[np.arange(len(truth)), truth].clip(1e-12))
    return {name: float(value) for name, value in figures.items()} | {"loss": float(losses.mean())}


def _mean(folds: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([fold[name] for fold in folds])) for name in folds[0]}


@dataclass(frozen=True, eq=False)
class Comparison:
    entries: tuple[MethodResult, ...]
    """By ratio, then from best to worst."""
    findings: tuple[Finding, ...]
    provenance: Provenance
    study: Study = field(repr=False)
    scored: Scored = field(repr=False)
    """The held-out rows of the first entry."""


def compare(
    *data: Any,
    target: Any = None,
    group: Any = None,
    order: Sequence[str] | None = None,
    labels: str | Path | None = None,
    wavelengths_nm: Any = None,
    methods: Sequence[str] | None = None,
    imbalance: Sequence[float] | None = None,
    **options: Any,
) -> Comparison:
    """Cross-validate several methods on the same folds. The data arguments and `options` are those of `train`."""
    samples, target, group = gather(data, target, group, labels, wavelengths_nm, **take_join(options))
    return run_comparison(samples, target, group, order, Options(**options), methods, imbalance)


def run_comparison(
    samples: Samples,
    target: str | None,
    group: str | None,
    order: Sequence[str] | None,
    options: Options,
    methods: Sequence[str] | None = None,
    imbalance: Sequence[float] | None = None,
) -> Comparison:
    kind = samples.kind
    methods = list(dict.fromkeys(methods or default_methods(kind)))
    choose_methods(kind, methods, options)
    imbalance = list(dict.fromkeys(imbalance or ()))
    study = design(samples, target, group, order)
    if imbalance and (study.target.is_value or not all(1 <= ratio < np.inf for ratio in imbalance)):
        raise InputError("`imbalance=` needs a target of classes, and ratios of 1 or more, such as 1,10,50.")
    tasks = {method: task_for(study, replace(options, method=method))[1] for method in methods}

    ranked: list[tuple[MethodResult, Scored]] = []
    for ratio in imbalance or (None,):
        ranked += _rank([score_method(study, task, ratio) for task in tasks.values()])
    best, scored = ranked[0]
    findings = audit(study, tasks[best.method], scored, best.held_out)
    made = provenance(study, options.seed, methods)
    return Comparison(tuple(entry for entry, _ in ranked), findings, made, study, scored)


def _rank(results: list[tuple[MethodResult, Scored]]) -> list[tuple[MethodResult, Scored]]:
    best, *others = sorted(results, key=lambda result: -result[0].held_out.metrics[result[1].target.headline].value)
    return [best, *((replace(entry, behind=lead(best[1], rows)), rows) for entry, rows in others)]

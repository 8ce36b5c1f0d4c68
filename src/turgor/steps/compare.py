"""Methods side by side, on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from turgor.audit import audit, without_skill_if_leaked
from turgor.core.calibration import Predictions, interpret
from turgor.core.errors import InputError
from turgor.core.finding import Finding
from turgor.core.input_counts import InputCounts
from turgor.core.progress import OnProgress, reporting, track
from turgor.core.result import Result, figure_of
from turgor.core.target import Target
from turgor.core.task import Options, Task
from turgor.design.choices import Choices, Where
from turgor.design.study import Study
from turgor.io.tables.table import TableSource
from turgor.methods.registry import choose_methods, default_methods, find_method
from turgor.model.manifest import Provenance
from turgor.spectra.selection import BandChoice
from turgor.stats.evaluation import METRIC_NAMES, Estimate, Evaluation, Scored
from turgor.stats.metrics import overall_metrics
from turgor.stats.splits import thin_to_ratio
from turgor.stats.summary import lead
from turgor.training.data import gather, with_bands
from turgor.training.provenance import provenance
from turgor.training.study import make_study, task_for
from turgor.training.validate import Fitted, fit_calibrated, outer_splits, pool, summarise_folds

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
    frozen_features: bool = False
    """Whether `seconds` leaves out features that are computed once for all folds."""


def score_method(study: Study, task: Task, ratio: float | None = None) -> tuple[MethodResult, Scored]:
    """Cross-validate one method. With a ratio, the training folds are thinned to it."""
    method, seed = task.options.method, task.options.seed
    splits = outer_splits(study, seed)
    if ratio:
        splits = [(train[thin_to_ratio(study.y[train], ratio, seed)], test) for train, test in splits]
    parts, training, tuning, seconds, details = [], [], [], [], []
    for train, test in track(splits, f"{method} at {ratio:g} to 1" if ratio else method):
        fold = task[train]
        fitted = fit_calibrated(study.samples.kind, fold)
        parts.append((test, fitted.predict(task.x[test])))
        training.append(_training_metrics(fitted, fold))
        tuning.append(_tuning_metrics(fitted, fold))
        seconds.append(fitted.seconds)
        details.append(fitted.fit.details)
    scored = pool(task, parts)
    held_out = summarise_folds(scored, study.group, independent_rows=study.independent_rows)
    in_training = _mean_over_folds(training)
    result = MethodResult(
        method=method,
        ratio=ratio,
        held_out=held_out,
        training=in_training,
        tuning=_mean_over_folds(tuning),
        held_out_loss=_metrics_and_loss(scored.predictions, scored.truth, task.target)["loss"],
        gap=in_training[held_out.headline] - held_out.score.value,
        seconds=float(np.mean(seconds)),
        epochs=float(np.mean([each["epochs"] for each in details])) if "epochs" in details[0] else None,
        curves=details[0].get("curves", []),
        frozen_features=find_method(study.samples.kind, method).frozen_features,
    )
    return result, scored


def _training_metrics(fitted: Fitted, task: Task) -> dict[str, float]:
    held_out = np.isfinite(fitted.fit.held_out).all(axis=1)
    # A method that cross-validates holds out every row in turn, and is then fitted on them all.
    rows = np.arange(len(task)) if held_out.all() else np.flatnonzero(~held_out)
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:TRAINING_ROWS])
    return _metrics_and_loss(fitted.predict(task.x[rows]), task.y[rows], task.target)


def _tuning_metrics(fitted: Fitted, task: Task) -> dict[str, float]:
    held_out = np.isfinite(fitted.fit.held_out).all(axis=1)
    predictions = interpret(fitted.calibration, fitted.fit.held_out[held_out])
    return _metrics_and_loss(predictions, task.y[held_out], task.target)


def _metrics_and_loss(predictions: Predictions, truth: np.ndarray, target: Target) -> dict[str, float]:
    """The `loss` is the mean squared error of a value, or the log loss of classes."""
    if target.is_value:
        losses = (predictions.predicted - truth) ** 2
    else:
        losses = -np.log(predictions.probabilities[np.arange(len(truth)), truth].clip(1e-12))
    return overall_metrics(truth, predictions.predicted, target) | {"loss": float(losses.mean())}


def _mean_over_folds(folds: list[dict[str, float]]) -> dict[str, float]:
    return {name: float(np.mean([fold[name] for fold in folds])) for name in folds[0]}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Several methods, each scored on the same folds."""

    entries: tuple[MethodResult, ...]
    """By ratio, then from best to worst."""
    findings: tuple[Finding, ...]
    provenance: Provenance
    study: Study
    scored: Scored
    """The held-out rows of the first entry."""

    def __repr__(self) -> str:
        entries = self.by_ratio[0]
        scores = ", ".join(f"{entry.method} {entry.held_out.score.value:.2f}" for entry in entries)
        return f"<turgor.Comparison by {METRIC_NAMES[entries[0].held_out.headline]}: {scores}>"

    @property
    def input_counts(self) -> InputCounts:
        """How many inputs were read, used and refused."""
        return self.study.samples.input_counts

    @property
    def by_ratio(self) -> list[list[MethodResult]]:
        """The entries at each imbalance ratio. There is one list where no ratios were given."""
        return [list(entries) for _, entries in groupby(self.entries, lambda entry: entry.ratio)]

    def plot(self) -> "Figure":
        """Draw each method's held-out score, with its interval."""
        return figure_of(self)

    def to_frame(self) -> pd.DataFrame:
        """A row for each entry: the headline metric and its interval, that metric in training, and the others."""
        rows = []
        for entry in self.entries:
            held_out = entry.held_out
            row = {
                "method": entry.method,
                "ratio": entry.ratio,
                held_out.headline: held_out.score.value,
                "low": held_out.score.low,
                "high": held_out.score.high,
                "skill": held_out.skill,
                "in_training": entry.training[held_out.headline],
                "seconds": entry.seconds,
            }
            rows.append(row | {name: estimate.value for name, estimate in held_out.telling_metrics.items()})
        return pd.DataFrame(rows).dropna(axis=1, how="all")


def compare(
    *data: Any,
    target: str | ArrayLike | None = None,
    group: str | ArrayLike | None = None,
    order: Sequence[str] | None = None,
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
    bands: BandChoice | None = None,
    exclude: BandChoice | None = None,
    methods: Sequence[str] | None = None,
    imbalance: Sequence[float] | None = None,
    seed: int = 0,
    components: int | None = None,
    preprocessing: str | None = None,
    epochs: int | None = None,
    width: float = 1.0,
    size_px: int | None = None,
    schedule: str = "auto",
    weights: str | Path | None = None,
    random_start: bool = False,
    progress: OnProgress | None = None,
) -> Comparison:
    """Cross-validate several methods on the same folds, and say whether a lead is real.

    Args:
        *data: As for `train`, and so are `target`, `group`, `independent_rows`, `order`, `labels`, `plant`,
            `plant_pattern`, `day`, `day_pattern`, `date_order`, `in_year`, `where`, `wavelengths_nm`, `bands`,
            `exclude` and `progress`.
        methods: Their names. By default, all that are installed for spectra, and `auto` and `fast` for photos.
        imbalance: Ratios of the largest class to the smallest. The training folds are thinned to each in turn.
        seed: As for `train`, and so are `components`, `preprocessing`, `epochs`, `width`, `size_px`, `schedule`,
            `weights` and `random_start`.

    Returns:
        The methods' results from best to worst, with the audit's findings.

    Example:
        >>> turgor.compare("spectra.csv", methods=["auto", "plsda"]).to_frame()
    """
    options = Options(
        seed=seed,
        epochs=epochs,
        width=width,
        size_px=size_px,
        schedule=schedule,
        weights=Path(weights) if weights else None,
        random_start=random_start,
        components=components,
        preprocessing=preprocessing,
    )
    with reporting(progress):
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
        if isinstance(methods, str):
            methods = [methods]
        named = list(dict.fromkeys(methods or ()))
        # A wrong name or option is refused before any long work.
        choose_methods(samples.kind, named or default_methods(samples.kind), options)
        samples = with_bands(samples, bands, exclude)
        study = make_study(samples, target, group, order, independent_rows=independent_rows)
        ratios = [] if imbalance is None else list(dict.fromkeys(imbalance))
        return _compared(study, options, named or default_methods(samples.kind, study.target.is_value), ratios)


def _compared(study: Study, options: Options, methods: list[str], ratios: list[float]) -> Comparison:
    if ratios and (study.target.is_value or not all(1 <= ratio < np.inf for ratio in ratios)):
        raise InputError("`imbalance=` needs a target of classes, and ratios of 1 or more, such as 1,10,50.")
    tasks = {method: task_for(study, replace(options, method=method))[1] for method in methods}
    ranked: list[tuple[MethodResult, Scored]] = []
    for ratio in ratios or (None,):
        ranked += _best_first([score_method(study, task, ratio) for task in tasks.values()])
    best, scored = ranked[0]
    findings = audit(study, tasks[best.method], scored, best.held_out)
    entries = tuple(replace(entry, held_out=without_skill_if_leaked(entry.held_out, findings)) for entry, _ in ranked)
    return Comparison(entries, findings, provenance(study, options.seed, methods), study, scored)


def _best_first(results: list[tuple[MethodResult, Scored]]) -> list[tuple[MethodResult, Scored]]:
    """The results in order, each of the others with how far it is `behind` the best."""
    (best, best_rows), *others = sorted(results, key=lambda result: -result[0].held_out.score.value)
    behind = [(replace(entry, behind=lead(best_rows, rows)), rows) for entry, rows in others]
    return [(best, best_rows), *behind]

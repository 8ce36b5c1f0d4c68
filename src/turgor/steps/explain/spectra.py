"""All that explains a model of spectra."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.finding import Finding
from turgor.core.progress import note
from turgor.core.samples import Spectra
from turgor.core.target import Target
from turgor.core.task import Task
from turgor.core.vectors import TINY
from turgor.methods.pls import Components, components
from turgor.model.leaf_water.by_range import UNCALIBRATED, UncalibratedPart
from turgor.model.model import Model
from turgor.spectra.recipe import SpectraRecipe
from turgor.stats.splits import folds
from turgor.steps.explain import sentences, wavelengths
from turgor.steps.explain.cases import Cases, stratified_order
from turgor.steps.explain.layers import Layer
from turgor.steps.explain.margin import Deletion, predict
from turgor.steps.explain.recurrence import Recurrence, recurrence
from turgor.steps.explain.sentences import label_text, prediction_text

_VIP_SPECTRA = 1000
_VIP_COMPONENTS = 12
_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class ExplainedSpectrum:
    id: str
    name: str
    """The id as pages show it."""
    truth: str
    predicted: str
    unfamiliar: str
    """The guard's reason, or ""."""
    values: np.ndarray
    evidence: np.ndarray

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "truth": self.truth,
            "predicted": self.predicted,
            "unfamiliar": self.unfamiliar,
            "evidence": self.evidence.tolist(),
        }


@dataclass(frozen=True, eq=False)
class PLSTables:
    """What is published of a PLS model."""

    coefficients: pd.DataFrame
    """A row for each band. Each equation has a column, followed by its 95% limits."""
    intercepts: dict[str, float]
    """By the name of that column."""
    errors: np.ndarray
    """The RMSECV with 1, 2, ... components."""


@dataclass(frozen=True, eq=False)
class SpectraExplanation:
    recipe: SpectraRecipe
    count: int
    """Of the spectra that `importance` is the mean of."""
    importance: np.ndarray
    deletion: Deletion
    vip: np.ndarray | None
    examples: list[ExplainedSpectrum]
    recurrence: Recurrence
    correlation: np.ndarray | None
    """Of each band alone with the target."""
    pls: PLSTables | None
    findings: tuple[Finding, ...] = ()

    @property
    def peaks(self) -> list[int]:
        """The bands to name: those that recur or, where nothing was refitted, the highest of this one fit."""
        if self.recurrence.folds is None:
            return wavelengths.peaks(self.recipe, self.importance)
        return [region.peak for region in self.recurrence.regions]

    @property
    def summary(self) -> str:
        return sentences.of_spectra(self.recurrence.outcome, self.recipe, self.peaks)

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame({"band": self.recipe.axis, "name": self.recipe.bands, "importance": self.importance})
        if self.recurrence.folds is not None:
            frame["importance_low"] = self.recurrence.folds.min(axis=0)
            frame["importance_high"] = self.recurrence.folds.max(axis=0)
            frame["recurs"] = False
            for region in self.recurrence.regions:
                frame.loc[region.first : region.last, "recurs"] = True
        frame["correlation"] = np.nan if self.correlation is None else self.correlation
        frame["vip"] = np.nan if self.vip is None else self.vip
        return frame.join(self.pls.coefficients) if self.pls else frame

    def to_dict(self) -> dict[str, Any]:
        axis = self.recipe.axis.tolist()
        regions = [
            {"first": axis[region.first], "peak": axis[region.peak], "last": axis[region.last]}
            for region in self.recurrence.regions
        ]
        return {
            "bands": self.to_frame().astype(object).replace({np.nan: None}).to_dict("records"),
            "outcome": self.recurrence.outcome,
            "regions": None if self.recurrence.folds is None else regions,
            "pls": {"intercepts": self.pls.intercepts, "rmsecv": self.pls.errors.tolist()} if self.pls else None,
            "deletion": asdict(self.deletion),
            "examples": [example.to_dict() for example in self.examples],
        }


def explain(
    model: Model, recipe: SpectraRecipe, cases: Cases[Spectra], ids: Sequence[str], layers: Sequence[Layer]
) -> SpectraExplanation:
    """The spectra are on the model's bands. No method for spectra has `layers` to show."""
    values = cases.inputs.values
    drawn = stratified_order(predict(model, values).predicted, model.target)[: wavelengths.SPECTRA]
    if ids:
        shown = cases.rows_named(ids)
    elif len(drawn) <= 2 * _EXAMPLES:
        shown = drawn
    else:
        shown = drawn[: np.clip(model.target.width, 2, _EXAMPLES)]
    importance = wavelengths.importance(model, recipe, values[drawn])
    evidence = wavelengths.evidence(model, recipe, values[shown])
    return SpectraExplanation(
        recipe=recipe,
        count=len(drawn),
        importance=importance,
        deletion=wavelengths.deletion(model, values[drawn], importance),
        vip=model.arrays["pls/vip"] if "pls/vip" in model.arrays else _vip(model, cases),
        examples=[_example(model, cases.one(row), own) for row, own in zip(shown, evidence, strict=True)],
        recurrence=recurrence(model, recipe, cases.study, importance),
        correlation=_correlation(cases, model.target),
        pls=pls_tables(model),
    )


def pls_tables(model: Model) -> PLSTables | None:
    """None for another method, a file of format version 1, or a model whose answers were since corrected."""
    if "pls/coefficients" not in model.arrays or "adaptations" in model.details:
        return None
    names = [f"coefficient_{name}" for name in model.target.classes] or ["coefficient"]
    columns: dict[str, np.ndarray] = {}
    intercepts = {}
    # Of two classes, the first one's equation mirrors the second's.
    for column in [1] if len(names) == 2 else range(len(names)):
        name = names[column]
        coefficients = model.arrays["pls/coefficients"][:, column]
        margins = model.arrays["pls/margins"][:, column]
        columns[name] = coefficients
        columns[f"{name}_low"] = coefficients - margins
        columns[f"{name}_high"] = coefficients + margins
        intercepts[name] = float(model.arrays["pls/intercept"][column])
    return PLSTables(pd.DataFrame(columns), intercepts, model.arrays["pls/errors"])


def is_unordered(target: Target) -> bool:
    """Whether a correlation with it can have no sign."""
    return target.kind == "classes" and target.width > 2


def explain_one(model: Model, recipe: SpectraRecipe, spectrum: Spectra) -> dict[str, Any]:
    values, _ = model.modality.prepare(recipe, spectrum)
    (evidence,) = wavelengths.evidence(model, recipe, values)
    prediction = prediction_text(model.target, predict(model, values))
    return {
        "bands": recipe.axis.tolist(),
        "unit": "nm" if recipe.wavelengths_nm else "band",
        "values": values[0].tolist(),
        "evidence": (evidence / (np.abs(evidence).max() or 1.0)).round(4).tolist(),
        "summary": sentences.of_one_spectrum(prediction, recipe, wavelengths.peaks(recipe, evidence)),
    }


def _example(model: Model, case: Cases[Spectra], evidence: np.ndarray) -> ExplainedSpectrum:
    readings = model.assess(case.inputs)
    predicted = prediction_text(model.target, model.interpret(readings.scores))
    if isinstance(model, UncalibratedPart):
        note(f"No value is shown: {UNCALIBRATED}.")
        predicted = "no value until the instrument is calibrated"
    return ExplainedSpectrum(
        id=case.ids[0],
        name=case.names[0],
        truth=label_text(model.target, case.truth[0]),
        predicted=predicted,
        unfamiliar="" if readings.status[0] == "uncalibrated" else readings.reasons[0],
        values=case.inputs.values[0],
        evidence=evidence,
    )


def _correlation(cases: Cases[Spectra], target: Target) -> np.ndarray | None:
    """Pearson's r with the value or the class's rank; for classes without an order, the correlation ratio."""
    known = np.isfinite(cases.truth)
    y, x = cases.truth[known], cases.inputs.values[known]
    if len(y) <= _VIP_COMPONENTS or not np.ptp(y):
        return None
    x -= x.mean(axis=0, dtype=float)
    lengths = np.maximum(np.linalg.norm(x, axis=0), TINY)
    if not is_unordered(target):
        y = y - y.mean()
        return y / np.linalg.norm(y) @ x / lengths
    indicators = y[:, None] == np.unique(y)[1:]
    basis = np.linalg.qr(indicators - indicators.mean(axis=0)).Q
    return np.linalg.norm(basis.T @ x, axis=0) / lengths


def _vip(model: Model, cases: Cases[Spectra]) -> np.ndarray | None:
    """A second opinion, from a PLS model of the labelled spectra."""
    rows = np.flatnonzero(np.isfinite(cases.truth))
    known = cases[rows[stratified_order(cases.truth[rows], model.target)[:_VIP_SPECTRA]]]
    if len(known) <= _VIP_COMPONENTS or np.ptp(known.truth) == 0:
        return None
    x = known.inputs.values.astype(float)
    y = known.truth if model.target.is_value else known.truth.astype(int)
    task = Task(x, y, np.arange(len(y)), model.target)
    held_out = np.empty((_VIP_COMPONENTS, *task.columns().shape))
    for train, test in folds(y, task.plants, 0):
        held_out[:, test] = _components(task[train]).path(x[test])
    best_count = int(task.squared_error(held_out).argmin()) + 1
    return _components(task).vip(best_count)


def _components(task: Task) -> Components:
    return components(np.asarray(task.x), task.columns(), task.weights(), _VIP_COMPONENTS)

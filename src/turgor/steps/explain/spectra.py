"""All that explains a model of spectra."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.finding import Finding
from turgor.core.samples import Spectra
from turgor.core.target import Target
from turgor.core.task import Task
from turgor.core.vectors import TINY
from turgor.methods.pls import Components, components
from turgor.model.model import Model
from turgor.spectra.recipe import SpectraRecipe
from turgor.stats.splits import folds
from turgor.steps.explain import wavelengths
from turgor.steps.explain.cases import Cases, in_turns, label_text, prediction_text
from turgor.steps.explain.indices import indices as indices
from turgor.steps.explain.layers import Layer
from turgor.steps.explain.margin import Deletion, predict
from turgor.steps.explain.recurrence import Recurrence, recurrence

_VIP_SPECTRA, _VIP_COMPONENTS = 1000, 12
_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class ExplainedSpectrum:
    id: str
    truth: str
    predicted: str
    unfamiliar: str
    """The guard's reason, or ""."""
    values: np.ndarray
    evidence: np.ndarray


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
    recurrence: Recurrence | None
    correlation: np.ndarray | None
    """Of each band alone with the target."""
    pls: PLSTables | None
    findings: tuple[Finding, ...] = ()

    @property
    def summary(self) -> str:
        if self.recurrence is None:
            places = wavelengths.strongest(self.recipe, self.importance)
            return f"The evidence is strongest {places} in this one fit; another may differ."
        if not self.recurrence.skill:
            return "No region recurs: refitted to these spectra, the method shows no skill."
        if not self.recurrence.regions:
            return "No region recurs: none stands out in every fold, so none should be named."
        places = wavelengths.around(self.recipe, [region.peak for region in self.recurrence.regions])
        return f"The evidence is strongest {places}, which recurs in every fold."

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame({"band": self.recipe.axis, "name": self.recipe.bands, "importance": self.importance})
        if found := self.recurrence:
            frame["importance_low"], frame["importance_high"] = found.folds.min(axis=0), found.folds.max(axis=0)
            frame["recurs"] = [any(each.first <= at <= each.last for each in found.regions) for at in frame.index]
        for name in ("correlation", "vip"):
            frame[name] = np.nan if (values := getattr(self, name)) is None else values
        return frame.join(self.pls.coefficients) if self.pls else frame

    def to_dict(self) -> dict[str, Any]:
        axis = self.recipe.axis.tolist()
        return {
            "bands": self.to_frame().astype(object).replace({np.nan: None}).to_dict("records"),
            "regions": self.recurrence
            and [{end: axis[at] for end, at in asdict(region).items()} for region in self.recurrence.regions],
            "pls": self.pls and {"intercepts": self.pls.intercepts, "rmsecv": self.pls.errors.tolist()},
            "deletion": asdict(self.deletion),
            "examples": [
                {key: getattr(each, key) for key in ("id", "truth", "predicted", "unfamiliar")}
                | {"evidence": each.evidence.tolist()}
                for each in self.examples
            ],
        }


def explain(
    model: Model, recipe: SpectraRecipe, cases: Cases[Spectra], ids: Sequence[str], layers: Sequence[Layer]
) -> SpectraExplanation:
    """The spectra are on the model's bands. No method for spectra has `layers` to show."""
    values = cases.inputs.values
    drawn = in_turns(predict(model, values).predicted, model.target)[: wavelengths.SPECTRA]
    count = len(drawn) if len(drawn) <= 2 * _EXAMPLES else min(max(model.target.width, 2), _EXAMPLES)
    shown = cases.rows_named(ids) if ids else drawn[:count]
    importance = wavelengths.importance(model, recipe, values[drawn])
    evidence = wavelengths.evidence(model, recipe, values[shown])
    return SpectraExplanation(
        recipe=recipe,
        count=len(drawn),
        importance=importance,
        deletion=wavelengths.deletion(model, values[drawn], importance),
        vip=model.arrays["pls/vip"] if "pls/vip" in model.arrays else _vip(model, cases),
        examples=[_example(model, cases[shown[[at]]], each) for at, each in enumerate(evidence)],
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
    # Of two classes, one's equation mirrors the other's.
    for at, name in list(enumerate(names))[len(names) == 2 :]:
        value, margin = (model.arrays[f"pls/{part}"][:, at] for part in ("coefficients", "margins"))
        columns |= {name: value, f"{name}_low": value - margin, f"{name}_high": value + margin}
        intercepts[name] = float(model.arrays["pls/intercept"][at])
    return PLSTables(pd.DataFrame(columns), intercepts, model.arrays["pls/errors"])


def is_unordered(target: Target) -> bool:
    """Whether a correlation with it can have no sign."""
    return target.kind == "classes" and target.width > 2


def explain_one(model: Model, recipe: SpectraRecipe, spectrum: Spectra) -> dict[str, Any]:
    values = model.modality.prepare(recipe, spectrum)[0]
    evidence, said = (
        wavelengths.evidence(model, recipe, values)[0],
        prediction_text(model.target, predict(model, values)),
    )
    return {
        "bands": recipe.axis.tolist(),
        "unit": "nm" if recipe.wavelengths_nm else "band",
        "values": values[0].tolist(),
        "evidence": (evidence / (np.abs(evidence).max() or 1.0)).round(4).tolist(),
        "summary": f"The evidence for {said} is strongest {wavelengths.strongest(recipe, evidence)}.",
    }


def _example(model: Model, case: Cases[Spectra], evidence: np.ndarray) -> ExplainedSpectrum:
    readings = model.assess(case.inputs)
    return ExplainedSpectrum(
        id=case.ids[0],
        truth=label_text(model.target, case.truth[0]),
        predicted=prediction_text(model.target, model.interpret(readings.scores)),
        unfamiliar=readings.reasons[0],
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
    columns = (y[:, None] == np.unique(y)[1:]) if is_unordered(target) else y[:, None]
    basis, sizes = np.linalg.qr(columns - columns.mean(axis=0))
    each = (basis * np.sign(sizes.diagonal())).T @ x / np.maximum(np.linalg.norm(x, axis=0), TINY)
    return np.linalg.norm(each, axis=0) if is_unordered(target) else each[0]


def _vip(model: Model, cases: Cases[Spectra]) -> np.ndarray | None:
    """A second opinion, from a PLS model of the labelled spectra."""
    rows = np.flatnonzero(np.isfinite(cases.truth))
    known = cases[rows[in_turns(cases.truth[rows], model.target)[:_VIP_SPECTRA]]]
    if len(known) <= _VIP_COMPONENTS or np.ptp(known.truth) == 0:
        return None
    x, y = known.inputs.values.astype(float), known.truth if model.target.is_value else known.truth.astype(int)
    task = Task(x, y, np.arange(len(y)), model.target)
    held_out = np.empty((_VIP_COMPONENTS, *task.columns().shape))
    for train, test in folds(y, task.plants, 0):
        held_out[:, test] = _components(task[train]).path(x[test])
    return _components(task).vip(int(task.squared_error(held_out).argmin()) + 1)


def _components(task: Task) -> Components:
    return components(np.asarray(task.x), task.columns(), task.weights(), _VIP_COMPONENTS)

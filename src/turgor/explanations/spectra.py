"""All that explains a model of spectra."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.finding import Finding
from turgor.core.samples import Spectra
from turgor.core.task import Task
from turgor.explanations import wavelengths
from turgor.explanations.cases import Cases, in_turns, label_text, prediction_text
from turgor.explanations.indices import indices as indices
from turgor.explanations.layers import Layer
from turgor.explanations.margin import Deletion, predict
from turgor.methods.pls import Components, components
from turgor.model.model import Model
from turgor.spectra.recipe import SpectraRecipe
from turgor.stats.splits import folds

_SPECTRA = 80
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
class SpectraExplanation:
    recipe: SpectraRecipe
    count: int
    """Of the spectra that `importance` is the mean of."""
    importance: np.ndarray
    deletion: Deletion
    vip: np.ndarray | None
    examples: list[ExplainedSpectrum]
    findings: tuple[Finding, ...] = ()

    @property
    def summary(self) -> str:
        return f"The evidence is strongest {wavelengths.strongest(self.recipe, self.importance)}."

    def to_frame(self) -> pd.DataFrame:
        vip = np.nan if self.vip is None else self.vip
        return pd.DataFrame(
            {"band": self.recipe.axis, "name": self.recipe.bands, "importance": self.importance, "vip": vip}
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "bands": self.to_frame().astype(object).replace({np.nan: None}).to_dict("records"),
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
    drawn = in_turns(predict(model, values).predicted, model.target)[:_SPECTRA]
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
    )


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

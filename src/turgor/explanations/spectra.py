"""All that explains a model of spectra."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from turgor.core.samples import Spectra
from turgor.core.task import Task
from turgor.explanations import wavelengths, wording
from turgor.explanations.cases import Cases, in_turns
from turgor.explanations.conviction import Deletion, predict
from turgor.methods.pls import Components, components
from turgor.model.model import Model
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
    count: int
    """Of the spectra that `importance` is the mean of."""
    importance: np.ndarray
    deletion: Deletion
    vip: np.ndarray | None
    examples: list[ExplainedSpectrum]


def explain_spectra(model: Model, cases: Cases, ids: Sequence[str] = ()) -> SpectraExplanation:
    """The spectra are on the model's bands. `ids` names those to explain one by one; by default a few are drawn."""
    spectra = cases.samples.inputs
    assert isinstance(spectra, Spectra)
    drawn = in_turns(predict(model, spectra.values).predicted, model.target)[:_SPECTRA]
    count = len(drawn) if len(drawn) <= 2 * _EXAMPLES else min(max(model.target.width, 2), _EXAMPLES)
    shown = cases.rows_named(ids) if ids else drawn[:count]
    importance = wavelengths.importance(model, spectra.values[drawn])
    evidence = wavelengths.evidence(model, spectra.values[shown])
    return SpectraExplanation(
        count=len(drawn),
        importance=importance,
        deletion=wavelengths.deletion(model, spectra.values[drawn], importance),
        vip=model.arrays["pls/vip"] if "pls/vip" in model.arrays else _vip(model, cases),
        examples=[_example(model, cases[shown[[at]]], each) for at, each in enumerate(evidence)],
    )


def _example(model: Model, case: Cases, evidence: np.ndarray) -> ExplainedSpectrum:
    assert isinstance(case.samples.inputs, Spectra)
    readings = model.assess(case.samples.inputs)
    return ExplainedSpectrum(
        id=case.samples.ids[0],
        truth=wording.named(model.target, case.truth[0]),
        predicted=wording.prediction(model.target, model.interpret(readings.scores)),
        unfamiliar=readings.reasons[0],
        values=case.samples.inputs.values[0],
        evidence=evidence,
    )


def _vip(model: Model, cases: Cases) -> np.ndarray | None:
    """A second opinion, from a PLS model of the labelled spectra."""
    rows = np.flatnonzero(np.isfinite(cases.truth))
    known = cases[rows[in_turns(cases.truth[rows], model.target)[:_VIP_SPECTRA]]]
    if len(known) <= _VIP_COMPONENTS or np.ptp(known.truth) == 0:
        return None
    assert isinstance(known.samples.inputs, Spectra)
    x, y = known.samples.inputs.values.astype(float), known.truth if model.target.is_value else known.truth.astype(int)
    task = Task(x, y, np.arange(len(y)), model.target)
    held_out = np.empty((_VIP_COMPONENTS, *task.columns().shape))
    for train, test in folds(y, task.plants, 0):
        held_out[:, test] = _components(task[train]).path(x[test])
    return _components(task).vip(int(task.squared_error(held_out).argmin()) + 1)


def _components(task: Task) -> Components:
    return components(np.asarray(task.x), task.columns(), task.weights(), _VIP_COMPONENTS)

"""Which wavelengths a method goes by every time, and not only in one fit."""

from dataclasses import dataclass, replace

import numpy as np

from turgor.audit.probe import bounded
from turgor.core.progress import track
from turgor.core.task import Options
from turgor.design.study import Study
from turgor.methods.registry import methods_for
from turgor.model.model import Model
from turgor.model.runtime import Graph
from turgor.spectra.recipe import SpectraRecipe, breaks
from turgor.stats.summary import MIN_PLANTS
from turgor.steps.explain import wavelengths
from turgor.steps.explain.cases import in_turns
from turgor.training.study import task_for
from turgor.training.validate import fit_calibrated, outer_splits, pool, summarise_folds

_FEWEST_SPECTRA, _MOST_SPECTRA = 30, 500
# Folds share most of their plants, so they agree more easily than two trials would. The bar is high to make up for it.
TIMES_EVEN = 4


@dataclass(frozen=True)
class Region:
    """Positions among the model's bands."""

    first: int
    peak: int
    last: int


@dataclass(frozen=True, eq=False)
class Recurrence:
    folds: np.ndarray
    """The importance in each fold's refit, scaled to the same total as the model's own."""
    regions: list[Region]
    """Those that stand out in the model and in every refit, the most important first."""
    skill: bool
    """Whether the refits predict their held-out plants. Without that, what recurs is the same noise."""


def recurrence(model: Model, recipe: SpectraRecipe, study: Study | None, importance: np.ndarray) -> Recurrence | None:
    """From refits that each lack a fold of the study's plants. None where the method can't be refitted, or not soon."""
    method = methods_for(model.kind).get(model.method)
    if not (study and method) or method.extra or "adaptations" in model.details:
        return None
    study = study[bounded(study.plants, 0, _MOST_SPECTRA)]
    options = Options(model.method, model.provenance.seed, **model.details.get("given", {}))
    enough = study.named.sum() >= max(_FEWEST_SPECTRA, 3 * (options.components or 0))
    if not enough or study.plant_count < MIN_PLANTS or not np.ptp(study.y):
        return None
    task, curves, parts = task_for(study, options)[1], [], []
    x = np.asarray(task.x)
    for train, test in track(outer_splits(study, options.seed), "Refitting, to see which bands recur"):
        fitted = fit_calibrated(model.kind, task[train])
        refit = replace(model, graph=Graph(fitted.fit.graph().SerializeToString()), calibration=fitted.calibration)
        drawn = train[in_turns(study.y[train], study.target)[: wavelengths.SPECTRA]]
        curves.append(wavelengths.importance(refit, recipe, x[drawn]))
        parts.append((test, fitted.predict(x[test])))
    folds = np.array([curve * importance.mean() / (curve.mean() or 1.0) for curve in curves])
    skill = summarise_folds(pool(task, parts), study.group).skill
    return Recurrence(folds, _regions(recipe, importance, folds) if skill else [], skill)


def bar(bands: int) -> float:
    """How many times the mean importance a band needs. Among a camera's few, none could reach the usual bar."""
    return min(TIMES_EVEN, bands**0.5)


def _regions(recipe: SpectraRecipe, importance: np.ndarray, folds: np.ndarray) -> list[Region]:
    high = np.flatnonzero(np.minimum(importance, folds.min(axis=0)) > bar(len(importance)) * importance.mean())
    apart = (np.diff(recipe.axis[high]) > wavelengths.window_width(recipe)) & (np.diff(high) > 1)
    runs = np.split(high, np.flatnonzero(apart | breaks(recipe.axis)[high[:-1]]) + 1) if len(high) else []
    regions = [Region(int(run[0]), int(run[importance[run].argmax()]), int(run[-1])) for run in runs]
    return sorted(regions, key=lambda region: -importance[region.peak])

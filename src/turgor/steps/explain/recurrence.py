"""Which wavelengths a method goes by every time, and not only in one fit."""

from dataclasses import dataclass, replace
from typing import Literal, cast

import numpy as np

from turgor.audit.probe import bounded
from turgor.core.samples import Spectra
from turgor.core.task import Options
from turgor.design.study import Study
from turgor.methods.registry import methods_for
from turgor.model.model import Model
from turgor.model.runtime import Graph
from turgor.spectra.recipe import SpectraRecipe, breaks
from turgor.stats.evaluation import Scored
from turgor.stats.summary import MIN_PLANTS
from turgor.steps.explain import wavelengths
from turgor.steps.explain.cases import stratified_order
from turgor.training.study import task_for
from turgor.training.validate import MOST_SPECTRA_REFITTED, cross_validate, outer_splits, summarise_folds

Outcome = Literal["not_refitted", "no_group", "no_skill", "no_region", "recurs"]
"""Whether any region recurs in refits, or else why none does."""

_FEWEST_SPECTRA = 30
# Folds share most of their plants, so they agree more easily than two trials would. The bar is high to make up for it.
_TIMES_MEAN_IMPORTANCE = 4


@dataclass(frozen=True)
class Region:
    """Positions among the model's bands."""

    first: int
    peak: int
    last: int


@dataclass(frozen=True, eq=False)
class Recurrence:
    outcome: Outcome
    folds: np.ndarray | None = None
    """The importance in each fold's refit, scaled to the same total as the model's own. None without refits."""
    regions: tuple[Region, ...] = ()
    """Those that stand out in the model and in every refit, the most important first."""


def recurrence(model: Model, recipe: SpectraRecipe, study: Study | None, importance: np.ndarray) -> Recurrence:
    """Compare the model's `importance` with that of refits that each lack a fold of the study's plants."""
    method = methods_for(model.kind).get(model.method)
    # A network, which needs an extra, would take too long.
    if study is None or method is None or method.extra or "adaptations" in model.details:
        return Recurrence("not_refitted")
    validated = model.scored if study is model.study else None
    study = study[bounded(study.plants, 0, MOST_SPECTRA_REFITTED)]
    options = Options(method=model.method, seed=model.provenance.seed, **model.details.get("given", {}))
    enough_spectra = study.named.sum() >= max(_FEWEST_SPECTRA, 3 * (options.components or 0))
    if not enough_spectra or study.plant_count < MIN_PLANTS or not np.ptp(study.y):
        return Recurrence("not_refitted")
    if not study.group and not study.independent_rows:
        # One plant's spectra could be in every fold, and what sets it apart would recur.
        return Recurrence("no_group")

    curves, has_skill = _refit(model, recipe, study, options, validated)
    folds = np.array([curve * importance.mean() / (curve.mean() or 1.0) for curve in curves])
    if not has_skill:  # what recurs is then the same noise
        return Recurrence("no_skill", folds)
    regions = _regions(recipe, importance, folds)
    return Recurrence("recurs" if regions else "no_region", folds, regions)


def least_importance(bands: int) -> float:
    """How many times the mean importance a band needs. Among a camera's few, none could reach the usual figure."""
    return min(_TIMES_MEAN_IMPORTANCE, bands**0.5)


def _refit(
    model: Model, recipe: SpectraRecipe, study: Study, options: Options, validated: Scored | None
) -> tuple[list[np.ndarray], bool]:
    """Each refit's importance, and whether the refits show skill on their held-out plants.

    `validated` is the model's own cross-validation on this study, which may have kept its fits.
    """
    splits = outer_splits(study, options.seed)
    if not (validated and validated.fold_models):
        _, task = task_for(study, options)
        validated = cross_validate(model.kind, task, splits, "Refitting, to see which bands recur", keep_models=True)
    spectra = cast(Spectra, study.samples.inputs).values
    curves = []
    for (train, _), (graph, calibration) in zip(splits, validated.fold_models, strict=True):
        refit = replace(model, graph=Graph(graph), calibration=calibration)
        drawn = train[stratified_order(study.y[train], study.target)[: wavelengths.SPECTRA]]
        curves.append(wavelengths.importance(refit, recipe, spectra[drawn]))
    evaluation = summarise_folds(validated, study.group, independent_rows=study.independent_rows)
    return curves, evaluation.skill


def _regions(recipe: SpectraRecipe, importance: np.ndarray, folds: np.ndarray) -> tuple[Region, ...]:
    in_every_fit = np.minimum(importance, folds.min(axis=0))
    high = np.flatnonzero(in_every_fit > least_importance(len(importance)) * importance.mean())
    if not len(high):
        return ()
    far_apart = (np.diff(recipe.axis[high]) > wavelengths.window_width(recipe)) & (np.diff(high) > 1)
    ends_region = far_apart | breaks(recipe.axis)[high[:-1]]
    regions = []
    for bands in np.split(high, np.flatnonzero(ends_region) + 1):
        regions.append(Region(first=int(bands[0]), peak=int(bands[importance[bands].argmax()]), last=int(bands[-1])))
    return tuple(sorted(regions, key=lambda region: -importance[region.peak]))

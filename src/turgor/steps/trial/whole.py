"""A whole spectrum or photo as one measure: how like the treated plants it looks, to a model of other plants."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.modality import Kind
from turgor.core.samples import Photos, Spectra
from turgor.core.task import Options
from turgor.steps.trial.difference import moments
from turgor.steps.trial.mixed import group_means

_BINS = 120
_FOLDS = 10
_SHRINKAGE = 0.002
"""The ridge penalty, as a share of the features' total variance. It is fixed: tuning it would take plants."""


def held_out_scores(
    features: np.ndarray, units: np.ndarray, days: np.ndarray, treated: np.ndarray, learn: np.ndarray
) -> np.ndarray:
    """For each unit-day, a ridge regression's score for `treated`, fitted on the `learn` rows of the other units.

    A perfect model would set the treated 1 above the controls. Each day's mean is removed, so the date tells nothing.
    That mean is the other units' too: centred on all, a unit is minus the sum of the rest, and so is its treatment.
    """
    # Dealt in turn, the controls first, so that each fold has its share of both.
    arms = pd.Series(treated).groupby(units).first().sort_values(kind="stable")
    count = min(_FOLDS, arms.sum(), (~arms).sum())
    folds = pd.Series(np.arange(len(arms)) % count, arms.index)[units].to_numpy()
    table, scores = np.column_stack([features, treated]), np.full(len(features), np.nan)
    for fold in range(count):
        held, fitted = folds == fold, learn & (folds != fold)
        centred = table - group_means(table[~held], days[~held], days.max() + 1)[days]
        products = centred[fitted].T @ centred[fitted]
        squares = np.diag(products)[:-1]
        if squares.any():
            penalty = np.diag(_SHRINKAGE * len(squares) * np.maximum(squares, 1e-9 * squares.max()))
            scores[held] = centred[held, :-1] @ np.linalg.solve(products[:-1, :-1] + penalty, products[:-1, -1])
    return scores


def _binned(spectra: Spectra) -> tuple[np.ndarray, np.ndarray | None]:
    """Neighbouring bands averaged, less those that many spectra lack, and their wavelengths."""
    bins = np.array_split(np.arange(len(spectra.bands)), min(_BINS, len(spectra.bands)))
    values = np.column_stack([moments(spectra.values[:, each[0] : each[-1] + 1].T)[1] for each in bins])
    kept = np.isfinite(values).mean(axis=0) >= 0.95
    grid = spectra.wavelengths_nm
    return values[:, kept], None if grid is None else np.array([grid[each].mean() for each in bins])[kept]


def _described(photos: Photos) -> tuple[np.ndarray, None]:
    from turgor.methods.frozen import ONE_BACKBONE

    return ONE_BACKBONE.encode(photos, Options()), None


WHOLE: dict[Kind, tuple[str, Callable[[Any], tuple[np.ndarray, np.ndarray | None]]]] = {
    "spectra": ("whole_spectrum", _binned),
    "photos": ("whole_photo", _described),
}
"""The measure's name, and what gives the inputs' features and any wavelengths."""

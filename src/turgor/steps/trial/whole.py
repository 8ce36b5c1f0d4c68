"""A whole spectrum or photo as one measure: how like the treated plants it looks, to a model of other plants."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from turgor.core.modality import Kind
from turgor.core.samples import Photos, Spectra
from turgor.core.task import Options
from turgor.spectra.binning import Bins
from turgor.stats.fixed_effects import group_means
from turgor.stats.ridge import ridge_slopes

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
    table = np.column_stack([features, treated])
    scores = np.full(len(features), np.nan)
    for fold in range(count):
        held = folds == fold
        fitted = learn & ~held
        centred = table - group_means(table[~held], days[~held], days.max() + 1)[days]
        squares = np.square(centred[fitted, :-1]).sum(axis=0)
        if squares.any():
            scale = np.sqrt(np.maximum(squares, 1e-9 * squares.max()))
            (slopes,) = ridge_slopes(centred[fitted, :-1] / scale, centred[fitted, -1], [_SHRINKAGE * len(scale)])
            scores[held] = centred[held, :-1] / scale @ slopes
    return scores


def _binned(spectra: Spectra) -> tuple[np.ndarray, np.ndarray | None]:
    """Neighbouring bands averaged, less those that many spectra lack, and their wavelengths."""
    bins = Bins.by_count(len(spectra.bands), _BINS)
    values = bins.nanmean(spectra.values)
    kept = np.isfinite(values).mean(axis=0) >= 0.95
    if spectra.wavelengths_nm is None:
        return values[:, kept], None
    return values[:, kept], bins.mean(spectra.wavelengths_nm[None])[0, kept]


def _photo_features(photos: Photos) -> tuple[np.ndarray, None]:
    from turgor.methods.frozen import ONE_BACKBONE

    return ONE_BACKBONE.encode(photos, Options()), None


class WholeInput(NamedTuple):
    name: str
    """As a measure."""
    features: Callable[[Any], tuple[np.ndarray, np.ndarray | None]]
    """Gives the inputs' features, and any wavelengths of those."""


WHOLE: dict[Kind, WholeInput] = {
    "spectra": WholeInput("whole_spectrum", _binned),
    "photos": WholeInput("whole_photo", _photo_features),
}

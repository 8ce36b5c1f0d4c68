"""The inputs to explain: their true labels, and a stratified draw of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from turgor.core.calibration import Predictions
from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Photos, Samples, Spectra
from turgor.core.target import Target
from turgor.core.wording import file_name, short_names
from turgor.design.study import Study
from turgor.model.model import Model
from turgor.steps.evaluate import label_column
from turgor.training.labels import encode, is_labelled

Inputs = TypeVar("Inputs", Spectra, Photos)

_VALUE_RANGES = 4


@dataclass(frozen=True, eq=False)
class Cases(Generic[Inputs]):
    ids: tuple[str, ...]
    names: tuple[str, ...]
    """The ids as pages show them."""
    inputs: Inputs
    truth: np.ndarray
    """Class codes or values, with NaN where there is no label."""
    predictions: Predictions | None = None
    """Those that a report's scores rest on, where there are any."""
    study: Study | None = None
    """The labelled ones with their plants, where those were settled."""

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: np.ndarray) -> Self:
        ids = tuple(self.ids[row] for row in rows)
        names = tuple(self.names[row] for row in rows)
        predictions = self.predictions[rows] if self.predictions else None
        return type(self)(ids, names, self.inputs[rows], self.truth[rows], predictions)

    def one(self, row: int) -> Self:
        return self[np.array([row])]

    def rows_named(self, ids: Sequence[str]) -> np.ndarray:
        """By id, by the name that pages show, or by the file name if only one input has it."""
        if not ids:
            return np.array([], dtype=int)
        file_names = [file_name(own) for own in self.ids]
        rows = []
        for name in ids:
            if name in self.ids:
                rows.append(self.ids.index(name))
            elif self.names.count(name) == 1:
                rows.append(self.names.index(name))
            elif file_names.count(name) == 1:
                rows.append(file_names.index(name))
            else:
                some = ", ".join(repr(own) for own in self.ids[:3])
                raise InputError(
                    f"No usable input has the id {name!r}, or several do. "
                    f"Ids are those of `turgor predict`: {some}, ..."
                )
        return np.array(rows)


def cases_of(
    samples: Samples, truth: np.ndarray, study: Study | None = None, predictions: Predictions | None = None
) -> Cases[Any]:
    inputs: Any = samples.inputs
    return Cases(samples.ids, tuple(short_names(samples.ids)), inputs, truth.astype(float), predictions, study)


def truth_column(model: Model, samples: Samples, given: str | None) -> str | None:
    """The column of true labels, if there is one. An explanation needs none, so only one that was named must fit."""
    try:
        column = label_column(model, samples, given)
    except InputError:
        if given:
            raise
        return None
    try:
        return column if np.isfinite(true_labels(samples, column, model.target)).any() else None
    except InputError:
        if given:
            raise
        note(f"The column {column!r} doesn't hold this model's labels, so the inputs are taken as unlabelled.")
        return None


def true_labels(samples: Samples, column: str | None, target: Target) -> np.ndarray:
    """Class codes or values, with NaN where there is no label."""
    truth = np.full(len(samples), np.nan)
    if column is None:
        return truth
    known = is_labelled(samples.columns[column])
    if known.any():
        truth[known] = encode(samples.columns[column][known], target)
    return truth


def stratified_order(codes: np.ndarray, target: Target) -> np.ndarray:
    """Every row, shuffled so that the classes or ranges of values take turns: any first few stand for them all."""
    if target.is_value:
        codes = np.ceil(pd.Series(codes).rank(pct=True).to_numpy() * _VALUE_RANGES)
    order = np.random.default_rng(0).permutation(len(codes))
    strata = pd.Series(codes[order]).fillna(np.inf)
    turn = strata.groupby(strata).cumcount()
    return order[np.lexsort((strata, turn))]

"""The inputs to explain: what is known of them, choosing a fair few, and putting their answers into words."""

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
from turgor.core.wording import file_name
from turgor.design.study import Study
from turgor.model.model import Model
from turgor.steps.evaluate import label_column
from turgor.training.labels import encode, is_labelled

Inputs = TypeVar("Inputs", Spectra, Photos)

_VALUE_RANGES = 4


@dataclass(frozen=True, eq=False)
class Cases(Generic[Inputs]):
    ids: tuple[str, ...]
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
        return type(self)(ids, self.inputs[rows], self.truth[rows], self.predictions and self.predictions[rows])

    def rows_named(self, ids: Sequence[str]) -> np.ndarray:
        """By id, or by the file name that pages show if only one input has it."""
        own, short = self.ids, list(map(file_name, self.ids)) if ids else []
        if missing := [name for name in ids if name not in own and short.count(name) != 1]:
            some = ", ".join(map(repr, own[:3]))
            raise InputError(
                f"No usable input has the id {missing[0]!r}, or several do. "
                f"Ids are those of `turgor predict`: {some}, ..."
            )
        return np.array([own.index(name) if name in own else short.index(name) for name in ids], dtype=int)


def cases_of(
    samples: Samples, truth: np.ndarray, study: Study | None = None, predictions: Predictions | None = None
) -> Cases[Any]:
    inputs: Any = samples.inputs
    return Cases(samples.ids, inputs, truth.astype(float), predictions, study)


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
    truth = np.full(len(samples), np.nan)
    if column and (known := is_labelled(samples.columns[column])).any():
        truth[known] = encode(samples.columns[column][known], target)
    return truth


def in_turns(codes: np.ndarray, target: Target) -> np.ndarray:
    """Every row, shuffled so that the classes or ranges of values take turns: any first few stand for them all."""
    if target.is_value:
        codes = np.ceil(pd.Series(codes).rank(pct=True).to_numpy() * _VALUE_RANGES)
    order = np.random.default_rng(0).permutation(len(codes))
    strata = pd.Series(codes[order]).fillna(np.inf)
    return order[np.lexsort((strata, strata.groupby(strata).cumcount()))]


def label_text(target: Target, code: float) -> str:
    """A class or a value, or "" for NaN."""
    if np.isnan(code):
        return ""
    return f"{code:.3g}" if target.is_value else target.classes[int(code)]


def prediction_text(target: Target, found: Predictions, row: int = 0) -> str:
    """Such as `dry (92%)`."""
    code = found.predicted[row]
    if target.is_value:
        return label_text(target, code)
    probability = found.probabilities[row, code]
    rare = "; favoured as rare in training" * bool(probability < found.probabilities[row].max())
    return label_text(target, code) + (" (over 99%)" if probability > 0.99 else f" ({probability:.0%}{rare})")

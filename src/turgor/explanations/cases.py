"""The inputs to explain, with what is known of them, and choosing a fair few."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from turgor.core.calibration import Predictions
from turgor.core.errors import InputError
from turgor.core.progress import note
from turgor.core.samples import Samples
from turgor.core.target import Target
from turgor.core.wording import file_name
from turgor.model.model import Model
from turgor.training.evaluate import label_column
from turgor.training.labels import encode, is_labelled
from turgor.training.train import Run

_VALUE_RANGES = 4


@dataclass(frozen=True, eq=False)
class Cases:
    samples: Samples
    truth: np.ndarray
    """Class codes or values, with NaN where there is no label."""
    scored: Predictions | None = None
    """The predictions that a report's scores rest on, where there are any."""

    def __len__(self) -> int:
        return len(self.truth)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(self.samples[rows], self.truth[rows], self.scored and self.scored[rows])

    @classmethod
    def of_run(cls, run: Run) -> Self:
        cases = cls(run.study.samples, run.study.y.astype(float))
        if run.scored is None:
            return cases
        return cls(cases.samples[run.scored.rows], cases.truth[run.scored.rows], run.scored.predictions)

    def rows_named(self, ids: Sequence[str]) -> np.ndarray:
        """By id, or by the file name that pages show if only one input has it."""
        own, short = self.samples.ids, list(map(file_name, self.samples.ids)) if ids else []
        if missing := [name for name in ids if name not in own and short.count(name) != 1]:
            some = ", ".join(map(repr, own[:3]))
            raise InputError(
                f"No usable input has the id {missing[0]!r}, or several do. "
                f"Ids are those of `turgor predict`: {some}, ..."
            )
        return np.array([own.index(name) if name in own else short.index(name) for name in ids], dtype=int)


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

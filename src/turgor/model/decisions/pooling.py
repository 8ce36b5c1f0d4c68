"""Several inputs of one plant as one prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np
import pandas as pd

from turgor.core.calibration import COVERAGE, Calibration, ClassCalibration, Predictions, interpret, softmax

Z_SCORE = NormalDist().inv_cdf((1 + COVERAGE) / 2)
"""Half the plausible range of a value, in standard deviations."""
# A sharp model rules classes out at high probabilities. Inputs that disagree must not be settled so.
_ALWAYS_PLAUSIBLE = 1 / 3
# As much as lies beyond one end of a value's range.
_PLAUSIBLE_AFTER_DRIFT = (1 - COVERAGE) / 2


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredInputs:
    """What a decision needs to know of each input."""

    scores: np.ndarray
    status: np.ndarray
    views: np.ndarray
    """Equal for the near-identical inputs of a plant, which count as one."""
    in_training: np.ndarray
    drift: np.ndarray
    """The reason, where the input's batch has drifted; else ""."""
    distances: np.ndarray | None = None
    """From the training data. They bound the error that a drift causes; nothing does where they are None or NaN."""
    from_reference: np.ndarray | None = None
    """As in Assessment, where the policy has a reference."""
    columns: pd.DataFrame | Sequence[Mapping[str, str]] | None = None
    """The user's other columns, as a table or as each input's cells. A reason may list them; no decision uses them."""


@dataclass(frozen=True, eq=False)
class Pools:
    """Which pool each input is in, and with what weight."""

    groups: np.ndarray
    weights: np.ndarray
    """They add up to 1 in each pool, and near-identical inputs share one vote."""
    distinct: np.ndarray
    """For each pool, how many votes it has. It may have none."""

    @classmethod
    def of(cls, groups: np.ndarray, views: np.ndarray, pool_count: int) -> Self:
        group_and_view = groups * (views.max(initial=0) + 1) + views
        _, first_rows, vote_of_row, copies = np.unique(
            group_and_view, return_index=True, return_inverse=True, return_counts=True
        )
        distinct = np.bincount(groups[first_rows], minlength=pool_count)
        return cls(groups, 1 / copies[vote_of_row] / distinct[groups], distinct)

    @classmethod
    def each_alone(cls, input_count: int) -> Self:
        return cls(np.arange(input_count), np.ones(input_count), np.ones(input_count, int))

    def count(self, flags: np.ndarray) -> np.ndarray:
        """For each pool, how many of its inputs are flagged."""
        return np.bincount(self.groups[flags], minlength=len(self.distinct))

    def mean(self, values: np.ndarray) -> np.ndarray:
        """For each pool, the weighted mean of each column."""
        means = [np.bincount(self.groups, self.weights * column, len(self.distinct)) for column in values.T]
        return np.column_stack(means)

    def predict(self, calibration: Calibration, scores: np.ndarray) -> Predictions:
        """Each pool's mean score, read like one input's. Where the inputs disagree, more is plausible.

        Scores are averaged, never added up: their errors go together, so more of them don't make the answer surer.
        """
        mean_scores = self.mean(scores)
        pooled = interpret(calibration, mean_scores)
        if isinstance(calibration, ClassCalibration):
            likely = self.mean(calibration.probabilities(scores)) >= _ALWAYS_PLAUSIBLE
            return replace(pooled, plausible=calibration.without_gaps(pooled.plausible | likely))
        mean_square = self.mean((scores - mean_scores[self.groups]) ** 2)[:, 0]
        standard_error = np.sqrt(mean_square / np.maximum(self.distinct - 1, 1))
        margins = np.maximum(calibration.margins(mean_scores), Z_SCORE * standard_error)
        return replace(pooled, plausible=calibration.ranges(pooled.predicted, margins))


def widened(calibration: Calibration, predictions: Predictions, factors: np.ndarray, rows: np.ndarray) -> Predictions:
    """With the error of each of `rows` multiplied by its factor. What is predicted stays."""
    probabilities, plausible = predictions.probabilities.copy(), predictions.plausible.copy()
    if isinstance(calibration, ClassCalibration):
        log_odds = np.log(np.maximum(probabilities[rows], np.finfo(float).tiny))
        probabilities[rows] = softmax(log_odds / factors[rows, None])
        likely = probabilities[rows] >= _PLAUSIBLE_AFTER_DRIFT
        plausible[rows] = calibration.without_gaps(plausible[rows] | likely)
    else:
        values = predictions.predicted[rows]
        margins = plausible[rows, 1] - values
        plausible[rows] = calibration.ranges(values, factors[rows] * margins)
    return Predictions(predictions.predicted, probabilities, plausible)

"""The quantity that every explanation explains: how strongly a model holds to its prediction."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from turgor.core.calibration import Predictions
from turgor.model.model import Model

Conviction = Callable[[np.ndarray], np.ndarray]
"""From a batch of altered inputs to one number each."""


@dataclass(frozen=True)
class Deletion:
    """An explanation's test: the conviction lost without what it ranks highest, and without as much elsewhere."""

    share: float
    """Of the bands or pixels that were removed."""
    ranked: float
    random: float


def predict(model: Model, prepared: np.ndarray) -> Predictions:
    return model.interpret(model.outputs(prepared, "scores")[0])


def conviction_in(model: Model, found: Predictions, neutral: np.ndarray) -> Conviction:
    """The log-odds of the classes in `found`, which unlike probabilities still move when a model is sure.

    For a value it is the value itself, signed so that it grows away from the prediction for the input `neutral`.
    `found` has one row, or one for each row of the batches to come.
    """
    if model.target.is_value:
        side = np.where(found.predicted >= predict(model, neutral[None]).predicted, 1, -1)
        return lambda altered: side * predict(model, altered).predicted
    chosen = found.predicted[:, None] == np.arange(model.target.width)

    def log_odds(altered: np.ndarray) -> np.ndarray:
        probabilities = predict(model, altered).probabilities.clip(1e-300)
        return np.log((probabilities * chosen).sum(axis=1) / (probabilities * ~chosen).sum(axis=1))

    return log_odds

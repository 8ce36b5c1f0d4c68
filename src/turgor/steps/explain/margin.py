"""The quantity that every explanation explains: the margin by which a model makes its prediction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np

from turgor.core.calibration import ClassCalibration, Predictions
from turgor.model.model import Model

Margin = Callable[[np.ndarray], np.ndarray]
"""From a batch of altered inputs to one number each."""


@dataclass(frozen=True)
class Deletion:
    """An explanation's test: the margin lost without what it ranks highest, and without as much elsewhere."""

    share: float
    """Of the bands or pixels that were removed."""
    ranked: float
    """The margin lost without the highest ranked."""
    random: float


def predict(model: Model, prepared: np.ndarray) -> Predictions:
    return model.interpret(model.outputs(prepared, "scores")[0])


def margin_of(model: Model, predictions: Predictions, baseline: np.ndarray) -> Margin:
    """The log-odds of the classes in `predictions`, which unlike probabilities still move when a model is sure.

    For a value it is the value itself, signed so that it grows away from the prediction for the input `baseline`.
    A batch holds altered copies of the inputs in `predictions`: one of each in their order, and so any number of times.
    """
    inputs, classes = len(predictions.predicted), model.target.width
    if model.target.is_value:
        side = np.where(predictions.predicted >= predict(model, baseline[None]).predicted, 1, -1)
        return lambda altered: (side * predict(model, altered).predicted.reshape(-1, inputs)).ravel()
    chosen = predictions.predicted[:, None] == np.arange(classes)
    calibration = cast(ClassCalibration, model.calibration)

    def log_odds(altered: np.ndarray) -> np.ndarray:
        (scores,) = model.outputs(altered, "scores")
        probabilities = calibration.probabilities(scores).clip(1e-300).reshape(-1, inputs, classes)
        return np.log((probabilities * chosen).sum(axis=2) / (probabilities * ~chosen).sum(axis=2)).ravel()

    return log_odds

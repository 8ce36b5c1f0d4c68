"""From wilt scores to what they mean, by themselves and beside those of watered plants.

A wilt score ranks the plants of one setting well. But healthy plants differ between settings by as much as wilting
moves them, so by itself it settles only the extremes. `benchmarks/wilt.py` derives and tests the limits here.
"""

import math

import numpy as np

from turgor.core.calibration import ClassCalibration
from turgor.model.reference.reference import Watered, plant_means

LIMITS = (-2.3, 0.5)
"""By itself, a score under the first rules out wilt, and one over the second rules out a turgid plant."""
LIMITS_SD = (0.75, 1.85)
"""The same beside a reference, in standard deviations above it."""
# The probability of wilt at those limits, where about a quarter of all plants are wilted.
_PROBABILITIES = (0.12, 2 / 3)
# Of watered plants' scores in one setting, and of one plant's under a fixed camera.
_USUAL_SD, _USUAL_SD_OF_ONE_PLANT = 0.7, 0.5
# A few photos tell little of their spread, so the usual one counts for this many degrees of freedom.
_USUAL_DEGREES_OF_FREEDOM = 4
# Not LIMITS_SD's upper one: the highest of five turgid plants is often past that.
_OUTLYING_SD = 3


def calibration() -> ClassCalibration:
    """A logistic curve through the two limits."""
    low, high = (math.log(p / (1 - p)) for p in _PROBABILITIES)
    slope = (high - low) / (LIMITS[1] - LIMITS[0])
    return ClassCalibration(
        weights=((slope, 0.0), (0.0, slope)),
        biases=(0.0, low - slope * LIMITS[0]),
        decision_weights=(1.0, 1.0),
        floors=(1 - _PROBABILITIES[1], _PROBABILITIES[0]),
        ordered=True,
    )


def score_of(class_scores: np.ndarray) -> np.ndarray:
    """From the model's two columns, for `turgid` and `wilted`."""
    return class_scores[:, 1] - class_scores[:, 0]


def class_scores_at(sds_above: np.ndarray) -> np.ndarray:
    """The two columns that the calibration reads as it should read this distance from a reference."""
    share_of_the_way = (sds_above - LIMITS_SD[0]) / (LIMITS_SD[1] - LIMITS_SD[0])
    return np.outer(LIMITS[0] + share_of_the_way * (LIMITS[1] - LIMITS[0]), [-0.5, 0.5])


def sds_above_watered(scores: np.ndarray, watered: Watered) -> np.ndarray:
    """How far each score is above the watered plants', in standard deviations of a further watered plant's."""
    return _sds_above(scores, _without(watered, wilted_among(watered)))


def wilted_among(watered: Watered) -> int | None:
    """The position of a watered plant that is far above the others. Left in, it would make wilt look usual."""
    if len(watered) < 3:
        return None
    means = plant_means(watered)
    highest = int(means.argmax())
    return highest if _sds_above(means, _without(watered, highest))[highest] > _OUTLYING_SD else None


def sds_above_past(score: float, past: np.ndarray) -> float:
    """How far a score is above the same plant's earlier ones, in their standard deviations."""
    sd = _shrunk_sd(past.var(ddof=1), len(past) - 1, _USUAL_SD_OF_ONE_PLANT)
    return (score - past.mean()) / (sd * math.sqrt(1 + 1 / len(past)))


def _sds_above(scores: np.ndarray, watered: Watered) -> np.ndarray:
    """Many photos of one plant tell no more of other plants than one does, so it is the plants that are counted."""
    plants = len(watered)
    variance = np.concatenate(watered).var(ddof=1) if plants > 1 else 0.0
    sd = _shrunk_sd(variance, plants - 1, _USUAL_SD)
    return (scores - plant_means(watered).mean()) / (sd * math.sqrt(1 + 1 / plants))


def _without(watered: Watered, position: int | None) -> Watered:
    return [of_plant for other, of_plant in enumerate(watered) if other != position]


def _shrunk_sd(variance: float, degrees_of_freedom: int, usual_sd: float) -> float:
    squares = degrees_of_freedom * variance + _USUAL_DEGREES_OF_FREEDOM * usual_sd**2
    return math.sqrt(squares / (degrees_of_freedom + _USUAL_DEGREES_OF_FREEDOM))

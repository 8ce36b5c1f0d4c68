"""From a method's scores to probabilities, a prediction and what else is plausible."""

from dataclasses import dataclass

import numpy as np

COVERAGE = 0.9


@dataclass(frozen=True)
class ClassCalibration:
    weights: tuple[tuple[float, ...], ...]
    biases: tuple[float, ...]
    decision_weights: tuple[float, ...]
    """What each class's probability is multiplied by before one is chosen. Else a rare class would never be named."""
    floors: tuple[float, ...]
    """The probability below which each class is ruled out."""
    ordered: bool

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores.astype(float) @ np.array(self.weights) + self.biases)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return np.argmax(probabilities * self.decision_weights, axis=1)

    def plausible(self, probabilities: np.ndarray) -> np.ndarray:
        """For each row and class, whether the class is not ruled out."""
        kept = probabilities >= self.floors
        kept[np.arange(len(kept)), self.decide(probabilities)] = True
        return self.without_gaps(kept)

    def without_gaps(self, kept: np.ndarray) -> np.ndarray:
        """An ordered class between two plausible ones is plausible too."""
        if not self.ordered:
            return kept
        from_the_first = np.logical_or.accumulate(kept, axis=1)
        to_the_last = np.logical_or.accumulate(kept[:, ::-1], axis=1)[:, ::-1]
        return from_the_first & to_the_last


@dataclass(frozen=True)
class ValueCalibration:
    margin: float
    """Half the width of the plausible range, in the target's units."""
    own_margins: bool = False
    """Whether each input has a margin of its own, as a second score. `margin` is then only a typical one."""
    least: float | None = None
    """The least value that is possible, if there is one. No value or range goes under it."""
    least_trusted: float | None = None
    """An input that reads as this or less is unfamiliar."""

    def margins(self, scores: np.ndarray) -> np.ndarray:
        return np.abs(scores[:, 1]).astype(float) if self.own_margins else np.full(len(scores), self.margin)

    def ranges(self, values: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """The low and the high end for each value."""
        return np.column_stack([self.possible(values - margins), values + margins])

    def possible(self, values: np.ndarray) -> np.ndarray:
        return values if self.least is None else np.maximum(values, self.least)


Calibration = ClassCalibration | ValueCalibration


@dataclass(frozen=True, eq=False)
class Predictions:
    predicted: np.ndarray
    """Class codes or values."""
    probabilities: np.ndarray
    """One column per class; none for a value."""
    plausible: np.ndarray
    """One flag per class, or the low and the high end of a value."""

    def __getitem__(self, rows: np.ndarray) -> "Predictions":
        return Predictions(self.predicted[rows], self.probabilities[rows], self.plausible[rows])

    @staticmethod
    def stack(parts: list["Predictions"]) -> "Predictions":
        return Predictions(
            predicted=np.concatenate([part.predicted for part in parts]),
            probabilities=np.concatenate([part.probabilities for part in parts]),
            plausible=np.concatenate([part.plausible for part in parts]),
        )


def interpret(calibration: Calibration, scores: np.ndarray) -> Predictions:
    if isinstance(calibration, ValueCalibration):
        values = calibration.possible(scores[:, 0].astype(float))
        return Predictions(values, np.empty((len(scores), 0)), calibration.ranges(values, calibration.margins(scores)))
    probabilities = calibration.probabilities(scores)
    return Predictions(calibration.decide(probabilities), probabilities, calibration.plausible(probabilities))


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)

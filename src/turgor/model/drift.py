"""Whether a batch of inputs as a whole has drifted from the training data, and what that costs its decisions."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from turgor.core.progress import note
from turgor.core.wording import capital

_FEWEST_INPUTS = 8
# On the guard's scale, where 0 is the usual extreme of the training plants and 1 is refused.
_OUTSIDE_DISTANCE = 0.1
# An input that is all but refused gets three times its usual range. See benchmarks/seasons.py.
_WIDENING_PER_DISTANCE = 2


@dataclass
class Drift:
    """Counts for a batch, which may be added a part at a time."""

    inputs: int = 0
    outside: int = 0
    """How many of them lie outside the range of the training plants."""
    too_far: int = 0
    """How many lie so far outside that they are refused."""
    refusals: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, distances: np.ndarray, reasons: Iterable[str] = ()) -> Self:
        """From the guard's distance for each input, and its reasons for those that it refused."""
        drift = cls()
        drift.add(distances, reasons)
        return drift

    def add(self, distances: np.ndarray, reasons: Iterable[str] = ()) -> None:
        measured = distances[np.isfinite(distances)]
        self.inputs += len(measured)
        self.outside += int(np.count_nonzero(measured > _OUTSIDE_DISTANCE))
        self.too_far += int(np.count_nonzero(measured > 1))
        self.refusals.update(reason for reason in reasons if reason)

    @property
    def found(self) -> bool:
        return self.inputs >= _FEWEST_INPUTS and self.outside > self.inputs / 2

    def bounded(self, distances: np.ndarray) -> np.ndarray:
        """These inputs' distances, or NaN where most of the batch is refused: the rest then pass only by luck."""
        return np.full_like(distances, np.nan) if self.too_far > self.inputs / 2 else distances

    @property
    def reason(self) -> str:
        """For a row of decisions; "" where there is no drift."""
        if not self.found:
            return ""
        return (
            f"this batch has drifted from the training data: {self.outside} of {self.inputs} inputs lie outside the "
            "range of the training plants"
        )

    @property
    def warning(self) -> str:
        """For a note; "" where there is no drift."""
        if not self.found:
            return ""
        cause = "Check the instrument and the light."
        if self.refusals:
            commonest, _ = self.refusals.most_common(1)[0]
            cause = f"Most often, {commonest.rstrip('?')}."
        return (
            f"{capital(self.reason)}. {cause} Even those marked ok may be wrong more often than the model's score "
            "says. For a new site, season or instrument, use `turgor adapt`."
        )

    def warn(self) -> None:
        if self.found:
            note(self.warning)


def widening(distances: np.ndarray) -> np.ndarray:
    """The factor on the error of each input of a batch that has drifted. NaN for a distance that is."""
    return 1 + _WIDENING_PER_DISTANCE * np.maximum(distances, 0)

"""What a model predicts."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

GAS_EXCHANGE_LABELS = ("normal", "early_drought", "late_drought")
WATER_POTENTIAL_LABELS = ("none", "low", "moderate", "high", "very_high")


@dataclass(frozen=True)
class Target:
    """Classes are coded by their position in `classes`; a value is itself."""

    column: str
    kind: Literal["classes", "ordered", "value"]
    classes: tuple[str, ...] = ()

    @property
    def is_value(self) -> bool:
        return self.kind == "value"

    @property
    def headline(self) -> str:
        """The one metric that sums a model up. Two classes have no near misses for kappa to forgive."""
        return "r2" if self.is_value else "kappa" if self.kind == "ordered" and self.width > 2 else "mcc"

    @property
    def width(self) -> int:
        """How many scores a model gives for one input."""
        return len(self.classes) or 1

    def spelt(self, name: str) -> str:
        """A class that is only a number needs its column's name beside it."""
        return f"{self.column} {name}" if name.isdigit() else name


def as_classes(y: np.ndarray) -> np.ndarray:
    """Class codes as they are, and values by the third of them that each falls in."""
    return np.searchsorted(np.quantile(y, [1 / 3, 2 / 3]), y) if y.dtype.kind == "f" else y

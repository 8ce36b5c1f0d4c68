"""How a model did on plants that it had not seen."""

from dataclasses import dataclass, field

import numpy as np

from turgor.core.calibration import Predictions
from turgor.core.target import Target

METRIC_NAMES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "f1": "F1",
    "mcc": "MCC",
    "kappa": "quadratic kappa",
    "within_one": "within one class",
    "r2": "R2",
    "rmse": "RMSE",
    "mae": "mean absolute error",
    "bias": "bias",
}
CLASS_METRICS = ("sensitivity", "specificity", "precision", "f1", "mcc")


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, from resampling plants."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


@dataclass(frozen=True)
class ClassScore:
    samples: int
    plants: int
    metrics: dict[str, Estimate]
    """This class against the rest. A metric that is undefined is left out."""
    coverage: float | None


@dataclass(frozen=True)
class Evaluation:
    group: str | None
    """The column that names the plants; None where rows were split as they came."""
    samples: int
    plants: int
    headline: str
    skill: bool
    """False where the headline's interval doesn't rule out guessing."""
    metrics: dict[str, Estimate]
    coverage: float
    """How often the truth was among the plausible classes, or in the plausible range."""
    plausible_size: float
    """The mean number of plausible classes, or the mean width of the range."""
    calibration_error: float | None = None
    classes: dict[str, ClassScore] = field(default_factory=dict)
    confusion: tuple[tuple[int, ...], ...] = ()
    """True classes in rows, predicted in columns."""
    rare_class: str | None = None
    not_validated: tuple[str, ...] = ()
    """Classes on a single plant, which can't be both learnt and tested."""
    same_plants: bool = False
    """True where the scored rows may be of plants that the model was fitted on. Such a score never shows skill."""

    @property
    def hardest_class(self) -> str | None:
        """The one that was found least often."""
        found = {name: score.metrics["sensitivity"].value for name, score in self.classes.items() if score.samples}
        return min(found, key=found.__getitem__, default=None)

    @property
    def telling_metrics(self) -> dict[str, Estimate]:
        """Of two classes, every prediction is within one."""
        return {name: each for name, each in self.metrics.items() if name != "within_one" or len(self.classes) > 2}


@dataclass(frozen=True, eq=False)
class Scored:
    """The rows behind an Evaluation. They name the user's plants, so they stay out of model files."""

    target: Target
    rows: np.ndarray
    """Positions among the samples."""
    truth: np.ndarray
    plants: np.ndarray
    predictions: Predictions
    folds: np.ndarray | None = None
    """The fold that held each row out, from 0; None where one finished model scored them all."""

"""How a model did on plants that it had not seen."""

from dataclasses import astuple, dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from turgor.core.calibration import Calibration, Predictions
from turgor.core.result import Result, figure_of
from turgor.core.target import Target
from turgor.core.wording import counted
from turgor.design.columns import group_noun

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
SKILL_LEVEL = 0.03
"""The largest p-value that counts as skill.

It is under 5% because folds learn from each other's labels: a chance pattern that runs either way is then predicted.
"""


class NumberCell(str):
    """A table's cell, such as `0.82 ± 0.03`, that keeps its numbers for a download: a `value`, and others by name."""

    numbers: dict[str, float]

    def __new__(cls, text: str, **numbers: float) -> Self:
        cell = super().__new__(cls, text)
        cell.numbers = numbers
        return cell


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval, which takes plants as the unit."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def cell(self, spec: str = "") -> NumberCell:
        return NumberCell(format(self, spec), value=self.value, low=self.low, high=self.high)


@dataclass(frozen=True)
class ClassScore:
    samples: int
    plants: int
    metrics: dict[str, Estimate]
    """This class against the rest. A metric that is undefined is left out."""
    coverage: float | None


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    """A model's scores on labelled plants, each with its 95% interval."""

    group: str | None
    """The column that names the plants; None where rows were split as they came."""
    samples: int
    plants: int
    headline: str
    skill: bool
    """Whether the headline is above 0, and the permutation test is significant."""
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
    p_value: float | None = None
    """Of the permutation test by plant. Version 1 model files have none."""
    plants_needed: int | None = None
    """Set where the plants are so few that no result could have shown skill."""
    independent_rows: bool = False
    """Whether there is no `group` because the user has said that each row is another plant."""
    later_dates: bool = False
    """True where training plants were scored on later dates. The score, and `skill`, hold for those plants only."""
    within_dates: float | None = None
    """With `later_dates`, the headline metric among the rows of each date. None where no date has two labels."""

    def __repr__(self) -> str:
        score = f"{METRIC_NAMES[self.headline]} {self.score}"
        tested = counted(self.plants, group_noun(self.group))
        if self.later_dates:
            tested += " on later dates"
        skill = "skill" if self.skill else "no skill shown"
        return f"<turgor.Evaluation: {score} on {tested}, {skill}>"

    def plot(self) -> "Figure":
        """The confusion matrix or, for what `evaluate` found of a value, predicted against measured."""
        return figure_of(self)

    def to_frame(self) -> pd.DataFrame:
        """A row for each `metric`, with its `value` and the `low` and `high` ends of its interval."""
        rows = [(name, *astuple(estimate)) for name, estimate in self.telling_metrics.items()]
        return pd.DataFrame(rows, columns=["metric", "value", "low", "high"])

    @property
    def score(self) -> Estimate:
        """The headline metric."""
        return self.metrics[self.headline]

    @property
    def hardest_class(self) -> str | None:
        """The one that was found least often."""
        found = {name: score.metrics["sensitivity"].value for name, score in self.classes.items() if score.samples}
        return min(found, key=lambda name: found[name], default=None)

    @property
    def telling_metrics(self) -> dict[str, Estimate]:
        """The metrics, less `within_one` where there are two classes: every prediction is then within one."""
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
    fold_models: tuple[tuple[bytes, Calibration], ...] = ()
    """Each fold's ONNX graph and calibration, where they were kept."""

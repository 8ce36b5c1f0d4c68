"""The contract between training and a method: a Task goes in, a Fit comes out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from turgor.core.samples import Photos
from turgor.core.target import Target

if TYPE_CHECKING:
    import onnx

Rows = np.ndarray | Photos
"""A method's inputs: spectra or frozen features, one per row, or photos for a network to stream."""


@dataclass(frozen=True)
class Options:
    """The user's choices. A method's record says which of those after `seed` it reads."""

    method: str = "auto"
    seed: int = 0
    epochs: int | None = None
    width: float = 1.0
    size_px: int | None = None
    schedule: str = "auto"
    """`auto` fits the size of the data; `paper` is the published one."""
    weights: Path | None = None
    random_start: bool = False
    components: int | None = None
    preprocessing: str | None = None

    def __post_init__(self) -> None:
        # A model's file holds JSON, which has no NumPy numbers, as those of np.arange are.
        for name, value in vars(self).items():
            if isinstance(value, np.generic):
                object.__setattr__(self, name, value.item())


@dataclass(frozen=True, eq=False)
class Task:
    """Everything that a method may learn from. Rows that will score it are not here."""

    x: Rows
    y: np.ndarray
    """Class codes or values. A class of the target may be absent."""
    plants: np.ndarray
    """Rows with the same integer stay on one side of every split."""
    target: Target
    options: Options = Options()
    wavelengths_nm: np.ndarray | None = None
    """Of the columns of `x`, where those are bands with wavelengths."""
    head_start: bool = False
    """Whether a method may start from a ready-made model: it reads these inputs, and wasn't trained on the study's."""

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, x=self.x[rows], y=self.y[rows], plants=self.plants[rows])

    def columns(self) -> np.ndarray:
        """The target as a regression takes it: a 0/1 column per class, or the value."""
        if self.target.is_value:
            return self.y[:, None].astype(float)
        return np.eye(self.target.width)[self.y]

    def label_count(self) -> int:
        """Repeated scans of a leaf that was measured once count as one."""
        return len(np.unique(np.column_stack([self.plants, self.y]), axis=0))

    def weights(self) -> np.ndarray:
        """Row weights, averaging 1, that make every class count equally."""
        if self.target.is_value:
            return np.ones(len(self))
        weights = 1 / np.bincount(self.y)[self.y]
        return weights / weights.mean()

    def errors(self, scores: np.ndarray) -> np.ndarray:
        """Regression scores less `columns`."""
        if not self.target.is_value:
            # Past 0 and 1 a class score is only surer, which is no error.
            scores = scores.clip(0, 1)
        return scores - self.columns()

    def squared_error(self, scores: np.ndarray) -> np.ndarray:
        """The weighted sum of squared `errors`, for each set of scores along the first axis."""
        return (self.errors(scores) ** 2).sum(axis=-1) @ self.weights()


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted method.

    Scores have one column per class, higher for likelier and on any scale, or one column that holds the value.
    """

    scores: Callable[[Any], np.ndarray]
    """From Rows to their scores."""
    graph: Callable[[], "onnx.ModelProto"]
    """Maps `input`, a batch of the recipe's output (float32 spectra, or uint8 pixels), to `scores`.

    A photo graph also gives `embedding`, and `first` and `last`: its first and last layer, pooled to one vector each.
    """
    held_out: np.ndarray
    """Each training row's scores from a fit that left out its plant, for calibration; NaN where there was none."""
    details: dict[str, Any] = field(default_factory=dict)
    """What was chosen, as plain JSON values. Networks add `epochs` and their learning `curves`."""
    embed: Callable[[Any], np.ndarray] | None = None
    """From Rows to the graph's `embedding`; for photos only."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    """Stored in the model file for explanations, such as a network's weights."""

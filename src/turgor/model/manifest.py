"""Everything in a model file but its network and arrays."""

from dataclasses import dataclass, field
from typing import Any

from turgor.core.calibration import Calibration, ValueCalibration
from turgor.core.errors import InputError
from turgor.core.finding import Finding
from turgor.core.modality import Kind, Modality
from turgor.core.target import Target
from turgor.kinds import modality_of
from turgor.model.guard import Guard
from turgor.photos.recipe import PhotoRecipe
from turgor.spectra.recipe import SpectraRecipe
from turgor.stats.evaluation import Evaluation

Recipe = SpectraRecipe | PhotoRecipe


@dataclass(frozen=True)
class LastDay:
    """The latest day of the training data."""

    number: float
    counted_in: str
    """The heading of a column of day numbers, in lower case, or "" for dates as days since 1970."""


@dataclass(frozen=True)
class Provenance:
    created: str
    samples: int
    plants: int
    group: str | None
    seed: int
    data_sha256: str
    versions: dict[str, str]
    trained_for: str
    """The crop and conditions, in the user's words."""
    last_day: LastDay | None = None
    """None unless the day of every training input is known."""


@dataclass(frozen=True, eq=False)
class Manifest:
    method: str
    target: Target
    recipe: Recipe
    calibration: Calibration
    guard: Guard
    validation: Evaluation | None
    findings: tuple[Finding, ...]
    details: dict[str, Any]
    provenance: Provenance
    value_range: tuple[float, float] | None = field(default=None, kw_only=True)
    """The lowest and highest value in the training data. None for classes, or where it wasn't stored."""

    @property
    def kind(self) -> Kind:
        return self.recipe.kind

    @property
    def modality(self) -> Modality:
        return modality_of(self.kind)

    @property
    def width(self) -> int:
        """How many scores the network gives for one input."""
        if isinstance(self.calibration, ValueCalibration) and self.calibration.own_margins:
            return self.target.width + 1
        return self.target.width

    @property
    def least_value(self) -> float | None:
        """Only `leaf-water`, and the models that are adapted from it, have one."""
        return self.calibration.least if isinstance(self.calibration, ValueCalibration) else None

    @property
    def doubts(self) -> list[str]:
        """What the audit found that seriously undermines the score. It goes wherever predictions go."""
        return [finding.message for finding in self.findings if finding.severity == "serious"]

    def require(self, given: Kind) -> None:
        if given != self.kind:
            raise InputError(
                f"This model was trained on {self.kind}, but the input is {given}. Use a model for {given}."
            )

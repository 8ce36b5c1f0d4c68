"""All that a decision takes from the model and from the user."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from turgor.core.calibration import Calibration
from turgor.core.errors import InputError, without_parameters
from turgor.core.progress import note
from turgor.core.target import Target
from turgor.core.wording import counted
from turgor.design.columns import group_noun
from turgor.model.decisions.threshold import Threshold, threshold_for
from turgor.model.manifest import Manifest

CAVEAT = "Disease, waterlogging and heat can look like drought. Feel the soil before you irrigate."


@dataclass(frozen=True)
class Policy:
    """The history stores it, so that its decisions need no model file."""

    target: Target
    calibration: Calibration
    threshold: Threshold | None
    no_skill: bool = False
    doubts: tuple[str, ...] = ()
    """The model's serious findings, each as a reason."""
    min_distinct: int = 1
    value_range: tuple[float, float] | None = None
    value_sd: float | None = None
    """Of the training values. It is all that a file without `value_range` tells of them."""

    @classmethod
    def of(cls, model: Manifest, threshold: Threshold | None, min_distinct: int = 1) -> Self:
        scores = model.validation.metrics if model.validation else {}
        policy = cls(
            model.target,
            model.calibration,
            threshold,
            no_skill=model.validation is not None and not model.validation.skill,
            doubts=tuple(map(as_reason, model.doubts)),
            min_distinct=min_distinct,
            value_range=model.value_range,
            value_sd=scores["rmse"].value / math.sqrt(max(1 - scores["r2"].value, 1e-4)) if "r2" in scores else None,
        )
        policy.check_threshold(np.empty(0))
        return policy

    @property
    def objections(self) -> list[str]:
        """Why every decision is `check`, whatever the inputs."""
        return [
            *(["no irrigation line is set"] if self.threshold is None else []),
            *(["the model showed no skill on plants that it had not seen"] if self.no_skill else []),
            *self.doubts,
        ]

    def known_range(self, scores: np.ndarray) -> tuple[float, float] | None:
        """Of the training values. Where those weren't stored, usable inputs' `scores` tell."""
        if self.value_range or not self.target.is_value or not scores.size:
            return self.value_range
        reach = 2 * (self.value_sd or np.abs(scores).max() / 2)
        floor, ceiling = 0 if scores.min() > 0 else -np.inf, 0 if scores.max() < 0 else np.inf
        return float(max(scores.min() - reach, floor)), float(min(scores.max() + reach, ceiling))

    def check_threshold(self, scores: np.ndarray) -> None:
        """Refuse a line so far from the known values that it would give every plant the same decision."""
        if self.threshold and not self.threshold.classes:
            self._check_near("irrigation line", self.threshold.value, scores, ranges=0.5, least_share=1 / 3)

    def check_label(self, value: float, scores: np.ndarray) -> None:
        """Refuse a slip of the sign or the unit, but not a site that is drier than any in training."""
        self._check_near("label", value, scores, ranges=2)

    def _check_near(self, what: str, value: float, scores: np.ndarray, ranges: float, least_share: float = 0) -> None:
        if not (known := self.known_range(scores)):
            return
        low, high = known
        # In a larger unit, such as g/cm² for g/m², a value is next to zero, which may not be many ranges away.
        too_small = abs(value) < least_share * max(low, -high)
        if too_small or value > 0 >= high or value < 0 <= low or max(low - value, value - high) > ranges * (high - low):
            raise InputError(
                f"The {what} {value:g} is far outside the values of {self.target.column!r} that the model knows, "
                f"{low:.3g} to {high:.3g}. Check its sign and its unit."
            )


def announced_policy(
    model: Manifest,
    classes: str | Sequence[str] | None,
    below: float | None,
    above: float | None,
    min_distinct: int = 1,
) -> Policy:
    """The policy for the user's line, with the notes that must go with every decision."""
    threshold = threshold_for(model.target, classes, below, above)
    policy = Policy.of(model, threshold, min_distinct)
    note(scope(model))
    if threshold:
        note(f"Irrigating where {model.target.column!r} is {threshold}. {CAVEAT}")
    else:
        parameter = "`irrigate_below=` or `irrigate_above=`" if model.target.is_value else "`irrigate_from=`"
        note(f"Every decision is `check` until you say where irrigation starts, with {parameter}. {CAVEAT}")
    return policy


def scope(model: Manifest) -> str:
    """What the model can speak for."""
    if crop := model.provenance.trained_for:
        return f"Trained for {crop.rstrip('.')} ({basis(model)})."
    return f"Trained on {basis(model)} of a crop that wasn't recorded. It holds only for that crop and its conditions."


def basis(model: Manifest) -> str:
    made = model.provenance
    groups = f" of {counted(made.plants, group_noun(made.group))}" if made.group else ""
    return f"{made.samples} {model.kind}{groups}"


def as_reason(message: str) -> str:
    """The first sentence of a finding or a warning, as a row's reason."""
    cause = re.split(r"(?<=\.) (?=[A-Z'\d])", without_parameters(message))[0].removesuffix(".")
    return cause[:1].lower() + cause[1:] if cause[1:2].islower() else cause

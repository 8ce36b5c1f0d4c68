"""All that a decision takes from the model and from the user."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from turgor.core.calibration import Calibration, Predictions
from turgor.core.errors import InputError, without_parameters
from turgor.core.progress import note
from turgor.core.target import Target
from turgor.core.wording import counted
from turgor.design.columns import group_noun
from turgor.model.decisions.doubts import Doubt
from turgor.model.decisions.threshold import Line, Threshold, threshold_for
from turgor.model.manifest import Manifest
from turgor.model.migrations import estimated_value_range, training_value_sd
from turgor.model.reference.reference import Reference

CAVEAT = "Disease, waterlogging and heat can look like drought. Feel the soil before you irrigate."
# A line under this is a fraction, as in 0.85%.
_LOWEST_PERCENT = 10
# Units are at least ten times apart, as bar and MPa are. Half of that leaves room for the model's error.
_OTHER_UNIT_RATIO = 5
_NO_SCORES = np.empty(0)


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
    """Of the training values."""
    reference: Reference | None = None
    """None for a model that takes none."""
    measures_slopes: bool = False
    """Whether the guard's distance takes in a spectrum's slopes, which are what the model goes by."""

    @classmethod
    def of(
        cls, model: Manifest, threshold: Threshold | None, min_distinct: int = 1, reference: Reference | None = None
    ) -> Self:
        policy = cls(
            model.target,
            model.calibration,
            threshold,
            no_skill=model.validation is not None and not model.validation.skill,
            doubts=tuple(_as_reason(message) for message in model.doubts),
            min_distinct=min_distinct,
            value_range=model.value_range,
            value_sd=training_value_sd(model.validation),
            reference=reference,
            measures_slopes=any(limit.measure == "slope_distance" for limit in model.guard.limits.values()),
        )
        policy.check_threshold()
        return policy

    @property
    def has_reference(self) -> bool:
        return self.reference is not None and self.reference.source != "none"

    @property
    def bounds_drift(self) -> bool:
        """Whether an input's distance says how far a drift could put the answer off."""
        return self.measures_slopes and not self.has_reference

    @property
    def gives_percent(self) -> bool:
        """Whether values are given as a percentage of the reference, and the line must be one too."""
        return self.has_reference and self.target.is_value

    def is_past_line(self, outcomes: np.ndarray) -> np.ndarray:
        """For each value, or each class by its position, whether it calls for water. Without a line, none does."""
        if self.threshold is None:
            return np.zeros(outcomes.shape, bool)
        if self.target.is_value:
            return self.threshold.excess(outcomes) >= 0
        is_dry_class = np.array([name in self.threshold.classes for name in self.target.classes])
        return is_dry_class[outcomes]

    def actions(self, predictions: Predictions) -> np.ndarray:
        """For each: `irrigate` if all that is plausible is past the line, `wait` if nothing is, and else `check`."""
        actions = np.full(len(predictions.predicted), "check", dtype=object)
        if self.threshold is None:
            return actions
        if self.target.is_value:
            ends_past_line = self.is_past_line(predictions.plausible)
            may_be_dry = ends_past_line.any(axis=1)
            may_be_wet = ~ends_past_line.all(axis=1)
        else:
            is_dry_class = self.is_past_line(np.arange(self.target.width))
            may_be_dry = predictions.plausible[:, is_dry_class].any(axis=1)
            may_be_wet = predictions.plausible[:, ~is_dry_class].any(axis=1)
        actions[~may_be_wet] = "irrigate"
        actions[~may_be_dry] = "wait"
        actions[np.isnan(predictions.predicted)] = "check"
        return actions

    def model_doubts(self) -> list[Doubt]:
        """Those that make every decision `check`, whatever the inputs."""
        doubts = []
        if self.threshold is None:
            doubts.append(Doubt("no_line"))
        if self.no_skill:
            doubts.append(Doubt("no_skill"))
        return doubts + [Doubt("serious_finding", {"finding": finding}) for finding in self.doubts]

    def known_range(self, usable_scores: np.ndarray) -> tuple[float, float] | None:
        """The lowest and highest training value. The scores are needed only where the model's file lacks these."""
        if self.value_range or not self.target.is_value:
            return self.value_range
        return estimated_value_range(usable_scores, self.value_sd)

    def check_threshold(self, usable_scores: np.ndarray = _NO_SCORES) -> None:
        """Refuse a line so far from the known values that it would give every plant the same decision."""
        if self.threshold is None:
            return
        if self.threshold.percent or self.gives_percent:
            self._check_percent(self.threshold)
            return
        known = self.known_range(usable_scores)
        if known is None:
            return
        line = self.threshold.value
        low, high = known
        # In a larger unit, such as g/cm² for g/m², a line is next to zero, which may not be many ranges away.
        too_small = abs(line) < max(low, -high) / 3
        if too_small or _is_far(line, known, tolerated_ranges=0.5):
            raise self._far_outside("irrigation line", line, known)

    def check_label(self, value: float, usable_scores: np.ndarray) -> None:
        """Refuse a slip of the sign or the unit, but not a site that is drier than any in training."""
        known = self.known_range(usable_scores)
        if known is None:
            return
        low, high = known
        # A fraction for a percentage, or g/cm² for g/m², is next to zero, which may not be many ranges away.
        too_small = 0 < abs(value) < max(low, -high) / 10
        if too_small or _is_far(value, known, tolerated_ranges=2):
            raise self._far_outside("label", value, known)

    def check_labels(self, labels: np.ndarray, predicted: np.ndarray, usable_scores: np.ndarray) -> None:
        """Refuse labels in another sign or unit. The model's answers tell those from a drier or wetter site's."""
        known = self.known_range(usable_scores)
        if known is None:
            return
        low, high = known
        median = float(np.median(labels))
        if low <= median <= high or median == 0:
            return
        values = f"their median is {median:.3g}, and its {self.target.column!r} runs from {low:.3g} to {high:.3g}"
        if _has_other_sign(median, known):
            raise InputError(f"The labels have the other sign than the model's: {values}. Reverse their sign.")
        label_size = np.median(np.abs(labels))
        # Another instrument can put the answers anywhere.
        predicted_size = np.median(np.abs(np.clip(predicted, low, high)))
        if max(label_size, predicted_size) > _OTHER_UNIT_RATIO * min(label_size, predicted_size):
            raise InputError(
                f"The labels seem to be in another unit than the model's: {values}. Convert them "
                "(10 bar is 1 MPa, and 72% is read as 0.72). If their unit is right, train a model on them."
            )

    def _check_percent(self, threshold: Threshold) -> None:
        if not self.gives_percent:
            raise InputError(
                "A line in percent needs watered plants to compare with. Give `reference=` or `control=`, "
                "with the model leaf-water."
            )
        if not (threshold.percent and threshold.below is not None and _LOWEST_PERCENT <= threshold.below < 100):
            raise InputError(
                f"With a reference, the line is a percentage of it from {_LOWEST_PERCENT} to under 100, at and below "
                "which a plant needs water. Give one such as `irrigate_below='85%'`."
            )

    def _far_outside(self, what: str, value: float, known: tuple[float, float]) -> InputError:
        low, high = known
        return InputError(
            f"The {what} {value:g} is far outside the values of {self.target.column!r} that the model knows, "
            f"{low:.3g} to {high:.3g}. Check its sign and its unit."
        )


def _is_far(value: float, known: tuple[float, float], tolerated_ranges: float) -> bool:
    low, high = known
    beyond = max(low - value, value - high)
    return _has_other_sign(value, known) or beyond > tolerated_ranges * (high - low)


def _has_other_sign(value: float, known: tuple[float, float]) -> bool:
    low, high = known
    return (value > 0 and high <= 0) or (value < 0 and low >= 0)


def announced_policy(
    model: Manifest,
    classes: str | Sequence[str] | None,
    below: Line,
    above: Line,
    min_distinct: int = 1,
    reference: Reference | None = None,
) -> Policy:
    """The policy for the user's line, with the notes that must go with every decision."""
    threshold = threshold_for(model.target, classes, below, above)
    policy = Policy.of(model, threshold, min_distinct, reference)
    note(scope(model))
    if threshold:
        note(f"The advice is to irrigate where {model.target.column!r} is {threshold}. {CAVEAT}")
    else:
        parameter = "`irrigate_below=` or `irrigate_above=`" if model.target.is_value else "`irrigate_from=`"
        note(f"Every decision is `check` until you say where irrigation starts, with {parameter}. {CAVEAT}")
    return policy


def scope(model: Manifest) -> str:
    """A sentence on the crop and the data for which the model holds."""
    crop, size = model.provenance.trained_for, training_size(model)
    if not model.provenance.samples:
        return f"Made for {crop}."
    if crop:
        return f"Trained for {crop.rstrip('.')} ({size})."
    return f"Trained on {size} of a crop that wasn't recorded. It holds only for that crop and its conditions."


def training_size(model: Manifest) -> str:
    """Such as `288 spectra of 48 plants`."""
    made = model.provenance
    size = f"{made.samples} {model.kind}"
    return f"{size} of {counted(made.plants, group_noun(made.group))}" if made.group else size


def _as_reason(finding: str) -> str:
    """The finding's first sentence, to stand within a row's reason."""
    sentences = re.split(r"(?<=\.) (?=[A-Z'\d])", without_parameters(finding))
    first = sentences[0].removesuffix(".")
    starts_with_abbreviation = not first[1:2].islower()
    return first if starts_with_abbreviation else first[0].lower() + first[1:]

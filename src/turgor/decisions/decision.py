"""From several inputs of one plant to `irrigate`, `wait` or `check`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from statistics import NormalDist
from typing import Any, Literal, Self

import numpy as np

from turgor.core.calibration import COVERAGE, Calibration, ClassCalibration, Predictions, interpret
from turgor.core.modality import Kind
from turgor.core.target import Target
from turgor.decisions.line import Line
from turgor.model.manifest import Manifest
from turgor.model.readings import CLASS_SEPARATOR

CAVEAT = "Disease, waterlogging and heat can look like drought. Feel the soil before you irrigate."
MIN_USABLE_SHARE = 0.5
# A sharp model rules classes out at high probabilities. Inputs that disagree must not be settled so.
_ALWAYS_PLAUSIBLE = 1 / 3
_Z = NormalDist().inv_cdf((1 + COVERAGE) / 2)

Action = Literal["irrigate", "wait", "check"]


@dataclass(frozen=True)
class Rule:
    """All that a decision takes from the model and from the user."""

    target: Target
    calibration: Calibration
    line: Line | None
    no_skill: bool = False
    min_distinct: int = 1
    kind: Kind = "spectra"

    @classmethod
    def of(cls, model: Manifest, line: Line | None, min_distinct: int = 1) -> Self:
        no_skill = model.validation is not None and not model.validation.skill
        return cls(model.target, model.calibration, line, no_skill, min_distinct, model.kind)


@dataclass(frozen=True)
class Decision:
    decision: Action
    reason: str
    """Why the answer is `check`."""
    inputs: int
    usable: int
    distinct: int
    """The inputs that were pooled, with near-identical ones counted once."""
    prediction: str | float | None = None
    confidence: float | None = None
    """The probability of the predicted class."""
    probabilities: dict[str, float] = field(default_factory=dict)
    plausible: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    urgency: float | None = None
    """The probability that the plant is past the line."""

    def cells(self, target: Target) -> dict[str, Any]:
        """As a row of a table."""
        row: dict[str, Any] = {"decision": self.decision, "reason": self.reason, "prediction": self.prediction}
        if target.is_value:
            row |= {"low": self.low, "high": self.high}
        else:
            row["confidence"] = self.confidence
            row |= {f"p_{name}": self.probabilities.get(name) for name in target.classes}
            row["plausible"] = CLASS_SEPARATOR.join(self.plausible)
        if target.kind == "ordered":
            shares = [self.probabilities[name] for name in target.classes if self.probabilities]
            row["severity"] = sum(rank * share for rank, share in enumerate(shares)) if shares else None
        return row | {"inputs": self.inputs, "usable": self.usable, "distinct": self.distinct}


def scope(model: Manifest) -> str:
    """What the model can speak for."""
    made = model.provenance
    basis = f"{made.samples} {model.kind}" + (f" of {made.plants} plants" if made.group else "")
    if made.trained_for:
        return f"Trained for {made.trained_for.rstrip('.')} ({basis})."
    return f"Trained on {basis} of a crop that wasn't recorded. It holds only for that crop and its conditions."


def decide(
    rule: Rule, groups: np.ndarray, views: np.ndarray, status: np.ndarray, scores: np.ndarray, force: bool = False
) -> Iterator[Decision]:
    """One decision for each of the groups 0, 1, 2... Inputs with the same number in `views` count as one.

    Scores are averaged, never added up. Their errors go together, so more of them don't make the answer surer.
    """
    inputs = np.bincount(groups)
    usable = np.bincount(groups[status == "ok"], minlength=len(inputs))
    kept = status != "invalid" if force else status == "ok"
    _, view, copies = np.unique((groups * (views.max() + 1) + views)[kept], return_inverse=True, return_counts=True)
    distinct = np.bincount(groups[kept], 1 / copies[view], len(inputs)).round().astype(int)
    weights = 1 / copies[view] / distinct[groups[kept]]
    pooled = _pool(rule.calibration, scores[kept], groups[kept], weights, distinct)
    for group, (given, ok, different) in enumerate(zip(inputs, usable, distinct, strict=True)):
        found, sides = _describe(rule, pooled, group) if different else ({}, set())
        reason = _doubt(rule, given, ok, different, sides)
        action: Action = "check" if reason else "irrigate" if sides == {True} else "wait"
        yield Decision(action, reason, int(given), int(ok), int(different), **found)


def _pool(
    calibration: Calibration, scores: np.ndarray, groups: np.ndarray, weights: np.ndarray, distinct: np.ndarray
) -> Predictions:
    """The mean score is read like one input's. Where the inputs disagree, more is plausible."""

    def mean(values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(groups, weights * column, len(distinct)) for column in values.T])

    centres = mean(scores)
    pooled = interpret(calibration, centres)
    if isinstance(calibration, ClassCalibration):
        kept = pooled.plausible | (mean(calibration.probabilities(scores)) >= _ALWAYS_PLAUSIBLE)
        return replace(pooled, plausible=calibration.without_gaps(kept))
    error = np.sqrt(mean((scores - centres[groups]) ** 2) / np.maximum(distinct - 1, 1)[:, None])
    return replace(pooled, plausible=centres + np.maximum(calibration.margin, _Z * error) * [-1, 1])


def _describe(rule: Rule, pooled: Predictions, group: int) -> tuple[dict[str, Any], set[bool]]:
    """A Decision's fields, and whether each plausible outcome calls for water."""
    line, classes = rule.line, rule.target.classes
    if classes:
        probabilities = dict(zip(classes, pooled.probabilities[group].tolist(), strict=True))
        name, plausible = classes[pooled.predicted[group]], tuple(compress(classes, pooled.plausible[group]))
        thirsty = line.classes if line else ()
        return {
            "prediction": name,
            "confidence": probabilities[name],
            "probabilities": probabilities,
            "plausible": plausible,
            "urgency": sum(probabilities[each] for each in thirsty) if line else None,
        }, {each in thirsty for each in plausible}
    value, (low, high) = float(pooled.predicted[group]), pooled.plausible[group].tolist()
    found = {"prediction": value, "low": low, "high": high}
    if line is None:
        return found, set()
    past = line.below - value if line.below is not None else value - (line.above or 0)
    margin = high - value
    found["urgency"] = NormalDist().cdf(_Z * past / margin) if margin else float(past >= 0)
    return found, {past - margin >= 0, past + margin >= 0}


def _doubt(rule: Rule, inputs: int, usable: int, distinct: int, sides: set[bool]) -> str:
    if usable < MIN_USABLE_SHARE * inputs:
        return f"only {usable} of {inputs} inputs can be used" if usable else "no input can be used"
    if distinct < rule.min_distinct:
        return f"{rule.min_distinct} distinct inputs are needed, and it has {distinct}"
    if rule.line is None:
        return "no irrigation line is set"
    if rule.no_skill:
        return "the model showed no skill on plants that it had not seen"
    return "it could be on either side of the irrigation line" if len(sides) > 1 else ""

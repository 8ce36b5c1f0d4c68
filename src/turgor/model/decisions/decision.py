"""From several inputs of one plant to `irrigate`, `wait` or `check`. Every interface decides here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from statistics import NormalDist
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from turgor.core.calibration import COVERAGE, Calibration, ClassCalibration, Predictions, interpret
from turgor.core.target import Target
from turgor.model.decisions.policy import Policy
from turgor.model.readings import CLASS_SEPARATOR, Readings, rounded

MIN_USABLE_SHARE = 0.5
DISAGREE = "its inputs disagree"
# A sharp model rules classes out at high probabilities. Inputs that disagree must not be settled so.
_ALWAYS_PLAUSIBLE = 1 / 3
_CLEAR_ODDS = 4
_Z = NormalDist().inv_cdf((1 + COVERAGE) / 2)
EITHER_SIDE = "it could be on either side of the irrigation line"
_NAMELESS = "these inputs name no plant"
# By words of the reason. What must be mended first comes first.
_NEXT_STEPS = {
    _NAMELESS: "Move each reading to its plant.",
    "can be used": "Measure it again: leaves only, in good light, and with the right model chosen.",
    "no irrigation line": "Say where irrigation starts.",
    "drifted": "Check the instrument and the light. If both are fine, label readings, so that the model can learn.",
    DISAGREE: "Move the readings of another plant or day, or measure it again.",
    "two models": "Feel the soil, and delete the reading that is wrong.",
    "without a date": "Measure it again today.",
    EITHER_SIDE: "Feel the soil, or measure other leaves now and again tomorrow.",
}

Action = Literal["irrigate", "wait", "check"]


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a decision needs to know of each input."""

    scores: np.ndarray
    status: np.ndarray
    views: np.ndarray
    """Inputs of one plant with the same number count as one."""
    in_training: np.ndarray
    drift: np.ndarray
    """The reason, where the input's batch has drifted; else ""."""
    circumstances: pd.DataFrame | None = None
    """The user's columns of unknown meaning. Any of them may tell days or plants apart."""

    @classmethod
    def of(cls, readings: Readings, drift: str = "") -> Self:
        """With each input a view of its own."""
        rows = np.arange(len(readings.status))
        return cls(readings.scores, readings.status, rows, readings.in_training, np.full(len(rows), drift, object))

    def __getitem__(self, rows: np.ndarray) -> "Evidence":
        """Without the circumstances."""
        return Evidence(
            self.scores[rows], self.status[rows], self.views[rows], self.in_training[rows], self.drift[rows]
        )


@dataclass(frozen=True)
class Decision:
    decision: Action
    reason: str
    """Why the answer is `check`."""
    inputs: int
    usable: int
    distinct: int
    """The inputs that were pooled, with near-identical ones counted once."""
    in_training: bool = False
    """Whether the model was fitted on any of those, which makes its answer look surer than it is."""
    prediction: str | float | None = None
    confidence: float | None = None
    """The probability of the predicted class."""
    probabilities: dict[str, float] = field(default_factory=dict)
    plausible: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    urgency: float | None = None
    """The probability that the plant is past the line."""

    def doubted(self, reason: str) -> Self:
        return replace(self, decision="check", reason=reason)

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
            shares = list(self.probabilities.values())
            row["severity"] = rounded([sum(rank * share for rank, share in enumerate(shares))])[0] if shares else None
        counts = {"inputs": self.inputs, "usable": self.usable, "distinct": self.distinct}
        return row | counts | {"in_training": self.in_training}


def nameless(decision: Decision) -> Decision:
    return Decision("check", _NAMELESS, decision.inputs, decision.usable, distinct=0)


def next_step(decision: Decision) -> str:
    """What a grower can do about a `check`. Any reason that isn't listed is a flaw of the model."""
    flawed = "Feel the soil. Label readings of wet and of dry plants, so that a better model can be learnt."
    steps = (step for words, step in _NEXT_STEPS.items() if words in decision.reason)
    return next(steps, flawed) if decision.decision == "check" else ""


def as_circumstances(rows: Sequence[dict[str, str]]) -> pd.DataFrame | None:
    """For inputs that came one at a time, each with its own columns."""
    return pd.DataFrame(rows, dtype="str").fillna("") if len(rows) > 1 and any(rows) else None


def decide(policy: Policy, groups: np.ndarray, evidence: Evidence, force: bool = False) -> list[Decision]:
    """One decision for each of the groups 0, 1, 2... With `force`, unfamiliar inputs are pooled too."""
    return list(_decisions(policy, groups, evidence, force))


def _decisions(policy: Policy, groups: np.ndarray, evidence: Evidence, force: bool = False) -> Iterator[Decision]:
    """Scores are averaged, never added up. Their errors go together, so more of them don't make the answer surer."""
    inputs = np.bincount(groups)
    usable = np.bincount(groups[evidence.status == "ok"], minlength=len(inputs))
    kept = evidence.status != "invalid" if force else evidence.status == "ok"
    groups, pool = groups[kept], evidence[kept]
    keys = groups * (evidence.views.max() + 1) + pool.views
    _, view, copies = np.unique(keys, return_inverse=True, return_counts=True)
    distinct = np.bincount(groups, 1 / copies[view], len(inputs)).round().astype(int)
    pooled = _pool(policy.calibration, pool.scores, groups, 1 / copies[view] / distinct[groups], distinct)
    seen = np.bincount(groups[pool.in_training], minlength=len(inputs)) > 0
    drift = dict(zip(groups[pool.drift != ""].tolist(), pool.drift[pool.drift != ""], strict=True))
    objections = policy.objections
    for group, counts in enumerate(zip(inputs.tolist(), usable.tolist(), distinct.tolist(), strict=True)):
        found, sides = _describe(policy, pooled, group) if distinct[group] else ({}, set())
        doubts = filter(None, [_shortfall(policy, *counts), *objections, drift.get(group)])
        reason = "; ".join(doubts) or (EITHER_SIDE if len(sides) > 1 else "")
        action: Action = "check" if reason else "irrigate" if sides == {True} else "wait"
        yield Decision(action, reason, *counts, bool(seen[group]), **found)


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
    error = np.sqrt(mean((scores - centres[groups]) ** 2)[:, 0] / np.maximum(distinct - 1, 1))
    margins = np.maximum(calibration.margins(centres), _Z * error)
    return replace(pooled, plausible=centres[:, :1] + margins[:, None] * [-1, 1])


def _describe(policy: Policy, pooled: Predictions, group: int) -> tuple[dict[str, Any], set[bool]]:
    """A Decision's fields, and whether each plausible outcome calls for water."""
    threshold, classes = policy.threshold, policy.target.classes
    if classes:
        exact = dict(zip(classes, pooled.probabilities[group].tolist(), strict=True))
        probabilities = dict(zip(classes, rounded(exact.values()), strict=True))
        name, plausible = classes[pooled.predicted[group]], tuple(compress(classes, pooled.plausible[group]))
        thirsty = threshold.classes if threshold else ()
        return {
            "prediction": name,
            "confidence": probabilities[name],
            "probabilities": probabilities,
            "plausible": plausible,
            "urgency": sum(exact[each] for each in thirsty) if threshold else None,
        }, {each in thirsty for each in plausible}
    values = np.array([pooled.predicted[group], *pooled.plausible[group]])
    found = dict(zip(("prediction", "low", "high"), rounded(values), strict=True))
    if threshold is None:
        return found, set()
    (past, *ends), margin = threshold.excess(values).tolist(), values[2] - values[0]
    found["urgency"] = NormalDist().cdf(_Z * past / margin) if margin else float(past >= 0)
    return found, {end >= 0 for end in ends}


def _shortfall(policy: Policy, inputs: int, usable: int, distinct: int) -> str:
    if usable < MIN_USABLE_SHARE * inputs:
        return f"only {usable} of {inputs} inputs can be used" if usable else "no input can be used"
    if distinct < policy.min_distinct:
        return f"{policy.min_distinct} distinct inputs are needed, and it has {distinct}"
    return ""

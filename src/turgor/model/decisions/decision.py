"""From several inputs of one plant to `irrigate`, `wait` or `check`. Every interface decides here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from statistics import NormalDist
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from turgor.core.calibration import Predictions, ValueCalibration
from turgor.design.replicates import varying_columns
from turgor.model.assessment import gets_prediction
from turgor.model.decisions.doubts import Doubt, DoubtCode, first_to_mend, next_step, reason_for
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.pooling import Z_SCORE, Pools, ScoredInputs, widened
from turgor.model.drift import widening
from turgor.model.table import CLASS_SEPARATOR, LEAST_PERCENT, rounded

MIN_USABLE_SHARE = 0.5
DRY_SHARE = 1 / 5
"""A plant is never told to wait while this share of its inputs are each predicted to be past the line."""
_CHANCE_DECIMALS = 6
_WITH_OWN_MARGINS = ValueCalibration(0.0, own_margins=True)

Action = Literal["irrigate", "wait", "check"]


@dataclass(frozen=True)
class Decision:
    decision: Action
    reason: str
    """Why the answer is `check`, in words."""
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
    doubt: DoubtCode | None = None
    """Why the answer is `check`, as a code. Of several doubts, it is the one to mend first."""
    from_reference: float | None = None
    """Standard deviations above watered plants for wilt, and a percentage of theirs for leaf water."""
    from_reference_low: float | None = None
    from_reference_high: float | None = None

    @classmethod
    def without_prediction(cls, code: DoubtCode, inputs: int = 0, usable: int = 0) -> Self:
        return cls("check", reason_for([Doubt(code)]), inputs, usable, distinct=0, doubt=code)

    def doubted(self, code: DoubtCode) -> Self:
        return replace(self, decision="check", reason=reason_for([Doubt(code)]), doubt=code)

    def nameless(self) -> Self:
        """For inputs that name no plant. They may be of many, so their pooled prediction means nothing."""
        return self.without_prediction("no_plant_name", self.inputs, self.usable)

    @property
    def p_dry(self) -> float | None:
        """`urgency` as tables give it. Inputs that were pooled only by force are no ground for one."""
        if self.urgency is None or not self.usable:
            return None
        return round(self.urgency, _CHANCE_DECIMALS)

    def cells(self, policy: Policy) -> dict[str, Any]:
        """As a row of a table."""
        target = policy.target
        row: dict[str, Any] = {"decision": self.decision, "reason": self.reason, "prediction": self.prediction}
        if target.is_value:
            row |= {"low": self.low, "high": self.high}
        else:
            row["confidence"] = self.confidence
            for name in target.classes:
                # `p_dry` means the same for every model, whatever its classes are called.
                row["p_class_dry" if name == "dry" else f"p_{name}"] = self.probabilities.get(name)
            row["plausible"] = CLASS_SEPARATOR.join(self.plausible)
        if target.kind == "ordered":
            row["severity"] = self._expected_class()
        if policy.has_reference:
            row["from_reference"] = self.from_reference
        if policy.gives_percent:
            row |= {"from_reference_low": self.from_reference_low, "from_reference_high": self.from_reference_high}
        row |= {"inputs": self.inputs, "usable": self.usable, "distinct": self.distinct}
        row["in_training"] = self.in_training
        row |= {"p_dry": self.p_dry, "next_step": next_step(self.doubt)}
        return row

    def _expected_class(self) -> float | None:
        if not self.probabilities:
            return None
        (expected,) = rounded([sum(rank * p for rank, p in enumerate(self.probabilities.values()))])
        return expected


def decide(policy: Policy, groups: np.ndarray, inputs: ScoredInputs, force: bool = False) -> list[Decision]:
    """One decision for each of the groups 0, 1, 2... With `force`, unfamiliar inputs are pooled too."""
    input_counts = np.bincount(groups).tolist()
    group_count = len(input_counts)
    usable_counts = np.bincount(groups[inputs.status == "ok"], minlength=group_count).tolist()
    uncalibrated_counts = np.bincount(groups[inputs.status == "uncalibrated"], minlength=group_count).tolist()

    rows = np.flatnonzero(gets_prediction(inputs.status, force))
    pools = Pools.of(groups[rows], inputs.views[rows], group_count)
    pooled = pools.predict(policy.calibration, inputs.scores[rows])
    changes = np.full((len(groups), 2), np.nan) if inputs.from_reference is None else inputs.from_reference
    pooled_changes = pools.predict(_WITH_OWN_MARGINS, changes[rows])
    # What the line is drawn on.
    line_is_percent = policy.threshold is not None and policy.threshold.percent
    judged_scores, judged = (changes, pooled_changes) if line_is_percent else (inputs.scores, pooled)
    actions_without_drift = policy.actions(judged)
    drifted = pools.count(inputs.drift[rows] != "") > 0
    factors = pools.mean(_widening(policy, inputs)[rows, None])[:, 0]
    is_widened = drifted & np.isfinite(factors)
    if is_widened.any():
        judged = pooled = widened(policy.calibration, pooled, factors, np.flatnonzero(is_widened))
    actions = policy.actions(judged)
    is_undecided_by_drift = actions != actions_without_drift
    in_training = pools.count(inputs.in_training[rows]) > 0
    drifted_rows = rows[inputs.drift[rows] != ""]
    drift_of_group = dict(zip(groups[drifted_rows].tolist(), inputs.drift[drifted_rows], strict=True))
    dry_inputs_of_group = _dry_inputs(policy, replace(inputs, scores=judged_scores), rows, pools, actions)
    model_doubts = policy.model_doubts()

    decisions = []
    for group, distinct in enumerate(pools.distinct.tolist()):
        doubts = _too_few_inputs(policy, input_counts[group], usable_counts[group], distinct) + model_doubts
        if uncalibrated_counts[group] and not usable_counts[group]:
            doubts = [Doubt("uncalibrated")]
        if drifted[group] and (is_undecided_by_drift[group] or not is_widened[group]):
            doubts.append(Doubt("drift", {"cause": drift_of_group[group]}))
        # Where the scores can't be trusted, it is no news which side of the line they are on.
        if not doubts and group in dry_inputs_of_group:
            doubts.append(dry_inputs_of_group[group])
        if not doubts and actions[group] == "check":
            doubts.append(_undecided(policy, is_compared=not np.isnan(pooled_changes.predicted[group])))
        answers: dict[str, Any] = {}
        if distinct:
            answers = _prediction_fields(policy, pooled, group) | _reference_fields(policy, pooled_changes, group)
            answers["urgency"] = _chance_past_line(policy, judged, group)
        decision = Decision(
            decision="check" if doubts else actions[group],
            reason=reason_for(doubts),
            doubt=first_to_mend(doubts),
            inputs=input_counts[group],
            usable=usable_counts[group],
            distinct=distinct,
            in_training=bool(in_training[group]),
            **answers,
        )
        decisions.append(decision)
    return decisions


def _widening(policy: Policy, inputs: ScoredInputs) -> np.ndarray:
    """For each input, the factor on its error: 1 without drift, and NaN for a drift that can't be bounded."""
    has_drifted = inputs.drift != ""
    if inputs.distances is None or not policy.bounds_drift:
        return np.where(has_drifted, np.nan, 1.0)
    return np.where(has_drifted, widening(inputs.distances), 1.0)


def _undecided(policy: Policy, is_compared: bool) -> Doubt:
    """For a plant that may be on either side of the line. Where a reference would settle that, it is the doubt."""
    reference = policy.reference
    if reference is None or is_compared:
        return Doubt("either_side")
    if reference.source == "none":
        return Doubt("no_reference" if reference.model == "wilt" else "either_side")
    return Doubt("short_past" if reference.source == "self" else "no_watered_plant")


def _too_few_inputs(policy: Policy, inputs: int, usable: int, distinct: int) -> list[Doubt]:
    if usable == 0:
        return [Doubt("no_usable_input")]
    if usable < MIN_USABLE_SHARE * inputs:
        return [Doubt("few_usable_inputs", {"usable": usable, "inputs": inputs})]
    if distinct < policy.min_distinct:
        return [Doubt("few_distinct_inputs", {"needed": policy.min_distinct, "distinct": distinct})]
    return []


def _dry_inputs(
    policy: Policy, inputs: ScoredInputs, rows: np.ndarray, pools: Pools, pooled_actions: np.ndarray
) -> dict[int, Doubt]:
    """The doubt for each group in which wet inputs would hide dry ones. `rows` are the inputs that were pooled."""
    pooled_counts = pools.count(np.ones(len(rows), bool))
    if pooled_counts.max() < 2:
        return {}
    each_alone = Pools.each_alone(len(rows)).predict(policy.calibration, inputs.scores[rows])
    # Not only those that would be `irrigate` alone: a dry day with one scan is often too unsure for that.
    is_dry = policy.is_past_line(each_alone.predicted)
    dry_counts = pools.count(is_dry)
    # Whether near-identical inputs count once or each by itself, a fifth is enough.
    share_of_inputs = dry_counts / np.maximum(pooled_counts, 1)
    share_of_votes = pools.mean(is_dry[:, None])[:, 0]
    many_are_dry = np.maximum(share_of_inputs, share_of_votes).round(9) >= DRY_SHARE
    # A pool that is `check` anyway gets this more telling reason only if its inputs contradict each other.
    actions_alone = policy.actions(each_alone)
    contradict = (pools.count(actions_alone == "irrigate") > 0) & (pools.count(actions_alone == "wait") > 0)
    concerned = (pooled_actions == "wait") | ((pooled_actions == "check") & contradict)
    doubted = np.flatnonzero(many_are_dry & concerned)

    varying: dict[int, Sequence[str]] = {}
    if len(doubted) and inputs.columns is not None:
        table = pd.DataFrame(inputs.columns, dtype="str").iloc[rows]
        varying |= varying_columns(table, pools.groups, doubted)
    doubts = {}
    for group in doubted.tolist():
        values = {"dry": dry_counts[group], "pooled": pooled_counts[group], "varying_columns": varying.get(group, ())}
        doubts[group] = Doubt("dry_inputs", values)
    return doubts


def _prediction_fields(policy: Policy, pooled: Predictions, group: int) -> dict[str, Any]:
    """Those fields of a Decision that say what one pool predicts."""
    classes = policy.target.classes
    if not classes:
        return _value_fields(("prediction", "low", "high"), pooled, group)
    probabilities = dict(zip(classes, rounded(pooled.probabilities[group]), strict=True))
    prediction = classes[pooled.predicted[group]]
    return {
        "probabilities": probabilities,
        "prediction": prediction,
        "confidence": probabilities[prediction],
        "plausible": tuple(compress(classes, pooled.plausible[group])),
    }


def _reference_fields(policy: Policy, pooled_changes: Predictions, group: int) -> dict[str, Any]:
    fields = _value_fields(("from_reference", "from_reference_low", "from_reference_high"), pooled_changes, group)
    if fields and not policy.gives_percent:
        return {"from_reference": fields["from_reference"]}
    if fields:
        fields["from_reference_low"] = max(fields["from_reference_low"], LEAST_PERCENT)
    return fields


def _value_fields(names: Sequence[str], pooled: Predictions, group: int) -> dict[str, Any]:
    """A value and the ends of its range, or nothing where there is none."""
    if np.isnan(pooled.predicted[group]):
        return {}
    return dict(zip(names, rounded([pooled.predicted[group], *pooled.plausible[group]]), strict=True))


def _chance_past_line(policy: Policy, pooled: Predictions, group: int) -> float | None:
    if policy.threshold is None or np.isnan(pooled.predicted[group]):
        return None
    if policy.target.classes:
        is_dry_class = policy.is_past_line(np.arange(policy.target.width))
        return float(pooled.probabilities[group, is_dry_class].sum())
    value = pooled.predicted[group]
    past_line = float(policy.threshold.excess(value))
    standard_deviation = (pooled.plausible[group, 1] - value) / Z_SCORE
    if not standard_deviation:
        return float(past_line >= 0)
    return NormalDist().cdf(past_line / standard_deviation)

"""From several inputs of one plant to `irrigate`, `wait` or `check`. Every interface decides here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from statistics import NormalDist
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from turgor.core.calibration import Predictions
from turgor.core.target import Target
from turgor.design.replicates import varying_columns
from turgor.model.assessment import gets_prediction
from turgor.model.decisions.doubts import Doubt, DoubtCode, first_to_mend, reason_for
from turgor.model.decisions.policy import Policy
from turgor.model.decisions.pooling import Z_SCORE, Pools, ScoredInputs
from turgor.model.table import CLASS_SEPARATOR, rounded

MIN_USABLE_SHARE = 0.5
DRY_SHARE = 1 / 5
"""A plant is never told to wait while this share of its inputs are each predicted to be past the line."""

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

    @classmethod
    def without_prediction(cls, code: DoubtCode, inputs: int = 0, usable: int = 0) -> Self:
        return cls("check", reason_for([Doubt(code)]), inputs, usable, distinct=0, doubt=code)

    def doubted(self, code: DoubtCode) -> Self:
        return replace(self, decision="check", reason=reason_for([Doubt(code)]), doubt=code)

    def nameless(self) -> Self:
        """For inputs that name no plant. They may be of many, so their pooled prediction means nothing."""
        return self.without_prediction("no_plant_name", self.inputs, self.usable)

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
            row["severity"] = self._expected_class()
        row |= {"inputs": self.inputs, "usable": self.usable, "distinct": self.distinct}
        row["in_training"] = self.in_training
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
    actions = policy.actions(pooled)
    in_training = pools.count(inputs.in_training[rows]) > 0
    drifted_rows = rows[inputs.drift[rows] != ""]
    drift_of_group = dict(zip(groups[drifted_rows].tolist(), inputs.drift[drifted_rows], strict=True))
    dry_inputs_of_group = _dry_inputs(policy, inputs, rows, pools, actions)
    model_doubts = policy.model_doubts()

    decisions = []
    for group, distinct in enumerate(pools.distinct.tolist()):
        doubts = _too_few_inputs(policy, input_counts[group], usable_counts[group], distinct) + model_doubts
        if uncalibrated_counts[group] and not usable_counts[group]:
            doubts = [Doubt("uncalibrated")]
        if group in drift_of_group:
            doubts.append(Doubt("drift", {"cause": drift_of_group[group]}))
        # Where the scores can't be trusted, it is no news which side of the line they are on.
        if not doubts and group in dry_inputs_of_group:
            doubts.append(dry_inputs_of_group[group])
        if not doubts and actions[group] == "check":
            doubts.append(Doubt("either_side"))
        decision = Decision(
            decision="check" if doubts else actions[group],
            reason=reason_for(doubts),
            doubt=first_to_mend(doubts),
            inputs=input_counts[group],
            usable=usable_counts[group],
            distinct=distinct,
            in_training=bool(in_training[group]),
            **(_prediction_fields(policy, pooled, group) if distinct else {}),
        )
        decisions.append(decision)
    return decisions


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
    threshold, classes = policy.threshold, policy.target.classes
    fields: dict[str, Any] = {}
    if classes:
        exact = dict(zip(classes, pooled.probabilities[group].tolist(), strict=True))
        fields["probabilities"] = dict(zip(classes, rounded(exact.values()), strict=True))
        fields["prediction"] = classes[pooled.predicted[group]]
        fields["confidence"] = fields["probabilities"][fields["prediction"]]
        fields["plausible"] = tuple(compress(classes, pooled.plausible[group]))
        if threshold:
            fields["urgency"] = sum(exact[name] for name in threshold.classes)
        return fields

    value = pooled.predicted[group]
    low, high = pooled.plausible[group]
    fields["prediction"], fields["low"], fields["high"] = rounded([value, low, high])
    if threshold:
        past_line = float(threshold.excess(value))
        standard_deviation = (high - value) / Z_SCORE
        if standard_deviation:
            fields["urgency"] = NormalDist().cdf(past_line / standard_deviation)
        else:
            fields["urgency"] = float(past_line >= 0)
    return fields
